//! What a stick is and holds. The fields are those of the JSON of `info`.

use anyhow::Result;
use serde::{Serialize, Serializer};
use usbstack_backend::Speed;
use usbstack_catalogue::{Driver, Kind, MOUNT};
use usbstack_native::Native;
use usbstack_storage::{DiskId, Error, ErrorKind, VolumeInfo};
use usbstack_usb::{Device as _, Host, Strings};

use crate::context::Context;
use crate::parts::{StackFile, Text};
use crate::stick::{self, Answer, Chooser, Opened, Purpose, Step, Stick};

#[derive(Serialize)]
pub struct Report {
    pub device: Device,
    pub units: Vec<Unit>,
    /// Why there are no units, as when a card reader is empty, or why the partition that was named is not among them.
    #[serde(serialize_with = "as_text")]
    pub error: Option<anyhow::Error>,
}

fn as_text<S: Serializer>(error: &Option<anyhow::Error>, out: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(|error| format!("{error:#}")).serialize(out)
}

#[derive(Serialize)]
pub struct Device {
    pub id: String,
    pub bus_id: String,
    pub manufacturer: Option<String>,
    pub product: Option<String>,
    pub serial: Option<String>,
    pub speed: &'static str,
    /// What else it can act as.
    pub also: Vec<&'static str>,
    pub driver: String,
}

#[derive(Serialize)]
pub struct Unit {
    pub lun: u8,
    pub description: Option<String>,
    pub size: Option<u64>,
    pub block_size: Option<u32>,
    pub table: Option<String>,
    pub error: Option<String>,
    /// It has no medium, or is no disk.
    #[serde(skip)]
    pub is_empty: bool,
    /// What is odd about its table.
    pub warnings: Vec<String>,
    pub volumes: Vec<Volume>,
}

#[derive(Default, Serialize)]
pub struct Volume {
    pub partition: u32,
    pub start: u64,
    pub size: u64,
    pub role: Option<String>,
    pub hidden: bool,
    pub format: Option<String>,
    pub label: Option<String>,
    pub free: Option<u64>,
    pub dirty: Option<bool>,
    pub driver: Option<String>,
    /// The block layers that lead to it, from the bottom up.
    pub layers: Vec<String>,
    /// Whether it is the one that a command would use.
    pub default: bool,
    pub error: Option<String>,
}

impl Report {
    /// The free space of a volume can take seconds to count.
    pub fn of(context: &Context, with_free_space: bool) -> Result<Self> {
        let own = stick::own_wiring(context, MOUNT, false)?;
        let transport = own.as_ref().map(|file| context.parts.transport_of(file)).transpose()?.flatten();
        let stick = Stick::find(context, false, transport)?;
        let survey = match stick.survey(true) {
            Err(error) if error.downcast_ref::<Error>().is_some_and(|error| error.kind != ErrorKind::Access) => {
                return Ok(Self { device: Device::of(&stick), units: Vec::new(), error: Some(error) });
            }
            survey => survey?,
        };
        let looking = Looking {
            chooser: Chooser { stick: &stick, purpose: Purpose::Show },
            own: own.as_ref(),
            with_free_space,
            tries_unknown: true,
        };
        let default = match looking.own_text()? {
            Some(text) => stick.open(text, context.disk.selector(), false)?.ok().map(|opened| opened.info.disk.id),
            None => looking.chooser.choose(&survey)?.ok().map(|choice| choice.volume.disk.id),
        };
        let mut units = Vec::new();
        for unit in &survey.units {
            let whole = unit.volumes.first().map(|whole| &whole.disk);
            let mut volumes = looking.volumes(unit)?;
            let is_default = |volume: &&mut Volume| {
                default.is_some_and(|DiskId { unit: lun, partition, .. }| {
                    (lun, partition) == (unit.number, volume.partition)
                })
            };
            volumes.iter_mut().filter(is_default).for_each(|volume| volume.default = true);
            units.push(Unit {
                lun: unit.number,
                description: whole.map(|whole| whole.description.clone()),
                size: whole.map(|whole| whole.size),
                block_size: whole.map(|whole| whole.block_size),
                table: unit.table.clone(),
                error: unit.fault.as_ref().map(ToString::to_string),
                is_empty: unit.fault.as_ref().is_some_and(|fault| fault.kind == ErrorKind::NoMedium),
                warnings: unit.warnings.iter().cloned().chain(leftover(unit)).collect(),
                volumes,
            });
        }
        let missing = survey.no_partition.filter(|_| context.disk.partition.is_some());
        Ok(Self { device: Device::of(&stick), units, error: missing.map(Into::into) })
    }
}

/// The volumes of one unit, as the catalogue's drivers see them. One with no signature is not searched for a backup.
pub fn volumes_of<'a>(stick: &Stick<'a>, unit: &stick::Unit<'a>) -> Result<Vec<Volume>> {
    Looking {
        chooser: Chooser { stick, purpose: Purpose::Show },
        own: None,
        with_free_space: false,
        tries_unknown: false,
    }
    .volumes(unit)
}

/// A table that was written over a volume leaves most of that in place.
fn leftover(unit: &stick::Unit<'_>) -> Option<String> {
    let whole = unit.volumes.first().filter(|whole| unit.table.is_some() && whole.is_divided && !whole.holds_data())?;
    let package = whole.matched.first()?.package();
    Some(format!(
        "the whole unit still has the signature of {package}; --partition 0 reads what is left of that volume"
    ))
}

