//! The disk, and what its failures mean for a volume that is being written.

use std::ops::Range;

use usbstack_storage::{Disk, Error, ErrorKind, Payload, Result};

/// Small enough that the layers below can expand it at no cost in memory.
pub const ZEROS_PER_WRITE: u64 = 1 << 20;

/// Interruptions of one call that are put off before it counts as failed.
const MAX_INTERRUPTIONS: usize = 3;

pub struct Medium<D> {
    disk: D,
    /// A change is under way, and stopping would leave it half made.
    pub changing: bool,
    /// The last call was a write, whose failure the next call reports.
    write_in_flight: bool,
    unflushed: bool,
    interruption: Option<Error>,
    /// After this, what is on the disk is unknown, so nothing more is written.
    failure: Option<Error>,
}

impl<D: Disk> Medium<D> {
    pub fn new(disk: D) -> Self {
        Self { disk, changing: false, write_in_flight: false, unflushed: false, interruption: None, failure: None }
    }

    pub fn call<T>(&mut self, call: impl FnMut(&mut D) -> Result<T>) -> Result<T> {
        let result = self.attempt(call);
        self.needed(result)
    }

    /// A change cannot do without this, so a failure leaves it half made.
    pub fn needed<T>(&mut self, result: Result<T>) -> Result<T> {
        if let Err(error) = &result
            && self.changing
        {
            self.failure.get_or_insert_with(|| error.clone());
        }
        result
    }

    /// Waits for a write in flight, if there is one, by reading a byte that is needed anyway.
    /// A later failure is then known not to be the write's.
    pub fn settle(&mut self, offset: u64) -> Result<()> {
        if self.write_in_flight { self.call(|disk| disk.read_exact(offset, &mut [0])) } else { Ok(()) }
    }

    /// As [`call`](Self::call), for what a change may be able to do without.
    pub fn attempt<T>(&mut self, mut call: impl FnMut(&mut D) -> Result<T>) -> Result<T> {
        let mut result = call(&mut self.disk);
        for _ in 0..MAX_INTERRUPTIONS {
            match result {
                Err(error) if self.changing && error.kind == ErrorKind::Interrupted => self.interruption = Some(error),
                _ => break,
            }
            result = call(&mut self.disk);
        }
        match &result {
            Err(error) if error.kind == ErrorKind::Interrupted && !self.changing => return result,
            Err(error) if self.write_in_flight => _ = self.failure.get_or_insert_with(|| error.clone()),
            _ => {}
        }
        self.write_in_flight = false;
        result
    }

    pub fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        self.check_sound()?;
        self.call(|disk| disk.write(offset, data))?;
        (self.write_in_flight, self.unflushed) = (true, true);
        Ok(())
    }

    /// Keeps a device with a cache from putting later writes before earlier ones.
    pub fn barrier(&mut self) -> Result<()> {
        if std::mem::take(&mut self.unflushed) { self.call(D::flush) } else { Ok(()) }
    }

    pub fn check_sound(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), |error| Err(error.context("writing stopped at an earlier failure")))
    }

    /// Reports, once, an interruption that was put off until the change was made.
    pub fn check_interruption(&mut self) -> Result<()> {
        self.interruption.take_if(|_| !self.changing).map_or(Ok(()), Err)
    }
}

/// Splits `range` at multiples of [`ZEROS_PER_WRITE`] from its start.
pub fn zero_writes(range: Range<u64>) -> impl Iterator<Item = (u64, Payload)> {
    let end = range.end;
    range.step_by(ZEROS_PER_WRITE as usize).map(move |at| (at, Payload::Zeros((end - at).min(ZEROS_PER_WRITE) as u32)))
}

/// For formatting. The range is whole blocks.
pub fn write_zeros(disk: &mut impl Disk, range: Range<u64>) -> Result<()> {
    zero_writes(range).try_for_each(|(offset, zeros)| disk.write(offset, &zeros))
}

/// For formatting: writes `bytes` and fills their last block with zeros.
pub fn write_padded(disk: &mut impl Disk, offset: u64, bytes: &[u8]) -> Result<()> {
    let mut padded = bytes.to_vec();
    padded.resize(bytes.len().next_multiple_of(disk.info().block_size as usize), 0);
    disk.write(offset, &Payload::copy_of(&padded))
}
