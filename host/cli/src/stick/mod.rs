//! From a stick to the stack that it needs.
//!
//! The device's descriptors pick the transport. A read-only probe on that reports tables and signatures, which pick
//! the rest. Where that leaves a choice, each candidate is tried in a stack of its own, for reading.

mod blocks;
mod choice;
pub mod erasure;
mod format;
pub mod report;
mod survey;
mod wiring;

use std::cell::Cell;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use usbstack_backend::Device;
use usbstack_catalogue::{Chain, Driver, Kind, MOUNT};
use usbstack_classes::{MASS_STORAGE, other_roles_of_stick};
use usbstack_compose::Application;
use usbstack_storage::{Error, ErrorKind, Selector, VolumeInfo};

#[cfg(unix)]
pub use self::blocks::RAW;
pub use self::blocks::for_blocks;
pub use self::choice::{Chooser, Purpose};
pub use self::format::{Formatting, NEW_TABLE};
pub use self::survey::{Step, Survey, Unit, Volume};
pub use self::wiring::{Wiring, own_wiring, wiring};
use crate::bindings::{mount, probe};
use crate::context::Context;
use crate::devices::transports::Drivable;
use crate::devices::{Devices, interfaces, name};
use crate::emulate::Access;
use crate::parts::Text;
use crate::trap::{self, Interrupted};
use crate::{complain, complain_once};

const PROBE: Application = Application { package: "usbstack:storage-probe", takes: "block", gives: "survey" };
/// The transport of the named stacks, which `--dep` can replace by any other.
const DEFAULT_TRANSPORT: &str = "usbstack:scsi-bot";

/// What a stack says, as opposed to the host's failure to ask it.
pub type Answer<T> = std::result::Result<T, Error>;

/// The one stick that the flags leave. It stays open from its first use until the command ends.
pub struct Stick<'a> {
    context: &'a Context,
    all: Devices,
    pub device: Arc<dyn Device>,
    transports: Vec<&'a Driver>,
    /// The index of the transport in use.
    transport: Cell<usize>,
}

/// What a driver says of a volume that it has opened.
pub struct Opened {
    pub info: VolumeInfo,
    /// If it was asked for.
    pub free: Option<Answer<u64>>,
}

/// Whether an error is about the drive or the user, so that no other driver or volume would fare better.
fn is_final(error: &Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind, Ambiguous | Busy | Disconnected | NoMedium | NotReady | Timeout | Interrupted)
}

/// Added transports that match, one built-in one, and then those that can only be asked.
pub fn transports_for<'a>(context: &'a Context, device: &dyn Device, only: Option<&'a Driver>) -> Vec<&'a Driver> {
    let default = context.parts.catalogue.get(DEFAULT_TRANSPORT);
    let only = only.or(default.filter(|_| context.parts.is_named(DEFAULT_TRANSPORT)));
    let all = context.parts.catalogue.of_kind(Kind::StorageTransport);
    let wanted = all.filter(|driver| only.is_none_or(|only| only.package() == driver.package()));
    let mut found = context.devices.transports_for(wanted, device);
    found.dedup_by(|later, earlier| !later.is_added() && !earlier.is_added());
    // It can say what is wrong with a drive that nothing matches, and what replaces it may drive one.
    let is_drive = interfaces::all(device).iter().any(|[class, ..]| *class == MASS_STORAGE);
    if is_drive && found.iter().all(|driver| driver.is_added()) {
        let place = found.iter().take_while(|driver| driver.description.has_signature()).count();
        found.splice(place..place, only.or(default).filter(|driver| !driver.is_added()));
    }
    found
}

impl<'a> Stick<'a> {
    /// With `only`, no other transport is considered.
    pub fn find(context: &'a Context, write: bool, only: Option<&'a Driver>) -> Result<Self> {
        let all = context.devices.open_and_hold(if write { Access::Write } else { Access::Read })?;
        let found = all.drivable(|device| transports_for(context, device, only))?;
        let Drivable { device, transports } = context.devices.the_one("stick", found)?;
        if write {
            context.devices.confirm_unmounted(&*device)?;
        }
        let stick = Self { context, all, device, transports, transport: Cell::new(0) };
        if let roles @ [_, ..] = &stick.other_roles()[..] {
            complain_once(format!("warning: the stick {} is also {}", name(stick.device.info()), roles.join(" and ")));
        }
        Ok(stick)
    }