impl Device {
    pub fn of(stick: &Stick<'_>) -> Self {
        let (info, (vendor, product)) = (stick.device.info(), stick.device.info().id());
        let [manufacturer, product_name, serial] = strings(stick).unwrap_or_default();
        let speed = match info.speed {
            Speed::Low => "low",
            Speed::Full => "full",
            Speed::High => "high",
            Speed::Super => "super",
            Speed::SuperPlus => "super-plus",
            Speed::SuperPlusX2 => "super-plus-x2",
            _ => "unknown",
        };
        let (id, driver) = (format!("{vendor:04x}:{product:04x}"), stick.transport().package().into());
        Self {
            id,
            bus_id: info.bus_id(),
            manufacturer,
            product: product_name,
            serial,
            speed,
            also: stick.other_roles(),
            driver,
        }
    }
}

/// Its maker, product and serial number. A device need not have any.
fn strings(stick: &Stick<'_>) -> Option<[Option<String>; 3]> {
    let device = Native::new(stick.granted().backend()).devices().ok()?.pop()?;
    let (handle, own) = (device.open().ok()?, device.descriptor());
    let strings = Strings::new(&handle).ok()?;
    Some([own.manufacturer_index, own.product_index, own.serial_number_index].map(|index| strings.get(index).ok()))
}

struct Looking<'s, 'a> {
    chooser: Chooser<'s, 'a>,
    /// The user's wiring, which then reads every volume.
    own: Option<&'s StackFile>,
    with_free_space: bool,
    tries_unknown: bool,
}

impl<'a> Looking<'_, 'a> {
    fn own_text(&self) -> Result<Option<&Text>> {
        match self.own {
            Some(StackFile::Finished(part)) => {
                anyhow::bail!("{} is already composed; `info` needs its .wac file", part.name)
            }
            Some(StackFile::Text(text)) => Ok(Some(text)),
            None => Ok(None),
        }
    }

    fn volumes(&self, unit: &stick::Unit<'a>) -> Result<Vec<Volume>> {
        let mut found = Vec::new();
        for volume in unit.volumes.iter().filter(|volume| !volume.is_divided || volume.holds_data()) {
            let read = match self.own_text()? {
                Some(text) => self
                    .chooser
                    .stick
                    .open(text, volume.selector(), self.with_free_space)?
                    .map(|opened| vec![Volume::opened(volume, &text.name, opened)]),
                None => {
                    let is_tried = self.tries_unknown || !volume.is_unknown();
                    let signed = if is_tried { self.chooser.by_signature(volume) } else { Vec::new() };
                    let drivers = [signed, self.chooser.unsigned()].concat();
                    self.chooser.first_that_opens(volume, &drivers, |driver| self.read(volume, driver))?
                }
            };
            found.extend(read.unwrap_or_else(|error| {
                let is_empty_by_design =
                    volume.role.is_some() && volume.format.is_none() && error.kind == ErrorKind::Unrecognized;
                vec![Volume { error: (!is_empty_by_design).then_some(error.message), ..Volume::new(volume) }]
            }));
        }
        Ok(found)
    }

    fn read(&self, volume: &stick::Volume<'a>, driver: &'a Driver) -> Result<Answer<Vec<Volume>>> {
        if driver.kind() == Kind::FileSystem {
            return Ok(self
                .chooser
                .open_with(driver, volume, self.with_free_space)?
                .map(|opened| vec![Volume::opened(volume, driver.package(), opened)]));
        }
        let inner = match self.chooser.look_through(driver, volume)? {
            Ok(inner) => inner,
            Err(error) => return Ok(Err(error)),
        };
        let found =
            inner.units.iter().map(|unit| self.volumes(unit)).collect::<Result<Vec<_>>>()?.into_iter().flatten();
        let found: Vec<_> = found
            .map(|inner| Volume {
                role: inner.role.or(volume.role.clone()),
                hidden: inner.hidden || volume.hidden,
                ..inner
            })
            .collect();
        // A layer with no signature takes any disk, so only what comes out of it shows that it is the right one.
        let is_right = driver.description.has_signature() || found.iter().any(|inner| inner.format.is_some());
        Ok(if is_right { Ok(found) } else { Err(ErrorKind::Unrecognized.because("it leads to no known file system")) })
    }
}

impl Volume {
    /// Whether it is for a user's files, has a file system anyway, or could not be read to find out.
    pub fn may_hold_files(&self) -> bool {
        let is_of_no_interest = matches!(self.role.as_deref(), Some("swap" | "extended" | "boot image"));
        let should_have_files = matches!(self.role.as_deref(), None | Some("EFI system" | "recovery"));
        self.driver.is_some()
            || should_have_files
            || (self.format.is_some() || self.error.is_some()) && !is_of_no_interest
    }

    fn new(volume: &stick::Volume<'_>) -> Self {
        let layers = volume
            .route
            .iter()
            .filter_map(|step| if let Step::Layer(layer) = step { Some(layer.package().into()) } else { None });
        Self {
            partition: volume.disk.id.partition,
            start: volume.disk.start,
            size: volume.disk.size,
            role: volume.role.clone(),
            hidden: volume.hidden,
            format: volume.format_name().map(String::from),
            layers: layers.collect(),
            ..Self::default()
        }
    }

    fn opened(volume: &stick::Volume<'_>, driver: &str, Opened { info, free }: Opened) -> Self {
        let VolumeInfo { format, label, dirty, .. } = info;
        let (free, error) = match free.transpose() {
            Ok(free) => (free, None),
            Err(error) => (None, Some(format!("cannot count its free space: {error}"))),
        };
        Self {
            format: Some(format),
            label: Some(label),
            free,
            dirty: Some(dirty),
            driver: Some(driver.into()),
            error,
            ..Self::new(volume)
        }
    }
}
