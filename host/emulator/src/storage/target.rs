//! The SCSI commands of a disk (SPC-4, SBC-3), whichever transport carries them.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use super::fault::{Effect, Fault, Kind, Quirk};
use super::{Counts, Medium};

pub const DISK: u8 = 0;
pub const CD: u8 = 5;
const NO_UNIT: u8 = 0x7f;

const TEST_UNIT_READY: u8 = 0x00;
const REQUEST_SENSE: u8 = 0x03;
const INQUIRY: u8 = 0x12;
const MODE_SENSE_6: u8 = 0x1a;
const START_STOP_UNIT: u8 = 0x1b;
const PREVENT_ALLOW_REMOVAL: u8 = 0x1e;
const READ_CAPACITY_10: u8 = 0x25;
const READ_10: u8 = 0x28;
const WRITE_10: u8 = 0x2a;
const SYNCHRONIZE_CACHE_10: u8 = 0x35;
const MODE_SENSE_10: u8 = 0x5a;
const READ_16: u8 = 0x88;
const WRITE_16: u8 = 0x8a;
const SYNCHRONIZE_CACHE_16: u8 = 0x91;
const SERVICE_ACTION_IN: u8 = 0x9e;
const READ_CAPACITY_16: u8 = 0x10;
const REPORT_LUNS: u8 = 0xa0;

/// Bounds what one command makes the emulator allocate. READ(10) of 512-byte blocks stays below it.
const MAX_TRANSFER: u64 = 32 << 20;

/// How the system reports a bad sector under the image: ERROR_CRC and ERROR_IO_DEVICE, or EIO and Linux's ENODATA.
const DAMAGE_CODES: [i32; 2] = if cfg!(windows) { [23, 1117] } else { [5, 61] };

/// The key, the additional code and its qualifier.
#[derive(Clone, Copy, Default)]
pub struct Sense(u8, u8, u8);

impl Sense {
    const BECOMING_READY: Self = Self(0x02, 0x04, 0x01);
    const NEEDS_START: Self = Self(0x02, 0x04, 0x02);
    const NEEDS_OPERATOR: Self = Self(0x02, 0x04, 0x03);
    const NO_MEDIUM: Self = Self(0x02, 0x3a, 0);
    const WRITE_ERROR: Self = Self(0x03, 0x0c, 0);
    const READ_ERROR: Self = Self(0x03, 0x11, 0);
    const UNKNOWN_COMMAND: Self = Self(0x05, 0x20, 0);
    const OUT_OF_RANGE: Self = Self(0x05, 0x21, 0);
    const INVALID_FIELD: Self = Self(0x05, 0x24, 0);
    const NO_SUCH_UNIT: Self = Self(0x05, 0x25, 0);
    const MEDIUM_CHANGED: Self = Self(0x06, 0x28, 0);
    const WAS_RESET: Self = Self(0x06, 0x29, 0);
    const PROTECTED: Self = Self(0x07, 0x27, 0);
    const SPACE_ALLOCATION_FAILED: Self = Self(0x07, 0x27, 0x07);
    pub const ABORTED: Self = Self(0x0b, 0, 0);

    /// For a failure of the image file. Only the system's own I/O error is `damage`: a host would take anything
    /// reported that way for a bad sector, and work round it.
    fn of_image(error: &io::Error, damage: Self) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                Self::SPACE_ALLOCATION_FAILED
            }
            ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied => Self::PROTECTED,
            _ if error.raw_os_error().is_some_and(|code| DAMAGE_CODES.contains(&code)) => damage,
            _ => Self::NEEDS_OPERATOR,
        }
    }

    /// SPC-4, 4.5.3: the fixed format.
    pub fn bytes(self) -> [u8; 18] {
        [0x70, 0, self.0, 0, 0, 0, 0, 10, 0, 0, 0, 0, self.1, self.2, 0, 0, 0, 0]
    }
}

/// The data that a command moves.
pub enum Work {
    /// To the host. Empty for a command without data.
    Send(Vec<u8>),
    Receive {
        offset: u64,
        length: usize,
    },
}

pub struct Unit {
    kind: u8,
    pub medium: Option<Medium>,
    /// Why its last command failed.
    pub sense: Sense,
    was_reset: bool,
    started: bool,
}

impl Unit {
    pub fn new(kind: u8, medium: Option<Medium>) -> Self {
        Self { kind, medium, sense: Sense::default(), was_reset: true, started: false }
    }
}

pub struct Target {
    pub units: Vec<Unit>,
    pub block_size: u32,
    pub latency: Duration,
    pub faults: Vec<Fault>,
    pub counts: Counts,
    first_command: Option<Instant>,
}

