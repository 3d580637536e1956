//! Opening and formatting a volume.

use usbstack_fs_common::{describe, disk_to_format, open_first, signature_areas};
use usbstack_storage::{Block, Disk, DiskInfo, ErrorKind, FormatOptions, OpenOptions, Result, Selector};

use crate::store::{Medium, OnBadBlock, zero_writes};
use crate::{ClusterFs, Format, Store};

/// Opens the first listed disk that holds a readable `F`, or gives the most telling reason that none does.
pub fn open<F: Format, B: Block>(block: &B, selector: Selector, options: OpenOptions) -> Result<ClusterFs<B::Disk, F>> {
    open_with(block, selector, options, |_| {})
}

/// As [`open`], but `configure` gives the format its settings before any name is read.
pub fn open_with<F: Format, B: Block>(
    block: &B,
    selector: Selector,
    options: OpenOptions,
    configure: impl Fn(&mut F),
) -> Result<ClusterFs<B::Disk, F>> {
    let fs = open_first(block, selector, options, |disk| {
        let mut store = Store::new(disk)?;
        let Some((mut format, geometry)) = F::recognize(&mut store)? else {
            return Err(ErrorKind::Unrecognized.because(describe(&mut store.cache)?));
        };
        configure(&mut format);
        if !options.write {
            store.start_rescue(&geometry);
        }
        ClusterFs::mount(format, store, geometry)
    })?;
    if options.write {
        return fs.into_writable();
    }
    fs.warn_of_damage();
    Ok(fs)
}

/// The name of what the disk holds, going by the signatures that can be read.
pub fn identify<D: Disk>(store: &mut Store<D>) -> Result<Option<&'static str>> {
    usbstack_fs_common::identify(&mut store.cache)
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
    let info = disk_to_format(block, selector)?;
    let plan = plan(&info, options)?;
    let disk = block.open(info.id, OpenOptions { write: true, max_transfer: options.max_transfer })?;
    // The old volume must be gone before its tables are, or a cut would leave it looking sound.
    let mut disk = wipe_signatures(disk, info.size)?;
    let made = write(plan, &mut disk)?;
    disk.set_format(made)?;
    disk.flush()
}

/// A bad block here is passed over. If the new volume needs it, writing that fails.
fn wipe_signatures<D: Disk>(disk: D, size: u64) -> Result<D> {
    let mut medium = Medium::new(disk);
    for (offset, zeros) in signature_areas(size).flat_map(zero_writes) {
        medium.submit(offset, zeros.into(), OnBadBlock::Skip)?;
    }
    medium.barrier()?;
    medium.check_interruption()?;
    Ok(medium.into_disk())
}
