//! The boot sector, its backup, the FSInfo sector and the table's two reserved entries.

use usbstack_clusterfs::repair::{Cursor, Kind, Mender, Piece};
use usbstack_clusterfs::{Phase, Record, SLOT, Slot, Table, Width, damaged};
use usbstack_storage::{Disk, EntryKind, ErrorKind, Result};
use zerocopy::{FromBytes, IntoBytes};

use super::sets;
use crate::boot::{BACKUP_SECTOR, BootSector, Fat32Parameters, FsInfo, Parameters, SIZE};
use crate::format::FatFormat;

type Volume<D> = Mender<D, FatFormat>;

const TRAIL_SIGNATURE: [u8; 4] = [0, 0, 0x55, 0xAA];
const UNKNOWN: u32 = u32::MAX;
/// The bits that vary in the first reserved entry, the media byte, which is 0xF0 or more.
const MEDIA_BITS: u32 = 0x0F;

fn read<D: Disk>(mender: &mut Volume<D>, offset: u64) -> Result<Option<BootSector>> {
    match BootSector::read(&mut mender.heap.store, offset) {
        Err(error) if error.kind == ErrorKind::Device => Ok(None),
        boot => boot,
    }
}

/// The sector for FAT32's backup: the one that the boot sector names, or else a reserved one that has no other use.
fn backup_sector(boot: &BootSector) -> Option<u16> {
    let (fat32, reserved) = (boot.fat32.as_ref()?, boot.parameters.reserved_sectors.get());
    let choices = [fat32.backup_sector.get(), BACKUP_SECTOR, reserved - 1];
    choices.into_iter().find(|sector| (1..reserved).contains(sector) && fat32.info_sector != *sector)
}

pub fn mend_main<D: Disk>(mender: &mut Volume<D>) -> Result<()> {
    let size = u64::from(mender.heap.geometry.sector_size);
    if read(mender, 0)?.is_none() {
        return restore_main(mender, size);
    }
    // If the sector size is what is wrong, the backup is not where that size puts it.
    let places = [
        backup_sector(&mender.format.boot).map(|sector| u64::from(sector) * size),
        Some(u64::from(BACKUP_SECTOR) * SIZE as u64),
    ];
    for offset in
        places.into_iter().flatten().filter(|&offset| offset < mender.heap.geometry.table.offset).collect::<Vec<_>>()
    {
        let backup = read(mender, offset)?.filter(|backup| backup.fat32.is_some());
        if backup.and_then(|backup| backup.geometry().ok()).is_some_and(|backup| !mender.has_layout(&backup)) {
            mender.disk.forbid_writes(damaged("its boot sector and the backup give different layouts"));
        }
    }
    if !has_tables(mender)? {
        mender.disk.forbid_writes(damaged("no allocation table starts where its boot sector says"));
    }
    match has_folders(mender) {
        Ok(false) => mender.disk.forbid_writes(damaged("its folders are not where its boot sector says")),
        Err(error) if error.kind != ErrorKind::Device => return Err(error),
        _ => {}
    }
    Ok(())
}

/// Whether the root's folders start as folders do. With a wrong cluster size or root size, none does.
fn has_folders<D: Disk>(mender: &mut Volume<D>) -> Result<bool> {
    let (root, mut cursor, mut strangers) = (mender.root()?, Cursor::default(), 0);
    while let Some((_, piece)) = mender.next(&root, &mut cursor)? {
        let Piece::Entry(Record { kind: EntryKind::Directory, stream, .. }) = piece else { continue };
        if mender.heap.geometry.table.all_clusters().contains(&stream.first) {
            let slots: [Slot; SIZE / SLOT] = mender.heap.store.get(mender.heap.geometry.offset_of(stream.first))?;
            if slots.iter().any(|slot| sets::is_dot_of(slot, stream.first, mender.format.width)) {
                return Ok(true);
            }
            strangers += 1;
        }
    }
    // One alone may just be damaged.
    Ok(strangers < 2 && (root.stream.size > 0 || mender.format.boot.fat32.is_some()))
}

fn restore_main<D: Disk>(mender: &mut Volume<D>, size: u64) -> Result<()> {
    let mut sector = mender.disk.get(u64::from(BACKUP_SECTOR) * size, size as usize)?;
    let (offset, dirty) = mender.heap.geometry.dirty_flag;
    sector[offset as usize] |= dirty;
    mender.disk.put(0, &sector)?;
    mender.refresh()?;
    let fault = "the boot sector was damaged";
    match read(mender, 0)? {
        Some(_) => mender.log.mended(Kind::BootSector, None, format_args!("{fault}; it is restored from the backup")),
        None => {
            mender.log.left(Kind::Unreadable, None, format_args!("{fault}, and cannot be read after it is written"))
        }
    }
    Ok(())
}

