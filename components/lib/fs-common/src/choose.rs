//! Choosing the disk to open or format.

use usbstack_storage::{Block, DiskId, DiskInfo, Error, ErrorKind, OpenOptions, Result, Selector};

use crate::page_cache::check_block_size;

/// Gives each disk that `selector` means to `mount`, until one mounts. If none does, the error is the first that
/// is not `Unrecognized`, or else says what each disk holds.
///
/// With `options.write`, a volume is refused if an earlier one failed to mount, since the user may mean that one.
/// So that a dirty volume is not passed over, check whether it can be written after this returns, not in `mount`.
pub fn open_first<B: Block, Mounted>(
    block: &B,
    selector: Selector,
    options: OpenOptions,
    mut mount: impl FnMut(B::Disk) -> Result<Mounted>,
) -> Result<Mounted> {
    let mut failures = Vec::new();
    let disks = block.list_disks(selector)?;
    for disk in &disks {
        match mount(block.open(disk.id, options)?) {
            Ok(mounted) if options.write => {
                check_earlier_units(block, selector, disk.id)?;
                return own_failure(&failures).map_or(Ok(mounted), |error| Err(disk.id.refusal_after(error)));
            }
            Ok(mounted) => return Ok(mounted),
            Err(error) if matches!(error.kind, ErrorKind::Interrupted | ErrorKind::Disconnected) => return Err(error),
            Err(error) if disks.len() > 1 || error.kind == ErrorKind::Unrecognized => {
                failures.push(error.context(place(disk.id)))
            }
            Err(error) => failures.push(error),
        }
    }
    if let Some(error) = own_failure(&failures) {
        return Err(error);
    }
    let found: Vec<_> = failures.into_iter().map(|error| error.message).collect();
    Err(if found.is_empty() { no_disk() } else { ErrorKind::Unrecognized.because(found.join("; ")) })
}

/// The one disk that `selector` means. `Ambiguous` if it means several.
pub fn disk_to_format(block: &impl Block, selector: Selector) -> Result<DiskInfo> {
    let disks = block.list_disks(selector)?;
    let info = match &disks[..] {
        [] => return Err(no_disk()),
        [only] => only,
        // The first need not be the one that `open_first` gives.
        _ => {
            let described = disks.iter().map(|disk| format!("{} ({} MiB)", place(disk.id), disk.size >> 20));
            let all = described.collect::<Vec<_>>().join(", ");
            let message = format!("the drive has {all}, so it is not clear which to erase");
            return Err(ErrorKind::Ambiguous.because(message));
        }
    };
    check_earlier_units(block, selector, info.id)?;
    check_block_size(info)?;
    Ok(info.clone())
}

/// The first failure of a disk that may hold a volume of ours.
fn own_failure(failures: &[Error]) -> Option<Error> {
    failures.iter().find(|error| error.kind != ErrorKind::Unrecognized).cloned()
}

/// A listing leaves out a unit that fails, and that may be the one that the user means.
fn check_earlier_units(block: &impl Block, selector: Selector, chosen: DiskId) -> Result<()> {
    for unit in selector.unit.unwrap_or(0)..chosen.unit {
        match block.list_disks(Selector { unit: Some(unit), ..selector }) {
            Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
            Err(error) if !matches!(error.kind, ErrorKind::NoDisk | ErrorKind::NoMedium) => {
                return Err(chosen.refusal_after(error.context(format_args!("unit {unit}"))));
            }
            _ => {}
        }
    }
    Ok(())
}

/// What messages call a disk, such as `partition 2`.
pub fn place(id: DiskId) -> String {
    match (id.unit, id.partition) {
        (unit, 0) => format!("unit {unit}"),
        (0, partition) => format!("partition {partition}"),
        (unit, partition) => format!("unit {unit} partition {partition}"),
    }
}

fn no_disk() -> Error {
    ErrorKind::NoDisk.because("there is no disk")
}
