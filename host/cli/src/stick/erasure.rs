//! Showing what a command is about to erase, and asking first.

use anyhow::{Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use usbstack_fs_common::place;
use usbstack_storage::{DiskInfo, ErrorKind};

use super::Stick;
use super::report::{self, Device};
use super::survey::Survey;
use super::wiring::listed;
use crate::trap::Interrupted;
use crate::{complain, devices, terminal};

/// The only unit, or the partition of it that the user named.
pub fn named<'s>(survey: &'s Survey<'_>, partition: Option<u32>) -> Result<&'s DiskInfo> {
    let disks = survey.volumes().map(|volume| &volume.disk).filter(|disk| disk.id.partition == partition.unwrap_or(0));
    match Vec::from_iter(disks)[..] {
        [only] => Ok(only),
        [] => {
            let fault = survey.units.iter().find_map(|unit| unit.fault.as_ref());
            Err(survey
                .no_partition
                .as_ref()
                .or(fault)
                .map_or_else(|| anyhow!("there is no disk"), |error| error.clone().into()))
        }
        ref all => {
            let all = Vec::from_iter(all.iter().map(|disk| format!("{} ({})", place(disk.id), ByteSize(disk.size))));
            bail!(
                ErrorKind::Ambiguous
                    .because(format!("the drive has {}; name the one to erase with --lun", listed(&all)))
            )
        }
    }
}

/// Names the stick, and each volume that `area` is or overlaps.
pub fn show<'a>(stick: &Stick<'a>, survey: &Survey<'a>, area: &DiskInfo) -> Result<()> {
    let Some(unit) = survey.units.iter().find(|unit| unit.number == area.id.unit) else { return Ok(()) };
    let Device { manufacturer, product, .. } = Device::of(stick);
    let names = Vec::from_iter([manufacturer, product].into_iter().flatten()).join(" ");
    let (product, whole) = (
        if names.is_empty() { &area.description } else { &names },
        unit.volumes.first().map_or(area, |whole| &whole.disk),
    );
    let what = match area.id.partition {
        0 if survey.units.len() == 1 && area.id.unit == 0 => "all".into(),
        _ => place(area.id),
    };
    complain(format_args!(
        "this erases {what} of {product:.80} ({}), which has {}:",
        devices::name(stick.device.info()),
        ByteSize(whole.size)
    ));
    let volumes = match report::volumes_of(stick, unit) {
        Err(error) if !error.is::<Interrupted>() => {
            complain(format_args!("  volumes that cannot be listed: {error:#}"));
            return Ok(());
        }
        volumes => volumes?,
    };
    for volume in
        volumes.iter().filter(|volume| volume.start < area.start + area.size && area.start < volume.start + volume.size)
    {
        let name =
            if volume.partition == 0 { "the whole unit".into() } else { format!("partition {}", volume.partition) };
        let format = volume.format.as_deref().or(volume.role.as_deref()).unwrap_or("no known format");
        let label = volume.label.as_ref().filter(|label| !label.is_empty()).map(|label| format!(" \"{label:.64}\""));
        complain(format_args!("  {name}: {format:.40}{}, {}", label.unwrap_or_default(), ByteSize(volume.size)));
    }
    match (&unit.fault, &unit.table) {
        (Some(fault), _) if area.id.partition == 0 => complain(format_args!("  any volume that this hides: {fault}")),
        (_, Some(table)) if area.id.partition == 0 => complain(format_args!("  its {table} partition table")),
        _ => {}
    }
    Ok(())
}

/// `doing` is such as "formatting".
pub fn confirm(stick: &Stick<'_>, doing: &str, yes: bool) -> Result<()> {
    if !yes {
        let refusal = ErrorKind::InvalidArgument.because(format!("{doing} erases every file; pass --yes to go ahead"));
        ensure!(terminal::is_attended(), refusal);
        let question = format!("Erase every file there, on {}?", devices::name(stick.device.info()));
        ensure!(terminal::confirm(&question)?, "nothing was changed");
    }
    Ok(())
}