/// The bits of the second reserved entry that are set after a clean unmount, and unless a disk error was met.
fn status_bits(width: Width) -> [u32; 2] {
    match width {
        Width::Fat12 => [0, 0],
        Width::Fat16 => [0x8000, 0x4000],
        _ => [0x0800_0000, 0x0400_0000],
    }
}

/// Whether a copy of the table starts as one should. FAT has no checksum that would show a wrong layout.
fn has_tables<D: Disk>(mender: &mut Volume<D>) -> Result<bool> {
    let (table, store) = (mender.heap.geometry.table, &mut mender.heap.store);
    let (ones, [clean, no_error]) = (table.width.end_of_chain(), status_bits(table.width));
    for distance in [&0].into_iter().chain(&mender.heap.geometry.mirrors) {
        let copy = Table { offset: table.offset + distance, ..table };
        match copy.get(store, 0).and_then(|media| Ok((media, copy.get(store, 1)?))) {
            Ok((media, status)) if media | MEDIA_BITS != ones && status | clean | no_error | 7 != ones => {}
            Err(error) if error.kind != ErrorKind::Device => return Err(error),
            _ => return Ok(true),
        }
    }
    Ok(false)
}

pub fn mend_reserved_links<D: Disk>(mender: &mut Volume<D>) -> Result<()> {
    let table = mender.heap.geometry.table;
    let (ones, [clean, _]) = (table.width.end_of_chain(), status_bits(table.width));
    let (media, status) = (table.get(&mut mender.heap.store, 0)?, table.get(&mut mender.heap.store, 1)?);
    let is_wrong = media | MEDIA_BITS != ones;
    if is_wrong {
        mender.set_link(0, ones & !0xFF | u32::from(mender.format.boot.parameters.media))?;
    }
    // The boot sector's flag, which any write sets, stands for this one until the end.
    mender.set_link(1, if is_wrong { ones } else { status | clean })?;
    mender.commit()?;
    if is_wrong {
        mender.log.mended(Kind::TableCopies, None, "the allocation table's first entry was wrong; it is corrected");
    }
    Ok(())
}

pub fn mend_info<D: Disk>(mender: &mut Volume<D>) -> Result<()> {
    let Some(offset) = mender.format.boot.info_offset() else { return Ok(()) };
    let (size, free) = (mender.heap.geometry.sector_size as usize, mender.free_clusters());
    let mut sector = mender.disk.try_get(offset, size)?.unwrap_or_else(|| vec![0; size]);
    let (mut info, _) = FsInfo::read_from_prefix(&sector).expect("it fits in a sector");
    let is_signed =
        [info.lead_signature, info.signature] == FsInfo::SIGNATURES && info.trail_signature == TRAIL_SIGNATURE;
    if is_signed && [free, UNKNOWN].contains(&info.free_count.get()) {
        return Ok(());
    }
    if !is_signed {
        ([info.lead_signature, info.signature], info.trail_signature) = (FsInfo::SIGNATURES, TRAIL_SIGNATURE);
        info.next_free = UNKNOWN.into();
    }
    // The repair's own use of clusters is no fault of the count.
    let was_right = is_signed && info.free_count == mender.free_at_start;
    info.free_count = free.into();
    sector[..SIZE].copy_from_slice(info.as_bytes());
    if !mender.rewrite(offset, &sector)? {
        mender.log.left(Kind::Unreadable, None, "the FSInfo sector cannot be read, even after it is written");
    } else if !was_right {
        mender.log.mended(Kind::FreeCount, None, "the count of free clusters was wrong; it is corrected");
    }
    mender.refresh()
}

pub fn mend_backup<D: Disk>(mender: &mut Volume<D>) -> Result<()> {
    let Some(sector) = backup_sector(&mender.format.boot) else { return Ok(()) };
    let size = mender.heap.geometry.sector_size as usize;
    let is_named = mender.format.boot.fat32.as_ref().is_some_and(|fat32| fat32.backup_sector == sector);
    if !is_named {
        mender.mark_dirty()?;
        let field = size_of::<Parameters>() + std::mem::offset_of!(Fat32Parameters, backup_sector);
        mender.heap.store.write(Phase::Summary, field as u64, &sector.to_le_bytes())?;
        mender.commit()?;
    }
    let (offset, mut main) = (u64::from(sector) * size as u64, mender.disk.get(0, size)?);
    let (flag, dirty) = mender.heap.geometry.dirty_flag;
    main[flag as usize] &= !dirty;
    if is_named && mender.disk.try_get(offset, SIZE)?.is_some_and(|backup| backup == main[..SIZE]) {
        return Ok(());
    }
    if mender.rewrite(offset, &main)? {
        mender.log.mended(Kind::BootSector, None, "the backup boot sector differed; it now matches the main one");
    } else {
        mender.log.left(Kind::Unreadable, None, "the backup boot sector cannot be read, even after it is written");
    }
    Ok(())
}
