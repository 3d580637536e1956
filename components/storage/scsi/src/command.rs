//! The commands that a disk needs (SPC-4, SBC-3).

use crate::reply::{Capacity10, Capacity16, Inquiry, MAX_UNITS};

const TEST_UNIT_READY: u8 = 0x00;
const REQUEST_SENSE: u8 = 0x03;
const INQUIRY: u8 = 0x12;
const MODE_SENSE_6: u8 = 0x1a;
const START_STOP_UNIT: u8 = 0x1b;
const READ_CAPACITY_10: u8 = 0x25;
const READ_10: u8 = 0x28;
const WRITE_10: u8 = 0x2a;
const SYNCHRONIZE_CACHE_10: u8 = 0x35;
const READ_16: u8 = 0x88;
const WRITE_16: u8 = 0x8a;
const READ_CAPACITY_16: [u8; 2] = [0x9e, 0x10];
const REPORT_LUNS: u8 = 0xa0;

/// SBC-3, 5.25: a bit of START STOP UNIT.
const START: u8 = 1;
/// SPC-4, 6.11: a page code of MODE SENSE.
const ALL_PAGES: u8 = 0x3f;

/// Enough for a hard disk to spin up.
const TIMEOUT_MS: u32 = 20_000;
/// A full-speed link on a busy bus still moves this much.
const SLOWEST_BYTES_PER_MS: u32 = 512;
const FLUSH_TIMEOUT_MS: u32 = 60_000;
/// For commands that need no medium to move, and that we can do without.
const BRIEF_TIMEOUT_MS: u32 = 2_000;

/// Which way a command's data goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// It has no data.
    None,
    /// From the device.
    In,
    /// To the device.
    Out,
}

/// A command, and what a transport must know to carry it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Command {
    /// The logical unit number.
    pub unit: u8,
    /// The command descriptor block, padded with zeros.
    pub cdb: [u8; 16],
    /// How many bytes of `cdb` are the command.
    pub cdb_length: u8,
    /// Which way its data goes.
    pub direction: Direction,
    /// Bytes of data.
    pub length: u32,
    /// For each of its transfers.
    pub timeout_ms: u32,
    /// A reply with fewer bytes is of no use.
    pub(crate) needed: u32,
    /// Which of the unit's media it is meant for, counted by changes. `None` is any.
    pub(crate) medium: Option<u32>,
}

/// Whole blocks of one medium.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub unit: u8,
    pub medium: u32,
    pub block_size: u32,
    /// The medium is too large for 10-byte commands.
    pub wide: bool,
    pub offset: u64,
    pub length: u32,
}

impl Span {
    pub fn end(&self) -> u64 {
        self.offset + u64::from(self.length)
    }

    /// Whether it holds the byte at `offset` of the same medium as `other`.
    pub fn holds(&self, other: &Self, offset: u64) -> bool {
        (self.unit, self.medium) == (other.unit, other.medium) && (self.offset..self.end()).contains(&offset)
    }

    pub fn read(&self) -> Command {
        Command { needed: self.block_size, ..self.access(READ_10, READ_16, Direction::In) }
    }

    pub fn write(&self) -> Command {
        self.access(WRITE_10, WRITE_16, Direction::Out)
    }

    fn access(&self, narrow: u8, wide: u8, direction: Direction) -> Command {
        let first = (self.offset / u64::from(self.block_size)).to_be_bytes();
        let count = (self.length / self.block_size).to_be_bytes();
        let command = if self.wide {
            Command::new(self.unit, &[&[wide, 0], &first, &count, &[0, 0]])
        } else {
            Command::new(self.unit, &[&[narrow, 0], &first[4..], &[0], &count[2..], &[0]])
        };
        let timeout_ms = TIMEOUT_MS + self.length / SLOWEST_BYTES_PER_MS;
        Command { direction, length: self.length, timeout_ms, medium: Some(self.medium), ..command }
    }
}

impl Command {
    fn new(unit: u8, fields: &[&[u8]]) -> Self {
        let (mut cdb, mut end) = ([0; 16], 0);
        for field in fields {
            cdb[end..][..field.len()].copy_from_slice(field);
            end += field.len();
        }
        let (direction, timeout_ms) = (Direction::None, TIMEOUT_MS);
        Self { unit, cdb, cdb_length: end as u8, direction, length: 0, timeout_ms, needed: 0, medium: None }
    }

    fn reading(self, length: usize, needed: usize) -> Self {
        Self { direction: Direction::In, length: length as u32, needed: needed as u32, ..self }
    }

    fn brief(self) -> Self {
        Self { timeout_ms: BRIEF_TIMEOUT_MS, ..self }
    }

    /// Every device has all of this command's reply, so one that reports a residue cannot count.
    pub fn has_fixed_length(&self) -> bool {
        matches!(self.cdb[0], INQUIRY | READ_CAPACITY_10)
    }

    /// Asks for exactly the 18 bytes that every device has, since a stall after fewer would lose them.
    pub fn request_sense(unit: u8) -> Self {
        Self::new(unit, &[&[REQUEST_SENSE, 0, 0, 0, 18, 0]]).reading(18, 0)
    }

    pub(crate) fn test_unit_ready(unit: u8) -> Self {
        Self::new(unit, &[&[TEST_UNIT_READY, 0, 0, 0, 0, 0]])
    }

    /// Finds out whether the device answers at all.
    pub(crate) fn ping(unit: u8, timeout_ms: u32) -> Self {
        Self { timeout_ms, ..Self::test_unit_ready(unit) }
    }

    pub(crate) fn start_unit(unit: u8) -> Self {
        Self::new(unit, &[&[START_STOP_UNIT, 0, 0, 0, START, 0]])
    }

    pub(crate) fn inquiry(unit: u8) -> Self {
        const LENGTH: usize = size_of::<Inquiry>();
        Self::new(unit, &[&[INQUIRY, 0, 0, 0, LENGTH as u8, 0]]).reading(LENGTH, 1)
    }

    /// All pages in 192 bytes: Windows asks this way, and some sticks hang on any other.
    pub(crate) fn mode_sense(unit: u8) -> Self {
        Self::new(unit, &[&[MODE_SENSE_6, 0, ALL_PAGES, 0, 192, 0]]).reading(192, 0).brief()
    }

    pub(crate) fn read_capacity_10(unit: u8) -> Self {
        Self::new(unit, &[&[READ_CAPACITY_10], &[0; 9]]).reading(size_of::<Capacity10>(), size_of::<Capacity10>())
    }

    pub(crate) fn read_capacity_16(unit: u8) -> Self {
        Self::new(unit, &[&READ_CAPACITY_16, &[0; 8], &32u32.to_be_bytes(), &[0, 0]])
            .reading(32, size_of::<Capacity16>())
    }

    pub(crate) fn report_luns() -> Self {
        const LENGTH: usize = 8 + 8 * MAX_UNITS;
        Self::new(0, &[&[REPORT_LUNS], &[0; 5], &(LENGTH as u32).to_be_bytes(), &[0, 0]]).reading(LENGTH, 8).brief()
    }

    pub(crate) fn synchronize_cache(unit: u8, medium: u32) -> Self {
        let command = Self::new(unit, &[&[SYNCHRONIZE_CACHE_10], &[0; 9]]);
        Self { timeout_ms: FLUSH_TIMEOUT_MS, medium: Some(medium), ..command }
    }
}
