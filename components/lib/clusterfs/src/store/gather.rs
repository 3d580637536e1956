//! Small writes of file data that lie close together, joined so that they cost one command.

use std::ops::Range;

use usbstack_storage::{Parcel, Payload};

use super::{LARGEST_MERGED, MERGED_BYTES, overlap};

pub struct Gather {
    /// The most zeros that may go between two writes. 0 turns gathering off.
    max_gap: u64,
    start: u64,
    bytes: Vec<u8>,
    /// Up to here, nobody has a use for what follows the bytes.
    slack_end: u64,
}

impl Gather {
    pub fn new(command_cost: u32) -> Self {
        // Flash takes longer to write a byte than to read it.
        Self { max_gap: (command_cost / 2).into(), start: 0, bytes: Vec::new(), slack_end: 0 }
    }

    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        overlap(&(self.start..self.end()), range)
    }

    /// Adds a write to those that wait, if it comes soon enough after them.
    pub fn join(&mut self, offset: u64, data: &Parcel, slack_end: u64) -> bool {
        let is_near = !self.bytes.is_empty() && (self.end()..=self.slack_end).contains(&offset);
        let fits = || offset - self.start + data.len() as u64 <= MERGED_BYTES.into();
        let joins = is_near && data.len() < LARGEST_MERGED as usize && fits();
        if joins {
            self.append(offset, data, slack_end);
        }
        joins
    }

    /// Makes a write the first to wait, if another may join it. None may be waiting.
    pub fn begin(&mut self, offset: u64, data: &Parcel, slack_end: u64) -> bool {
        let gap = slack_end - offset - data.len() as u64;
        let begins = self.max_gap > 0 && data.len() < LARGEST_MERGED as usize && gap <= self.max_gap;
        if begins {
            self.start = offset;
            self.append(offset, data, slack_end);
        }
        begins
    }

    fn append(&mut self, offset: u64, data: &Parcel, slack_end: u64) {
        if !self.bytes.is_empty() {
            self.bytes.reserve_exact(MERGED_BYTES as usize - self.bytes.len());
        }
        self.bytes.resize((offset - self.start) as usize, 0);
        self.bytes.extend_from_slice(&data.bytes());
        self.slack_end = slack_end.min(self.end() + self.max_gap);
    }

    /// The one write that stands for all that wait.
    pub fn take(&mut self) -> Option<(u64, Parcel)> {
        (!self.bytes.is_empty()).then(|| (self.start, Payload::Bytes(std::mem::take(&mut self.bytes)).into()))
    }
}
