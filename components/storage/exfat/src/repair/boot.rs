//! The main and backup boot regions (section 3). Each is restored from the other.

use usbstack_clusterfs::Geometry;
use usbstack_clusterfs::repair::{Kind, Mender};
use usbstack_storage::{Disk, ErrorKind, Result};

use crate::boot::{self, BootSector, FLAGS_OFFSET, PERCENT_IN_USE_OFFSET, REGION_SECTORS};
use crate::format::ExfatFormat;

fn region_size(geometry: &Geometry) -> usize {
    REGION_SECTORS * geometry.sector_size as usize
}

fn sound_region<D: Disk>(mender: &mut Mender<D, ExfatFormat>, offset: usize) -> Result<Option<BootSector>> {
    match boot::region(&mut mender.heap.store, offset as u64) {
        Err(error) if matches!(error.kind, ErrorKind::Damaged | ErrorKind::Device) => Ok(None),
        region => region,
    }
}

/// A main region with a right checksum counts, whatever the backup says.
pub fn mend_main<D: Disk>(mender: &mut Mender<D, ExfatFormat>) -> Result<()> {
    let size = region_size(&mender.heap.geometry);
    if sound_region(mender, 0)?.is_some() {
        return Ok(());
    }
    let mut region = mender.disk.get(size as u64, size)?;
    let (offset, dirty) = mender.heap.geometry.dirty_flag;
    region[offset as usize] |= dirty;
    mender.disk.put(0, &region)?;
    mender.refresh()?;
    let fault = "the main boot region was damaged";
    match sound_region(mender, 0)? {
        Some(_) => mender.log.mended(Kind::BootSector, None, format_args!("{fault}; it is restored from the backup")),
        None => {
            mender.log.left(Kind::Unreadable, None, format_args!("{fault}, and cannot be read after it is written"))
        }
    }
    Ok(())
}

pub fn mend_backup<D: Disk>(mender: &mut Mender<D, ExfatFormat>) -> Result<()> {
    let size = region_size(&mender.heap.geometry);
    // These fields change in the main region only (sections 3.1.13 and 3.1.18).
    let lasting = |mut region: Vec<u8>| {
        [FLAGS_OFFSET, FLAGS_OFFSET + 1, PERCENT_IN_USE_OFFSET].into_iter().for_each(|offset| region[offset] = 0);
        region
    };
    let main = lasting(mender.disk.get(0, size)?);
    if mender.disk.try_get(size as u64, size)?.map(lasting).as_ref() == Some(&main) {
        return Ok(());
    }
    if mender.rewrite(size as u64, &main)? {
        mender.log.mended(Kind::BootSector, None, "the backup boot region was wrong; it now matches the main one");
    } else {
        mender.log.left(Kind::Unreadable, None, "the backup boot region cannot be read, even after it is written");
    }
    Ok(())
}
