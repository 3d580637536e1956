//! FAT's copies of the allocation table. The first is the one that counts, as it is in reading.

use usbstack_storage::{Disk, Result};

use super::{Kind, Mend, Mender};

/// The table is compared in parts of this size.
const PART: u64 = 256 << 10;

impl<D: Disk, F: Mend> Mender<D, F> {
    pub(super) fn outdate_copies(&mut self, cluster: u32) {
        let bits = self.heap.geometry.table.width.bits();
        let first = u64::from(cluster) * bits;
        self.stale_parts.extend([first, first + bits - 1].map(|bit| bit / 8 / PART));
    }

    fn table_size(&self) -> u64 {
        self.heap.geometry.table.width.table_size(self.heap.geometry.table.clusters)
    }

    /// Where each sector of a part lies in the first table, and how many of its bytes hold entries.
    fn sectors_of(&self, part: u64) -> impl Iterator<Item = (u64, usize)> + use<D, F> {
        let (start, sector) = (self.heap.geometry.table.offset, u64::from(self.heap.geometry.sector_size));
        let end = self.table_size().min((part + 1) * PART);
        (part * PART..end).step_by(sector as usize).map(move |at| (start + at, (end - at).min(sector) as usize))
    }

    fn read_part(&mut self, part: u64, distance: u64) -> Result<Option<Vec<u8>>> {
        let length = (self.table_size() - part * PART).min(PART);
        self.disk.try_get(self.heap.geometry.table.offset + distance + part * PART, length as usize)
    }

    /// Notes where the copies differ, and restores what cannot be read of the first.
    pub(super) fn compare_copies(&mut self) -> Result<()> {
        let mirrors = self.heap.geometry.mirrors.clone();
        for part in (0..self.table_size().div_ceil(PART)).filter(|_| !mirrors.is_empty()) {
            let mut first = self.read_part(part, 0)?;
            if first.is_none() {
                self.restore(part, &mirrors)?;
                if !self.log.all_mended() {
                    break;
                }
                first = self.read_part(part, 0)?;
            }
            for &distance in &mirrors {
                if self.read_part(part, distance)? != first {
                    self.stale_parts.insert(part);
                    self.copies_differed = true;
                }
            }
        }
        Ok(())
    }

    fn restore(&mut self, part: u64, mirrors: &[u64]) -> Result<()> {
        let size = self.heap.geometry.sector_size as usize;
        for (offset, _) in self.sectors_of(part) {
            if self.disk.try_get(offset, size)?.is_some() {
                continue;
            }
            let mut copies = mirrors.iter().map(|distance| self.disk.try_get(offset + distance, size));
            let copy = copies.find_map(Result::transpose).transpose()?;
            let fault = format!("the allocation table's sector at byte {offset} cannot be read");
            match copy {
                Some(copy) if self.rewrite(offset, &copy)? => {
                    self.log.mended(Kind::TableCopies, None, format_args!("{fault}; it is restored from a copy"));
                }
                Some(_) => self.log.left(Kind::Unreadable, None, format_args!("{fault}, even after it is written")),
                None => self.log.left(Kind::Unreadable, None, format_args!("{fault}, in any copy")),
            }
            if !self.log.all_mended() {
                break;
            }
        }
        self.refresh()
    }

    /// Writes sectors that may be bad, which makes many drives replace them. Gives whether they then read back.
    pub fn rewrite(&mut self, offset: u64, bytes: &[u8]) -> Result<bool> {
        self.mark_dirty()?;
        Ok(self.disk.try_put(offset, bytes, true)?
            && self.disk.try_get(offset, bytes.len())?.is_some_and(|read| read == bytes))
    }

    /// Makes the other copies equal to the first.
    pub(super) fn mend_copies(&mut self) -> Result<()> {
        let size = self.heap.geometry.sector_size as usize;
        let parts = std::mem::take(&mut self.stale_parts);
        for distance in self.heap.geometry.mirrors.clone() {
            for &part in &parts {
                let sectors: Vec<_> = self.sectors_of(part).collect();
                let (start, length) = (sectors[0].0, sectors.len() * size);
                let (first, copy) = (self.disk.get(start, length)?, self.disk.try_get(start + distance, length)?);
                let differs = |&index: &usize| {
                    let entries = index * size..index * size + sectors[index].1;
                    copy.as_ref().is_none_or(|copy| copy[entries.clone()] != first[entries])
                };
                let mut differing = (0..sectors.len()).filter(differs);
                let Some(from) = differing.next() else { continue };
                let past = 1 + differing.next_back().unwrap_or(from);
                let (offset, bytes) = (sectors[from].0 + distance, &first[from * size..past * size]);
                self.mark_dirty()?;
                self.disk.put_bulk(offset, bytes)?;
                if copy.is_none() && !self.disk.is_dry_run() && self.disk.try_get(offset, length)?.is_none() {
                    let message = format!("a copy of the allocation table has a bad sector after byte {offset}");
                    self.log.left(Kind::Unreadable, None, message);
                }
            }
        }
        self.commit()?;
        if self.copies_differed && self.log.all_mended() {
            self.log.mended(
                Kind::TableCopies,
                None,
                "the copies of the allocation table differed; all match the first",
            );
        }
        Ok(())
    }
}