impl Default for Target {
    fn default() -> Self {
        let (units, latency, faults, counts) = Default::default();
        Self { units, block_size: 512, latency, faults, counts, first_command: None }
    }
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// A reply, cut to the allocation length that the command gave.
fn reply(parts: &[&[u8]], allocation: &[u8]) -> Work {
    Work::Send(parts.concat().into_iter().take(big_endian(allocation) as usize).collect())
}

fn refuse_if(condition: bool, sense: Sense) -> Result<(), Sense> {
    if condition { Err(sense) } else { Ok(()) }
}

impl Target {
    /// Those that apply to the latest command.
    pub fn active_faults(&self) -> impl Iterator<Item = &Fault> {
        self.faults.iter().filter(|fault| fault.commands.contains(&self.counts.commands))
    }

    pub fn has(&self, effect: impl Into<Effect>) -> bool {
        self.has_where(effect, |_| true)
    }

    fn has_where(&self, effect: impl Into<Effect>, applies: impl Fn(u64) -> bool) -> bool {
        let effect = effect.into();
        self.active_faults().any(|fault| fault.effect == effect && applies(fault.number))
    }

    pub fn reset(&mut self) {
        // Plugging it in is not the host's doing.
        let by_host = u64::from(self.first_command.is_some());
        self.counts.resets += by_host;
        self.counts.port_resets += by_host;
        self.units.iter_mut().for_each(|unit| unit.was_reset = true);
    }

    pub fn execute(&mut self, number: usize, cdb: &[u8; 16], now: Instant) -> Result<Work, Sense> {
        let running = now - *self.first_command.get_or_insert(now);
        let unit = self.units.get_mut(number);
        // SAM-5, 5.14: these three work whatever state the unit is in.
        match cdb[0] {
            INQUIRY => {
                refuse_if(cdb[1] != 0 || cdb[2] != 0, Sense::INVALID_FIELD)?;
                let header = [unit.map_or(NO_UNIT, |unit| unit.kind), 0x80, 6, 2, 31, 0, 0, 2];
                return Ok(reply(&[&header, b"usbstack", b"Emulated stick  ", b"1.0 "], &cdb[3..5]));
            }
            REQUEST_SENSE => {
                let sense = unit.map_or(Sense::NO_SUCH_UNIT, |unit| std::mem::take(&mut unit.sense));
                return Ok(reply(&[&sense.bytes()], &cdb[4..5]));
            }
            REPORT_LUNS => {
                let list: Vec<_> = (0..self.units.len()).flat_map(|unit| [0, unit as u8, 0, 0, 0, 0, 0, 0]).collect();
                return Ok(reply(&[&(list.len() as u32).to_be_bytes(), &[0; 4], &list], &cdb[6..10]));
            }
            _ => {}
        }
        let unit = unit.ok_or(Sense::NO_SUCH_UNIT)?;
        refuse_if(std::mem::take(&mut unit.was_reset), Sense::WAS_RESET)?;
        unit.started |= cdb[0] == START_STOP_UNIT && cdb[4] & 1 != 0;
        let (started, medium) = (unit.started, unit.medium.as_ref().ok_or(Sense::NO_MEDIUM)?);
        let protected = if medium.writable { 0 } else { 0x80 };
        let blocks = medium.size.checked_div(self.block_size.into()).unwrap_or(0);
        let last = blocks.checked_sub(1).ok_or(Sense::NO_MEDIUM)?;
        refuse_if(self.has(Kind::UnitAttention), Sense::WAS_RESET)?;
        refuse_if(self.has(Kind::MediumChange), Sense::MEDIUM_CHANGED)?;
        refuse_if(self.has(Kind::Stopped) && !started, Sense::NEEDS_START)?;
        let starting = self.has_where(Kind::SlowStart, |ms| running < Duration::from_millis(ms));
        refuse_if(starting || self.has(Kind::NotReady), Sense::BECOMING_READY)?;
        let block_size = self.block_size.to_be_bytes();
        match cdb[0] {
            TEST_UNIT_READY | START_STOP_UNIT | PREVENT_ALLOW_REMOVAL => Ok(Work::Send(Vec::new())),
            MODE_SENSE_6 => Ok(reply(&[&[3, 0, protected, 0]], &cdb[4..5])),
            MODE_SENSE_10 => Ok(reply(&[&[0, 6, 0, protected, 0, 0, 0, 0]], &cdb[7..9])),
            READ_CAPACITY_10 => {
                Ok(Work::Send([last.try_into().unwrap_or(u32::MAX).to_be_bytes(), block_size].concat()))
            }
            SERVICE_ACTION_IN if cdb[1] == READ_CAPACITY_16 => {
                Ok(reply(&[&last.to_be_bytes(), &block_size, &[0; 20]], &cdb[10..14]))
            }
            READ_10 | WRITE_10 => self.access(number, cdb[0] == WRITE_10, &cdb[2..6], &cdb[7..9], blocks),
            READ_16 | WRITE_16 => self.access(number, cdb[0] == WRITE_16, &cdb[2..10], &cdb[10..14], blocks),
            SYNCHRONIZE_CACHE_10 | SYNCHRONIZE_CACHE_16 => {
                self.counts.flushes += 1;
                refuse_if(self.has(Kind::NoFlush), Sense::UNKNOWN_COMMAND)?;
                refuse_if(self.has(Kind::BadFlush), Sense::WRITE_ERROR)?;
                Ok(Work::Send(Vec::new()))
            }
            _ => Err(Sense::UNKNOWN_COMMAND),
        }
    }

