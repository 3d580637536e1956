//! Choosing the disk to open or format.

use usbstack_storage::{Block, Disk, DiskId, DiskInfo, Error, ErrorKind, FormatOptions, OpenOptions, Result, Selector};

use crate::{ClusterFs, Format, Store, foreign, write_zeros};

/// Other file systems keep their signatures within this much of the start.
const WIPED: u64 = 1 << 20;

/// Opens the first listed disk that holds a readable `F`, or gives the most telling reason that none does.
pub fn open<F: Format, B: Block>(block: &B, selector: Selector, options: OpenOptions) -> Result<ClusterFs<B::Disk, F>> {
    let mut failures = Vec::new();
    let disks = block.list_disks(selector)?;
    for disk in &disks {
        match mount(block.open(disk.id, options)?, options.write) {
            // A refusal to write must not send the writes to the next disk.
            Ok(fs) if options.write => {
                check_earlier_units(block, selector, disk.id)?;
                return own_failure(&failures)
                    .map_or_else(|| fs.into_writable(), |error| Err(disk.id.refusal_after(error)));
            }
            Ok(fs) => return Ok(fs),
            Err(error) if matches!(error.kind, ErrorKind::Interrupted | ErrorKind::Disconnected) => return Err(error),
            Err(error) if disks.len() > 1 || error.kind == ErrorKind::Unrecognized => {
                failures.push(error.context(place(disk)))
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

fn mount<F: Format, D: Disk>(disk: D, write: bool) -> Result<ClusterFs<D, F>> {
    let is_whole_unit = disk.info().id.partition == 0;
    let mut store = Store::new(disk)?;
    let Some((format, geometry)) = F::recognize(&mut store)? else {
        return Err(ErrorKind::Unrecognized.because(foreign::describe(&mut store, is_whole_unit)?));
    };
    if !write {
        store.start_rescue(&geometry);
    }
    ClusterFs::mount(format, store, geometry)
}

fn place(disk: &DiskInfo) -> String {
    match (disk.id.unit, disk.id.partition) {
        (unit, 0) => format!("unit {unit}"),
        (0, partition) => format!("partition {partition}"),
        (unit, partition) => format!("unit {unit} partition {partition}"),
    }
}

fn no_disk() -> Error {
    ErrorKind::NoDisk.because("there is no disk")
}

/// Formats the one listed disk, if `options` asks for one of `names`. `plan` may refuse; only then is the
/// disk touched. `write` gives the name to record for the partition.
pub fn format<B: Block, Plan>(
    block: &B,
    selector: Selector,
    options: &FormatOptions,
    names: &[&str],
    plan: impl FnOnce(&DiskInfo, &FormatOptions) -> Result<Plan>,
    write: impl FnOnce(Plan, &mut B::Disk) -> Result<&'static str>,
) -> Result<()> {
    if !names.contains(&options.format.as_str()) {
        let message = format!("the {} driver makes {}, not {}", names[0], names.join(", "), options.format);
        return Err(ErrorKind::Unrecognized.because(message));
    }
    let disks = block.list_disks(selector)?;
    let info = match &disks[..] {
        [] => return Err(no_disk()),
        [only] => only,
        // The first need not be the one that `open` shows.
        _ => {
            let described = disks.iter().map(|disk| format!("{} ({} MiB)", place(disk), disk.size >> 20));
            let all = described.collect::<Vec<_>>().join(", ");
            let message = format!("the drive has {all}; name the one to erase with --lun and --partition");
            return Err(ErrorKind::Ambiguous.because(message));
        }
    };
    check_earlier_units(block, selector, info.id)?;
    crate::store::check_block_size(info)?;
    let plan = plan(info, options)?;
    let mut disk = block.open(info.id, OpenOptions { write: true, max_transfer: options.max_transfer })?;
    // The old volume must be gone before its tables are, or a cut would leave it looking sound.
    write_zeros(&mut disk, 0..WIPED.min(info.size))?;
    disk.flush()?;
    let made = write(plan, &mut disk)?;
    disk.set_format(made)?;
    disk.flush()
}
