//! Finds a drive's units and their partitions, with the reason for each that cannot be read.

use usbstack_partition::Layout;
use usbstack_storage::{Block, DiskInfo, Error, ErrorKind, ImportedBlock, OpenOptions, Result, Selector};

use crate::bindings::exports::usbstack::probe::survey::{Area, Unit};

/// The whole unit and 255 partitions, where Linux stops too.
const MAX_AREAS: usize = 256;

/// Whether an error is about the whole drive or the user, so that there is no point in going on.
pub fn ends_the_survey(error: &Error) -> bool {
    matches!(
        error.kind,
        ErrorKind::Interrupted
            | ErrorKind::Disconnected
            | ErrorKind::Timeout
            | ErrorKind::Limit
            | ErrorKind::InvalidArgument
    )
}

fn area(disk: DiskInfo) -> Area {
    Area { disk, role: None, hidden: false, matches: Vec::new(), format: None }
}

fn empty_unit(number: u8) -> Unit {
    Unit { number, table: None, fault: None, warnings: Vec::new(), areas: Vec::new() }
}

pub fn find(selector: Selector, options: OpenOptions) -> Result<Vec<Unit>> {
    let disks = ImportedBlock.list_disks(selector)?;
    let mut units = Vec::new();
    for disks in disks.chunk_by(|one, other| one.id.unit == other.id.unit) {
        let mut unit = Unit { areas: disks.iter().cloned().map(area).collect(), ..empty_unit(disks[0].id.unit) };
        // A layer below that gives partitions has read the table itself.
        if let [whole] = disks
            && whole.id.partition == 0
        {
            read_table(&mut unit, whole, options)?;
        }
        if unit.areas.len() > MAX_AREAS {
            unit.areas.truncate(MAX_AREAS);
            unit.fault =
                Some(ErrorKind::Limit.because(format!("only its first {} partitions are looked at", MAX_AREAS - 1)));
        }
        units.push(unit);
    }
    if selector.unit.is_none() {
        add_failed(&mut units, selector)?;
    }
    Ok(units)
}

fn read_table(unit: &mut Unit, whole: &DiskInfo, options: OpenOptions) -> Result<()> {
    match ImportedBlock.open(whole.id, options).and_then(Layout::read) {
        Ok(layout) => {
            (unit.table, unit.fault) = (layout.scheme.map(String::from), layout.unreadable);
            unit.warnings = layout.warnings;
            let partitions = layout.partitions.into_iter();
            unit.areas.extend(partitions.map(|listed| Area {
                role: listed.role.map(String::from),
                hidden: listed.hidden,
                ..area(listed.disk)
            }));
        }
        Err(error) if ends_the_survey(&error) => return Err(error),
        Err(error) => unit.fault = Some(error),
    }
    Ok(())
}

/// A listing leaves out the units that are empty, fail, or are no disks, such as a CD. Each says why when it is asked by number.
fn add_failed(units: &mut Vec<Unit>, selector: Selector) -> Result<()> {
    let listed: Vec<_> = units.iter().map(|unit| unit.number).collect();
    for number in (0..=u8::MAX).filter(|number| !listed.contains(number)) {
        match ImportedBlock.list_disks(Selector { unit: Some(number), ..selector }) {
            Err(error) if ends_the_survey(&error) => return Err(error),
            // `no-disk` is also the answer for a unit that does not exist, and only the words tell them apart.
            Err(error) if error.kind != ErrorKind::NoDisk || error.message.ends_with("not a disk") => {
                units.push(Unit { fault: Some(error), ..empty_unit(number) });
            }
            Ok(_) => {
                let fault = ErrorKind::NoDisk.because("it is a CD drive, which is read only when it is named");
                units.push(Unit { fault: Some(fault), ..empty_unit(number) });
            }
            _ if listed.iter().all(|&other| other < number) => break,
            _ => {}
        }
    }
    units.sort_by_key(|unit| unit.number);
    Ok(())
}