    pub fn other_roles(&self) -> Vec<&'static str> {
        other_roles_of_stick(&interfaces::all(&*self.device))
    }

    pub fn transport(&self) -> &'a Driver {
        self.transports[self.transport.get()]
    }

    /// As much of the stick as its transport may have.
    pub fn granted(&self) -> Devices {
        self.all.granted_to(self.transport(), &*self.device)
    }

    /// The transport and the layers of `route`.
    pub fn chain(&self, write: bool, route: &[Step<'_>]) -> Chain {
        let transport = Chain::new(self.transport().package());
        route.iter().fold(if write { transport } else { transport.read_only() }, |chain, step| match step {
            Step::Partitions => chain.partitions(),
            Step::Layer(driver) => chain.driver(driver),
        })
    }

    /// Looks at the stick itself, with the first transport that can. Later stacks use that one.
    pub fn survey(&self, name_all: bool) -> Result<Survey<'a>> {
        let mut first_failure = None;
        for (index, transport) in self.transports.iter().enumerate() {
            self.transport.set(index);
            let error = match self
                .survey_through(Vec::new(), self.context.disk.selector(), false, name_all)
                .and_then(|answer| Ok(answer?))
            {
                Ok(survey) => return Ok(survey),
                Err(error) if error.is::<Interrupted>() => return Err(error),
                Err(error) if transport.is_added() => {
                    error.context(format!("{} cannot drive the stick", transport.package()))
                }
                Err(error) => error,
            };
            if transport.is_added() && self.transports.len() > 1 {
                complain(format_args!("{error:#}"));
                first_failure.get_or_insert_with(|| anyhow::anyhow!("no transport can drive the stick"));
            } else {
                first_failure = Some(error);
            }
        }
        self.transport.set(0);
        Err(first_failure.expect("a stick has a transport"))
    }

    /// Looks at what the layers of `route` give. The probe's WIT explains `exact` and `name_all`.
    fn survey_through(
        &self,
        route: Vec<Step<'a>>,
        selector: Selector,
        exact: bool,
        name_all: bool,
    ) -> Result<Answer<Survey<'a>>> {
        let stack = self.context.parts.compose_trial(&Text::assembled(&self.chain(false, &route), PROBE))?;
        let (owners, signatures, distant) = survey::signatures(&self.context.parts.catalogue);
        let options = self.context.disk.options(false).into();
        let findings = self.context.runner.ask(&stack, &self.granted(), |sandbox, instance| {
            let stack = probe::Stack::new(sandbox.store(), instance)?;
            let probe = stack.usbstack_probe_survey();
            let found = sandbox.call(async |store| {
                probe.call_survey(store, selector.into(), exact, options, &signatures, distant, name_all).await
            });
            found.map_err(trap::explained)
        })?;
        let survey = findings.map(|findings| Survey::new(findings, &owners, &route));
        Ok(survey.inspect(Survey::warn).map_err(Error::from))
    }

    /// Opens a volume for reading, in a stack that has [`MOUNT`] on top. The free space costs more to find.
    pub fn open(&self, text: &Text, selector: Selector, with_free_space: bool) -> Result<Answer<Opened>> {
        let (stack, options) = (self.context.parts.compose_trial(text)?, self.context.disk.options(false).into());
        self.context.runner.ask(&stack, &self.granted(), |sandbox, instance| {
            let stack = mount::Stack::new(sandbox.store(), instance)
                .map_err(anyhow::Error::from)
                .context("cannot ask the stack")?;
            let files = stack.usbstack_mount_files();
            let calls = sandbox.call(async |store| {
                let volume = match files.call_open(&mut *store, selector.into(), options).await? {
                    Ok(volume) => volume,
                    Err(error) => return Ok(Err(error.into())),
                };
                let info = files.file_system().call_info(&mut *store, volume).await?.into();
                let free = if with_free_space {
                    Some(files.file_system().call_free_space(&mut *store, volume).await?)
                } else {
                    None
                };
                // This lets the transport finish the commands that it has begun.
                volume.resource_drop_async(store).await?;
                Ok(Ok(Opened { info, free: free.map(|free| free.map_err(Error::from)) }))
            });
            calls.map_err(trap::explained)
        })
    }

    /// As [`open`](Self::open), with one file system on one volume.
    pub fn open_with(&self, driver: &Driver, volume: &Volume<'_>, with_free_space: bool) -> Result<Answer<Opened>> {
        let text = Text::assembled(&self.chain(false, &volume.route).driver(driver), MOUNT);
        self.open(&text, volume.selector(), with_free_space)
    }
}
