//! Reading around blocks that the device cannot read.

use std::ops::Range;

use usbstack_storage::{Disk, ErrorKind, Result};

use super::{PAGE, Store};
use crate::Geometry;

/// Where the allocation table is, and how far each further copy lies from it.
pub struct Rescue {
    table: Range<u64>,
    mirrors: Vec<u64>,
}

impl<D: Disk> Store<D> {
    /// From now on a copy of the table stands in for its bad blocks. Nothing may be written.
    pub(crate) fn start_rescue(&mut self, geometry: &Geometry) {
        let (start, table) = (geometry.table.offset, geometry.table);
        let size = table.width.table_size(table.clusters).next_multiple_of(geometry.sector_size.into());
        self.rescue = Some(Rescue { table: start..start + size, mirrors: geometry.mirrors.clone() });
    }

    pub(crate) fn is_rescuing(&self) -> bool {
        self.rescue.is_some()
    }

    /// Reads those blocks of `wanted` that its page lacks. A failure takes a drive long, so each is tried once.
    pub(super) fn fetch_missing(&mut self, wanted: Range<u64>) -> Result<()> {
        let (number, size) = (wanted.start / PAGE, self.info.block_size as usize);
        for block in (wanted.start - wanted.start % size as u64..wanted.end).step_by(size) {
            let result = match self.pages[&number].missing.get(&block) {
                None => continue,
                Some(Some(error)) => return Err(error.clone()),
                Some(None) => self.read_block(block),
            };
            let page = self.pages.get_mut(&number).expect("it is cached");
            if let Err(error) = &result
                && error.kind == ErrorKind::Device
            {
                page.missing.insert(block, Some(error.clone()));
            }
            page.bytes[(block % PAGE) as usize..][..size].copy_from_slice(&result?);
            page.missing.remove(&block);
        }
        Ok(())
    }

    fn read_block(&mut self, offset: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.info.block_size as usize];
        let end = offset + bytes.len() as u64;
        let fault = match self.medium.attempt(|disk| disk.read_exact(offset, &mut bytes)) {
            Err(error) if error.kind == ErrorKind::Device => error,
            result => return result.map(|()| bytes),
        };
        let copied = self.rescue.iter().filter(|rescue| rescue.table.start <= offset && end <= rescue.table.end);
        for distance in copied.flat_map(|rescue| &rescue.mirrors).filter(|&distance| end + distance <= self.info.size) {
            match self.medium.attempt(|disk| disk.read_exact(offset + distance, &mut bytes)) {
                Err(error) if error.kind == ErrorKind::Device => {}
                result => return result.map(|()| bytes),
            }
        }
        Err(fault)
    }
}
