//! Looks at a drive's tables and signatures, so that the host can choose its stack without parsing a disk.

#![no_main]

mod signatures;
mod units;

use bindings::exports::usbstack::probe::survey::{Findings, Guest, Signature, Unit};
use signatures::{Signatures, compare};
use usbstack_partition::Partitions;
use usbstack_storage::{Block, ImportedBlock, OpenOptions, Result, Selector};

#[allow(unsafe_code)]
mod bindings {
    wit_bindgen::generate!({
        path: ["../../../wit/usb", "../../../wit/storage", "../../../wit/probe"],
        world: "usbstack:probe/stack",
        with: {
            "wasi:usb/errors@0.2.1": usbstack_usb::bindings::wasi::usb::errors,
            "wasi:usb/transfers@0.2.1": usbstack_usb::bindings::wasi::usb::transfers,
            "usbstack:storage/types@0.1.0": usbstack_storage::types,
        },
    });

    use super::Probe;
    export!(Probe with_types_in self);
}

const OPTICAL_FORMATS: [&str; 2] = ["ISO 9660", "UDF"];

struct Probe;

impl Guest for Probe {
    fn survey(
        selector: Selector,
        exact: bool,
        options: OpenOptions,
        all: Vec<Signature>,
        distant: (u32, u32),
        name_all: bool,
    ) -> Result<Findings> {
        let options = OpenOptions { write: false, ..options };
        let mut units = units::find(if exact { selector } else { Selector { partition: None, ..selector } }, options)?;
        let volumes = |unit: &Unit| unit.areas.len().saturating_sub(unit.table.is_some().into());
        let name_all = name_all || units.iter().map(volumes).sum::<usize>() > 1;
        let signatures = Signatures { all, distant: distant.0..distant.1 };
        for unit in &mut units {
            examine(unit, options, &signatures, name_all, selector.partition == Some(0))?;
        }
        let fits = |unit: &Unit| {
            unit.areas.iter().any(|area| match selector.partition {
                Some(number) => area.disk.id.partition == number,
                None => area.role.is_none() && (area.disk.id.partition != 0 || unit.table.is_none()),
            })
        };
        let no_partition =
            if units.iter().any(fits) { None } else { Partitions(ImportedBlock).list_disks(selector).err() };
        Ok(Findings { units, no_partition })
    }
}

fn examine(
    unit: &mut Unit,
    options: OpenOptions,
    signatures: &Signatures,
    name_all: bool,
    is_named: bool,
) -> Result<()> {
    let wants_name = |matched: bool| name_all || !matched;
    let (Some(_), [whole, partitions @ ..]) = (&unit.table, &mut unit.areas[..]) else {
        return unit
            .areas
            .iter_mut()
            .try_for_each(|area| compare(&ImportedBlock, area, options, signatures, true, wants_name));
    };
    for area in &mut *partitions {
        compare(&Partitions(ImportedBlock), area, options, signatures, true, wants_name)?;
    }
    // A hybrid ISO is a volume that has a table too. Any other name under a table is a leftover.
    let may_be_hybrid =
        partitions.iter().any(|area| area.disk.start == 0) || partitions.iter().all(|area| area.role.is_some());
    let has_unknown = partitions.iter().any(|area| area.role.is_none() && area.matches.is_empty());
    compare(&ImportedBlock, whole, options, signatures, may_be_hybrid || has_unknown || is_named, |_| may_be_hybrid)?;
    whole.format.take_if(|name| !OPTICAL_FORMATS.contains(&name.as_str()));
    Ok(())
}
