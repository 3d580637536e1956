//! The stack that makes a new file system, whatever is there now.

use anyhow::{Result, bail, ensure};
use usbstack_app::with_advice;
use usbstack_catalogue::{DISK, Driver, FILES, Kind, Origin};
use usbstack_storage::{DiskInfo, ErrorKind};

use super::survey::{Step, Survey, Volume};
use super::wiring::{listed, own_wiring};
use super::{Chooser, Purpose, Stick, erasure};
use crate::context::Context;
use crate::invocation::Usage;
use crate::parts::{StackFile, Text};
use crate::trap::Interrupted;

/// The layer that gives a unit a new table with one partition.
pub const NEW_TABLE: &str = "usbstack:new-table";

pub struct Formatting<'a> {
    pub stick: Stick<'a>,
    pub file: StackFile,
    /// The stack that writes zeros there. `None` with the user's own wiring.
    pub wiping: Option<Text>,
    /// What the stick holds, and the area of that which is to be erased. `None` if only the stack can tell.
    pub erased: Option<(Survey<'a>, DiskInfo)>,
}

impl<'a> Formatting<'a> {
    /// One volume, in the place that it has.
    pub fn of_volume(context: &'a Context, format: &str) -> Result<Self> {
        let own = own_wiring(context, FILES, true)?;
        let transport = own.as_ref().map(|file| context.parts.transport_of(file)).transpose()?.flatten();
        let stick = Stick::find(context, true, transport)?;
        let look = || -> Result<_> {
            let survey = stick.survey(true)?;
            let (mut route, volume) = route(&stick, &survey, true)?;
            if let (None, None, Some(error)) = (&volume, context.disk.partition, &survey.no_partition) {
                bail!(error.kind.because(format!("{}; or erase the whole stick with --table mbr", with_advice(error))));
            }
            if !route.iter().any(|step| matches!(step, Step::Partitions)) {
                route.push(Step::Partitions);
            }
            Ok((stick.chain(true, &route), volume.map(|volume| (survey, volume.disk))))
        };
        let (file, wiping, erased) = match (own, look()) {
            (_, Err(error)) if error.is::<Interrupted>() => return Err(error),
            (Some(file), looked) => (file, None, looked.ok().and_then(|(_, erased)| erased)),
            (None, looked) => {
                let (driver, (chain, erased)) = (maker(context, format)?, looked?);
                let wiping = Text::assembled(&chain, DISK);
                (StackFile::Text(Text::assembled(&chain.driver(driver), FILES)), Some(wiping), erased)
            }
        };
        context.parts.require_use_of_keys(&file)?;
        Ok(Self { stick, file, wiping, erased })
    }

    /// A whole unit, with a new table.
    pub fn of_unit(context: &'a Context, format: &str) -> Result<Self> {
        ensure!(
            context.parts.own_stack.is_none(),
            Usage("--table needs a stack of its own, so it cannot honour --stack".into())
        );
        ensure!(
            context.disk.partition.unwrap_or(0) == 0,
            Usage("--table is for the whole stick, so it cannot honour --partition".into())
        );
        let (driver, stick) = (maker(context, format)?, Stick::find(context, true, None)?);
        let survey = stick.survey(true)?;
        let (unit, chain) = (erasure::named(&survey, None)?.clone(), stick.chain(true, &[]));
        let wiping = Some(Text::assembled(&chain, DISK));
        let file = StackFile::Text(Text::assembled(&chain.then("table", NEW_TABLE, "block").driver(driver), FILES));
        context.parts.require_use_of_keys(&file)?;
        Ok(Self { stick, file, wiping, erased: Some((survey, unit)) })
    }
}

fn maker<'a>(context: &'a Context, format: &str) -> Result<&'a Driver> {
    let drivers = context.parts.catalogue.of_kind(Kind::FileSystem);
    let makes = |driver: &&Driver| driver.description.formats.iter().any(|known| known.eq_ignore_ascii_case(format));
    drivers.clone().find(makes).or(drivers.clone().find(|driver| !driver.description.has_signature())).ok_or_else(
        || {
            let known: Vec<_> = drivers.flat_map(|driver| driver.description.formats.clone()).collect();
            anyhow::anyhow!("no driver makes {format}; the types are {}", known.join(", "))
        },
    )
}

/// The way through each layer that the user gave a key, or gave with `--driver`, and the volume at its end.
/// Any other layer is part of the volume. Unless it is `to_erase`, a key picks its volume, and any table inside is kept.
pub fn route<'a>(
    stick: &Stick<'a>,
    survey: &Survey<'a>,
    to_erase: bool,
) -> Result<(Vec<Step<'a>>, Option<Volume<'a>>)> {
    let (chooser, partition) = (Chooser { stick, purpose: Purpose::Write }, stick.context.disk.partition);
    let keyed =
        survey.volumes().filter(|volume| !to_erase && partition.is_none() && !chooser.keyed_layers(volume).is_empty());
    let first = match Vec::from_iter(keyed)[..] {
        [only] if !only.matched.is_empty() => Some(only),
        _ => target(survey, partition, to_erase)?,
    };
    let (mut route, mut found) = (Vec::new(), first.cloned());
    while let Some(volume) = &found {
        let given = volume.matched.iter().copied().chain(chooser.unsigned());
        let given = given.filter(|driver| driver.origin == Origin::Given && driver.kind() == Kind::BlockLayer);
        let mut layers = chooser.keyed_layers(volume).into_iter().chain(given);
        let Some(layer) = layers.find(|layer| !volume.is_under(layer)) else { break };
        route = [&volume.route[..], &[Step::Layer(layer)]].concat();
        let inner = chooser.look_through(layer, volume)??;
        if !to_erase && partition.is_none() && inner.volumes().any(|volume| volume.is_divided) {
            break;
        }
        found = target(&inner, partition, to_erase)?.cloned();
    }
    Ok((route, found.filter(|volume| partition.is_none_or(|number| number == volume.disk.id.partition))))
}

/// The area that is to be erased, or the whole unit that may hide it under a layer.
fn target<'s, 'a>(survey: &'s Survey<'a>, partition: Option<u32>, to_erase: bool) -> Result<Option<&'s Volume<'a>>> {
    let named = survey.volumes().find(|volume| Some(volume.disk.id.partition) == partition);
    let undivided = survey.volumes().filter(|volume| volume.holds_data() && !volume.is_divided);
    Ok(match (partition, &Vec::from_iter(undivided)[..]) {
        (Some(_), all) => named.or(all.iter().copied().find(|volume| volume.disk.id.partition == 0)),
        (None, all @ [_, _, ..]) => {
            let all: Vec<_> = all.iter().map(|volume| volume.describe(None)).collect();
            let advice =
                format!("name the one to {} with --lun and --partition", if to_erase { "erase" } else { "use" });
            bail!(ErrorKind::Ambiguous.because(format!("the drive has {}; {advice}", listed(&all))));
        }
        (None, only) => only.first().copied(),
    })
}
