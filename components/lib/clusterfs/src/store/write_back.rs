//! Getting changes to the disk, inside the dirty flag.

use std::collections::BTreeMap;
use std::ops::Range;

use usbstack_fs_common::PAGE_SIZE as PAGE;
use usbstack_storage::{Disk, Parcel, Payload, Result};

use super::{OnBadBlock, SECTOR, Store, zero_writes};

/// For each phase. Together they stay below half of the cache.
const MAX_CHANGED_PAGES: usize = 224;

/// The kinds of metadata, in the order that exFAT's section 8.1 writes them when something is created.
/// No block holds two kinds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Table,
    Bitmap,
    Entries,
    /// The boot sector and its like.
    Summary,
}

#[derive(Default)]
pub struct Pending {
    /// For each phase and page, a bit for each sector that has changed.
    changed: [BTreeMap<u64, u8>; 4],
    /// How far each further copy of the table lies from the first.
    mirrors: Vec<u64>,
    /// The offset and mask of the dirty flag.
    flag: (u64, u8),
    flagged: bool,
}

impl Pending {
    fn holds(&self, page: u64) -> bool {
        self.changed.iter().any(|pages| pages.contains_key(&page))
    }
}

impl<D: Disk> Store<D> {
    pub(crate) fn prepare_to_write(&mut self, flag: (u64, u8), mirrors: Vec<u64>) {
        self.pending = Pending { flag, mirrors, ..Pending::default() };
    }

    /// Changes bytes in the cache.
    pub fn write(&mut self, phase: Phase, mut offset: u64, mut bytes: &[u8]) -> Result<()> {
        let end = self.check(offset, bytes.len())?;
        // Entries wait for a commit. The others can always go early: a cut then only leaks clusters.
        if matches!(phase, Phase::Table | Phase::Bitmap) && self.is_full(phase) {
            self.write_allocations()?;
        }
        self.medium().altered = true;
        let block = u64::from(self.info.block_size);
        while !bytes.is_empty() {
            let (number, start) = (offset / PAGE, offset % PAGE);
            let (part, rest) = bytes.split_at(bytes.len().min((PAGE - start) as usize));
            let old = match self.cache.bytes_mut(offset, part.len(), end) {
                Ok(old) => old,
                Err(error) => {
                    self.medium().abandon_change(&error);
                    return Err(error);
                }
            };
            if old != part {
                old.copy_from_slice(part);
                self.cache.set_pinned(number, true);
                let first = start / block * block / SECTOR;
                let past = (start + part.len() as u64).next_multiple_of(block) / SECTOR;
                *self.pending.changed[phase as usize].entry(number).or_default() |=
                    ((1u16 << past) - (1 << first)) as u8;
            }
            offset += part.len() as u64;
            bytes = rest;
        }
        Ok(())
    }

    pub(crate) fn is_full(&self, phase: Phase) -> bool {
        self.pending.changed[phase as usize].len() >= MAX_CHANGED_PAGES
    }

    /// Writes file data, past the cache.
    pub(crate) fn write_data(&mut self, offset: u64, data: impl Into<Parcel>) -> Result<()> {
        self.write_data_before_slack(offset, data.into(), 0)
    }

    /// As [`write_data`](Self::write_data), where the `slack` bytes that follow are of no use to anyone.
    pub(crate) fn write_data_before_slack(&mut self, offset: u64, data: Parcel, slack: u64) -> Result<()> {
        self.set_flag(true)?;
        let slack_end = offset + data.len() as u64 + slack;
        self.medium().submit_data(offset, data, slack_end)
    }

    /// Zeroes clusters that are to hold metadata, on the disk and in the cache.
    pub(crate) fn clear(&mut self, range: Range<u64>) -> Result<()> {
        self.cache.note_zeroed(range.clone());
        zero_writes(range).try_for_each(|(offset, zeros)| self.write_data(offset, zeros))
    }

    pub(crate) fn write_allocations(&mut self) -> Result<()> {
        self.write_out(Phase::Table)?;
        self.write_out(Phase::Bitmap)
    }

    pub(crate) fn write_out(&mut self, phase: Phase) -> Result<()> {
        self.write_phase(phase, if phase == Phase::Entries { OnBadBlock::Relocate } else { OnBadBlock::Stop })
    }

    /// Writes out the count of free clusters, which is only a hint.
    pub(crate) fn write_out_hints(&mut self) -> Result<()> {
        self.write_phase(Phase::Summary, OnBadBlock::Skip)
    }

    fn write_phase(&mut self, phase: Phase, on_bad_block: OnBadBlock) -> Result<()> {
        if self.pending.changed[phase as usize].is_empty() {
            return Ok(());
        }
        if phase != Phase::Summary {
            self.set_flag(true)?;
        }
        let mut writes: Vec<(u64, Vec<u8>)> = Vec::new();
        for (number, changed) in &self.pending.changed[phase as usize] {
            let page = self.cache.page(*number).expect("a changed page is pinned");
            let sectors = (0..).zip(page.chunks(SECTOR as usize));
            for (index, sector) in sectors.filter(|(index, _)| changed >> index & 1 == 1) {
                let offset = number * PAGE + index * SECTOR;
                match writes.last_mut() {
                    Some((start, bytes)) if *start + bytes.len() as u64 == offset => bytes.extend(sector),
                    _ => writes.push((offset, sector.into())),
                }
            }
        }
        let writes: Vec<_> =
            writes.into_iter().map(|(offset, bytes)| (offset, Parcel::from(Payload::Bytes(bytes)))).collect();
        let mirrors = if phase == Phase::Table { &self.pending.mirrors[..] } else { &[] };
        // Readers go by the first copy of the table, so a file system that works around bad blocks can spare another.
        let in_mirror = if self.cache.disk().can_relocate() { OnBadBlock::Skip } else { OnBadBlock::Stop };
        for (distance, on_bad_block) in [(0, on_bad_block)].into_iter().chain(mirrors.iter().map(|&at| (at, in_mirror)))
        {
            for (offset, data) in &writes {
                self.cache.disk().submit(*offset + distance, data.clone(), on_bad_block)?;
            }
        }
        for number in std::mem::take(&mut self.pending.changed[phase as usize]).into_keys() {
            self.cache.set_pinned(number, self.pending.holds(number));
        }
        Ok(())
    }

    /// Whether the volume has been written since it was last marked clean.
    pub(crate) fn is_flagged(&self) -> bool {
        self.pending.flagged
    }

    /// Marks the volume dirty or clean, after all earlier writes and before any later one.
    pub(crate) fn set_flag(&mut self, dirty: bool) -> Result<()> {
        if self.pending.flagged != dirty {
            let (offset, mask) = self.pending.flag;
            let flags = self.get::<u8>(offset)?;
            self.write(Phase::Summary, offset, &[if dirty { flags | mask } else { flags & !mask }])?;
            self.medium().barrier()?;
            self.write_out(Phase::Summary)?;
            self.medium().barrier()?;
            self.pending.flagged = dirty;
        }
        Ok(())
    }
}