    fn access(&mut self, unit: usize, write: bool, first: &[u8], count: &[u8], blocks: u64) -> Result<Work, Sense> {
        let (first, count) = (big_endian(first), big_endian(count));
        let length = count * u64::from(self.block_size);
        let Counts { reads, writes, bytes_read, bytes_written, largest, .. } = &mut self.counts;
        let (commands, bytes) = if write { (writes, bytes_written) } else { (reads, bytes_read) };
        *commands += 1;
        *bytes = bytes.saturating_add(length);
        *largest = length.max(*largest);
        refuse_if(first > blocks || count > blocks - first, Sense::OUT_OF_RANGE)?;
        refuse_if(length > MAX_TRANSFER || self.has_where(Kind::MaxBlocks, |most| count > most), Sense::INVALID_FIELD)?;
        let megabyte = (1 << 20) / u64::from(self.block_size);
        let damaged = self.has_where(Kind::BadSector, |block| (first..first + count).contains(&block))
            || self
                .has_where(Quirk::BadMegabyte, |block| block < first + count && first < block.saturating_add(megabyte))
            || count > 1 && first + count == blocks && self.has(Quirk::LastSectorBug);
        refuse_if(damaged, if write { Sense::WRITE_ERROR } else { Sense::READ_ERROR })?;
        refuse_if(write && self.has(Quirk::NoSpace), Sense::SPACE_ALLOCATION_FAILED)?;
        let (offset, length) = (first * u64::from(self.block_size), length as usize);
        if write {
            return refuse_if(!self.medium(unit)?.writable, Sense::PROTECTED)
                .map(|()| Work::Receive { offset, length });
        }
        let mut bytes = self.load(unit, offset, length)?;
        for block in self.numbers_of(Quirk::FlipBit).filter(|block| (first..first + count).contains(block)) {
            bytes[(block - first) as usize * self.block_size as usize] ^= 1;
        }
        Ok(Work::Send(bytes))
    }

    fn numbers_of(&self, quirk: Quirk) -> impl Iterator<Item = u64> {
        self.active_faults().filter(move |fault| fault.effect == quirk.into()).map(|fault| fault.number)
    }

    /// Where the start of a range really lies, and how much of it lies there.
    fn place(&self, offset: u64, length: usize) -> (u64, usize) {
        let real = self.numbers_of(Quirk::RealBlocks).next().unwrap_or(u64::MAX);
        let real = real.max(1).saturating_mul(self.block_size.into());
        (offset % real, (real - offset % real).min(length as u64) as usize)
    }

    fn load(&mut self, unit: usize, offset: u64, length: usize) -> Result<Vec<u8>, Sense> {
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let ((start, length), medium) =
                (self.place(offset + bytes.len() as u64, length - bytes.len()), self.medium(unit)?);
            let part = medium.read(start, length).inspect_err(|error| medium.report(error));
            let part = part.map_err(|error| Sense::of_image(&error, Sense::READ_ERROR))?;
            if bytes.is_empty() { bytes = part } else { bytes.extend(part) }
        }
        Ok(bytes)
    }

    pub fn store(&mut self, unit: usize, mut offset: u64, mut bytes: &[u8]) -> Result<(), Sense> {
        while !bytes.is_empty() && !self.has(Quirk::LoseWrites) {
            let ((start, length), medium) = (self.place(offset, bytes.len()), self.medium(unit)?);
            let written = medium.write(start, &bytes[..length]).inspect_err(|error| medium.report(error));
            written.map_err(|error| Sense::of_image(&error, Sense::WRITE_ERROR))?;
            (offset, bytes) = (offset + length as u64, &bytes[length..]);
        }
        Ok(())
    }

    fn medium(&mut self, unit: usize) -> Result<&mut Medium, Sense> {
        self.units[unit].medium.as_mut().ok_or(Sense::NO_MEDIUM)
    }
}
