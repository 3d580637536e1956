//! What the probe found, in terms of the catalogue.

use std::cmp::Reverse;

use bytesize::ByteSize;
use usbstack_catalogue::{Catalogue, Driver};
use usbstack_fs_common::{PAGE_SIZE, place};
use usbstack_storage::{DiskId, DiskInfo, Error, ErrorKind, Selector};

use crate::bindings::probe::exports::usbstack::probe::survey::{Area, Findings, Pattern, Signature};
use crate::complain_once;

/// A layer between the transport and a volume.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Partitions,
    Layer(&'a Driver),
}

pub struct Survey<'a> {
    pub units: Vec<Unit<'a>>,
    /// Why no partition fits the user's flags, if that is so.
    pub no_partition: Option<Error>,
}

pub struct Unit<'a> {
    pub number: u8,
    /// "MBR" or "GPT".
    pub table: Option<String>,
    /// Why the unit, or all or part of its table, cannot be read.
    pub fault: Option<Error>,
    /// Damage to its table that was worked around.
    pub warnings: Vec<String>,
    /// The whole unit, and then its partitions.
    pub volumes: Vec<Volume<'a>>,
}

/// A place that may hold a file system: a whole unit, or a partition.
#[derive(Clone)]
pub struct Volume<'a> {
    /// The layers that lead to it.
    pub route: Vec<Step<'a>>,
    pub disk: DiskInfo,
    /// What it is for, if not for a user's files.
    pub role: Option<String>,
    pub hidden: bool,
    /// It is a whole unit that has a partition table, or may have.
    pub is_divided: bool,
    /// The drivers whose signatures it has, in the order in which to try them.
    pub matched: Vec<&'a Driver>,
    /// The name of a well-known format that it seems to hold.
    pub format: Option<String>,
}

/// A signature, and its driver.
pub type Owner<'a> = (&'a Driver, &'a usbstack_catalogue::Signature);

/// The sector in which a built-in driver's signature starts. A later format overwrites the first ones, and leaves others.
fn sector((driver, signature): &Owner<'_>) -> u64 {
    if driver.is_added() { 0 } else { signature.0[0].offset.cast_unsigned() / 512 }
}

/// Every driver's signatures, whose each is, and the range of those that the probe's WIT calls distant.
pub fn signatures(catalogue: &Catalogue) -> (Vec<Owner<'_>>, Vec<Signature>, (u32, u32)) {
    let all =
        catalogue.drivers().flat_map(|driver| driver.description.signatures.iter().map(move |each| (driver, each)));
    let rank = |owner: &Owner<'_>| (owner.0.is_added(), sector(owner) >= PAGE_SIZE / 512);
    let mut owners = Vec::from_iter(all);
    owners.sort_by_key(rank);
    let start_of = |first| owners.partition_point(|owner| rank(owner) < first) as u32;
    let distant = (start_of((false, true)), start_of((true, false)));
    let patterns = |(_, signature): &Owner<'_>| {
        signature.0.iter().map(|part| Pattern { offset: part.offset, bytes: part.bytes.clone() }).collect()
    };
    let signatures = owners.iter().map(patterns).collect();
    (owners, signatures, distant)
}

/// An added driver wins, and then the signature that starts first. Among equals the longer does, as when BitLocker
/// poses as FAT.
fn in_order<'a>(matches: &[u32], owners: &[Owner<'a>]) -> Vec<&'a Driver> {
    let mut matched: Vec<_> = matches.iter().filter_map(|&index| owners.get(index as usize)).collect();
    matched.sort_by_key(|owner @ (driver, signature)| (driver.origin, sector(owner), Reverse(signature.length())));
    let mut drivers = Vec::<&Driver>::new();
    for (driver, _) in matched {
        if drivers.iter().all(|known| known.package() != driver.package()) {
            drivers.push(driver);
        }
    }
    drivers
}

impl<'a> Survey<'a> {
    /// `route` has the layers below the probe.
    pub fn new(findings: Findings, owners: &[Owner<'a>], route: &[Step<'a>]) -> Self {
        let units = findings.units.into_iter().map(|unit| {
            let (has_table, has_fault) = (unit.table.is_some(), unit.fault.is_some());
            let volume = |Area { disk, role, hidden, matches, format }| {
                let is_whole = disk.id.partition == 0;
                let route = route.iter().copied().chain((has_table && !is_whole).then_some(Step::Partitions)).collect();
                let (matched, is_divided) = (in_order(&matches, owners), is_whole && (has_table || has_fault));
                Volume {
                    route,
                    disk: disk.into(),
                    role,
                    hidden,
                    is_divided,
                    matched,
                    format: format.filter(|_| !is_divided || has_table),
                }
            };
            let volumes = unit.areas.into_iter().map(volume).collect();
            Unit {
                number: unit.number,
                table: unit.table,
                fault: unit.fault.map(Error::from),
                warnings: unit.warnings,
                volumes,
            }
        });
        Self { units: units.collect(), no_partition: findings.no_partition.map(Error::from) }
    }

