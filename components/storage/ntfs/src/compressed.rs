//! Compressed files. Each unit of 16 clusters is a hole, or plain, or packed into fewer clusters with a hole after them.

use usbstack_read_only_fs::{PageCache, Piece, Runs, unsupported};
use usbstack_storage::{Disk, Result};

use crate::lznt1;

/// Windows makes at most 64 KiB.
const MAX_UNIT: u64 = 1 << 20;

pub struct Compressed {
    pub runs: Runs,
    /// In bytes.
    unit: u64,
    valid: u64,
}

impl Compressed {
    /// A unit has 2 to the power of `shift` clusters.
    pub fn new(runs: Runs, cluster: u64, shift: u8, valid: u64) -> Result<Self> {
        match cluster << shift.min(32) {
            unit @ lznt1::CHUNK..=MAX_UNIT => Ok(Self { runs, unit, valid }),
            unit => Err(unsupported(format_args!("compression in units of {unit} bytes"))),
        }
    }

    /// How many bytes of the unit at `start` are on the disk.
    fn stored(&self, start: u64) -> Result<u64> {
        let mut stored = 0;
        while stored < self.unit {
            match self.runs.locate(start + stored)? {
                Piece::OnDisk(place) => stored += place.end - place.start,
                _ => break,
            }
        }
        Ok(stored.min(self.unit))
    }

    pub fn locate(&self, offset: u64) -> Result<Piece> {
        if offset >= self.valid {
            return Ok(Piece::Zeros(u64::MAX));
        }
        let start = offset - offset % self.unit;
        let rest = start.saturating_add(self.unit).min(self.valid) - offset;
        Ok(match (self.stored(start)?, self.runs.locate(offset)?) {
            (0, _) => Piece::Zeros(rest),
            (stored, Piece::OnDisk(place)) if stored == self.unit => {
                Piece::OnDisk(place.start..place.end.min(place.start + rest))
            }
            _ => Piece::Computed,
        })
    }

    pub fn unpack(&self, cache: &mut PageCache<impl Disk>, offset: u64) -> Result<Vec<u8>> {
        let start = offset - offset % self.unit;
        let packed = self.runs.read(cache, start, self.stored(start)? as usize)?;
        let mut unit = lznt1::unpack(&packed, self.unit.min(self.valid - start) as usize)?;
        unit.drain(..(offset - start) as usize);
        Ok(unit)
    }
}
