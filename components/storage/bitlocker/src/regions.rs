//! What is encrypted, what was moved, and what is BitLocker's own.

use std::ops::Range;

use rangemap::RangeMap;
use usbstack_crypt::Region;
use usbstack_fs_common::{PageCache, damaged};
use usbstack_storage::{Disk, Result};

use crate::boot::{Boot, Parameters};
use crate::metadata::{self, Metadata};
use crate::used_space::UsedSpace;

/// Vista leaves this much of the volume's start as it is, and gives each copy of the metadata this much room.
const VISTA_PLAIN: u64 = 8 << 10;
const VISTA_ROOM: u64 = 16 << 10;
const UNSETTLED: &str = "was being converted when Windows stopped, and may or may not be encrypted";

struct Regions {
    map: RangeMap<u64, Region>,
    size: u64,
    sector: u64,
}

impl Regions {
    /// The whole sectors that these bytes of the disk lie in.
    fn sectors(&self, start: u64, length: u64) -> Range<u64> {
        start.min(self.size) / self.sector * self.sector
            ..start.saturating_add(length).min(self.size).next_multiple_of(self.sector)
    }

    fn set(&mut self, start: u64, length: u64, region: Region) {
        if let Some(place) = Some(self.sectors(start, length)).filter(|place| length > 0 && !place.is_empty()) {
            self.map.insert(place, region);
        }
    }

    /// The volume's first sectors lie elsewhere, encrypted if that place is.
    fn move_back(&mut self, from: u64, length: u64) -> Result<()> {
        let place = self.sectors(from, length);
        if place.start != from || place.end - place.start != length {
            return Err(damaged("its first sectors lie outside the disk"));
        }
        let parts = Vec::from_iter(self.map.overlapping(&place).map(|(part, region)| (part.clone(), region.clone())));
        self.set(from, length, Region::Zeros);
        for (part, region) in parts {
            let (start, end) = (part.start.max(from), part.end.min(place.end));
            self.set(
                start - from,
                end - start,
                match region {
                    Region::Encrypted(_) => Region::Encrypted(from),
                    Region::Plain(_) => Region::Plain(from),
                    other => other,
                },
            );
        }
        Ok(())
    }
}

pub fn of(
    cache: &mut PageCache<impl Disk>,
    boot: &Boot,
    metadata: &Metadata,
    size: u64,
) -> Result<RangeMap<u64, Region>> {
    let (mut regions, header) = (Regions { map: RangeMap::new(), size, sector: boot.sector }, &metadata.header);
    let used = (!boot.used_space.is_empty()).then(|| UsedSpace::read(cache, &boot.used_space)).transpose()?;
    regions.set(0, size, Region::Plain(0));
    match (&used, header.encrypted.get()) {
        _ if metadata.is_decrypted() => {}
        (Some(used), _) => {
            used.encrypted.iter().for_each(|&(start, length)| regions.set(start, length, Region::Encrypted(0)))
        }
        // Vista records no size once it has finished.
        (None, 0) if header.version == 1 => regions.set(0, size, Region::Encrypted(0)),
        (None, encrypted) => {
            regions.set(0, encrypted, Region::Encrypted(0));
            regions.set(encrypted, metadata.unsettled(), Region::Lost(UNSETTLED));
        }
    }
    if header.version == 1 {
        let mut first = cache.peek(0, boot.sector as usize)?.ok_or_else(|| damaged("it is smaller than a sector"))?;
        first[3..11].copy_from_slice(b"NTFS    ");
        first[size_of::<Parameters>() - 8..][..8].copy_from_slice(&header.moved_to.to_bytes());
        regions.set(0, VISTA_PLAIN, Region::Plain(0));
        regions.set(0, boot.sector, Region::Header(first.into()));
    } else {
        regions.move_back(header.moved_to.get(), u64::from(header.moved_sectors) * boot.sector)?;
    }
    let room = if header.version == 1 { VISTA_ROOM.next_multiple_of(boot.cluster) } else { metadata::ROOM };
    let copies = header.copies.iter().map(|copy| (copy.get(), room));
    for (start, length) in copies.chain(used.into_iter().flat_map(|used| used.reserved)) {
        regions.set(start, length, Region::Zeros);
    }
    Ok(regions.map)
}