    pub fn volumes(&self) -> impl Iterator<Item = &Volume<'a>> + Clone {
        self.units.iter().flat_map(|unit| &unit.volumes)
    }

    /// Those that a command may use: the one that is named, or else the data volumes.
    pub fn eligible(&self, partition: Option<u32>) -> Vec<&Volume<'a>> {
        let is_shown = |volume: &Volume<'_>| volume.holds_data() && !volume.hidden;
        let has_shown = |unit: u8| self.volumes().any(|other| other.disk.id.unit == unit && is_shown(other));
        let is_eligible = |volume: &&Volume<'_>| match partition {
            Some(number) => volume.disk.id.partition == number,
            None => is_shown(volume) || volume.holds_data() && !has_shown(volume.disk.id.unit),
        };
        self.volumes().filter(is_eligible).collect()
    }

    /// The units that may hold more than was found, each with the reason. An empty slot holds nothing.
    pub fn faults(&self) -> impl Iterator<Item = (u8, &Error)> {
        let faults = self.units.iter().filter_map(|unit| Some((unit.number, unit.fault.as_ref()?)));
        faults.filter(|(_, fault)| fault.kind != ErrorKind::NoMedium)
    }

    /// Tells the user of the damage that the tables have.
    pub fn warn(&self) {
        for Unit { number, warnings, .. } in &self.units {
            let place = if self.units.len() > 1 { format!("unit {number}: ") } else { String::new() };
            warnings.iter().for_each(|warning| complain_once(format!("warning: {place}{warning}")));
        }
    }

    /// A few words on each data volume but `used`, and on each unit that cannot be read.
    pub fn others(&self, used: Option<DiskId>) -> Vec<String> {
        let is_used = |id: DiskId| used.is_some_and(|used| (used.unit, used.partition) == (id.unit, id.partition));
        let volumes = self.volumes().filter(|volume| volume.holds_data() && !is_used(volume.disk.id));
        let faults = self.faults().map(|(unit, fault)| {
            let advice =
                if fault.message.contains("is a CD drive,") { format!(", with --lun {unit}") } else { String::new() };
            format!("unit {unit} ({}{advice})", fault.message.trim_start_matches(&format!("unit {unit}: ")))
        });
        volumes.map(|volume| volume.describe(None)).chain(faults).collect()
    }
}

/// Says where an error was met, unless it says so itself.
pub fn placed(error: &Error, place: &str) -> Error {
    let says_so = error.message.contains(&format!("{place}: "));
    if says_so { error.clone() } else { error.clone().context(place) }
}

impl Volume<'_> {
    pub fn selector(&self) -> Selector {
        Selector { drive: None, unit: Some(self.disk.id.unit), partition: Some(self.disk.id.partition) }
    }

    /// A divided unit does only if it is a volume too, as a hybrid ISO is. A FAT boot sector there is a leftover.
    pub fn holds_data(&self) -> bool {
        let is_volume_too = self.format.is_some() || self.matched.iter().any(|driver| !driver.description.preferred);
        self.role.is_none() && (!self.is_divided || is_volume_too)
    }

    /// Whether it came out of this layer.
    pub fn is_under(&self, layer: &Driver) -> bool {
        self.route.iter().any(|step| matches!(step, Step::Layer(passed) if passed.package() == layer.package()))
    }

    /// Whether no signature says what it is. It may then be exFAT or FAT with a damaged first sector.
    pub fn is_unknown(&self) -> bool {
        self.matched.is_empty() && self.format.is_none()
    }

    /// `format` for a list, where "an LVM physical volume" needs no article.
    pub fn format_name(&self) -> Option<&str> {
        self.format.as_deref().map(|name| name.trim_start_matches("a ").trim_start_matches("an "))
    }

    /// Such as `partition 2 (NTFS, 14.2 GiB)`. `format` is what a driver has called it.
    pub fn describe(&self, format: Option<&str>) -> String {
        let matched = self.matched.first().map(|driver| match driver.package().strip_prefix("usbstack:") {
            Some(built_in) => built_in.into(),
            None => format!("for {}", driver.package()),
        });
        let format = format.or(self.format_name()).or(matched.as_deref()).unwrap_or("unknown format");
        let hidden = if self.hidden { ", hidden" } else { "" };
        format!("{} ({format:.40}, {}{hidden})", place(self.disk.id), ByteSize(self.disk.size))
    }
}
