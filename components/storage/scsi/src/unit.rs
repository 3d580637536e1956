//! Finds a drive's logical units and starts them.

use std::cell::Cell;

use usbstack_storage::{BLOCK_SIZES, ErrorKind, Result};

use crate::link::{Link, is_final};
use crate::reply::{Capacity10, Capacity16, Inquiry, ModeHeader, padded, reported_units};
use crate::{Command, Transport};

/// A logical unit that is a disk, with one medium in it.
pub struct Unit {
    pub number: u8,
    pub medium: u32,
    pub description: String,
    pub size: u64,
    pub block_size: u32,
    pub writable: bool,
    pub is_cd: bool,
    /// It was written to since the last flush.
    pub dirty: Cell<bool>,
    /// It refused SYNCHRONIZE CACHE, so it has no cache.
    pub cacheless: Cell<bool>,
}

impl<T: Transport> Link<T> {
    pub fn unit_numbers(&mut self) -> Result<Vec<u8>> {
        match self.transport.last_unit()? {
            Some(last) => Ok((0..=last).collect()),
            None => Ok(reported_units(&self.optional(&Command::report_luns())?)),
        }
    }

    /// A CD drive is started only if it `is_named`: on a stick it holds the maker's software, and not the user's files.
    pub fn start_unit(&mut self, number: u8, is_named: bool) -> Result<Unit> {
        let inquiry: Inquiry = padded(&self.run(&Command::inquiry(number), &[])?);
        let is_cd = inquiry.is_cd();
        if let Some(kind) = inquiry.other_kind().or((is_cd && !is_named).then_some("a CD drive")) {
            return Err(ErrorKind::NoDisk.because(format!("it is {kind}, not a disk")));
        }
        self.run(&Command::test_unit_ready(number), &[])?;
        let (size, block_size) = self.capacity(number)?;
        let writable = !is_cd && !padded::<ModeHeader>(&self.optional(&Command::mode_sense(number))?).write_protected();
        let (medium, description) = (self.medium(number), inquiry.description());
        Ok(Unit {
            number,
            medium,
            description,
            size,
            block_size,
            writable,
            is_cd,
            dirty: false.into(),
            cacheless: false.into(),
        })
    }

    /// The size and the block size, in bytes.
    fn capacity(&mut self, unit: u8) -> Result<(u64, u32)> {
        let narrow: Capacity10 = padded(&self.run(&Command::read_capacity_10(unit), &[])?);
        // SBC-3, 5.15.2: all ones mean that the address does not fit.
        let (last_block, block_size) = if narrow.last_block == u32::MAX {
            let wide: Capacity16 = padded(&self.run(&Command::read_capacity_16(unit), &[])?);
            (wide.last_block.get(), wide.block_size.get())
        } else {
            (narrow.last_block.get().into(), narrow.block_size.get())
        };
        if !BLOCK_SIZES.contains(&block_size) {
            let message = format!("its blocks are {block_size} bytes; only 512, 1024, 2048 and 4096 are supported");
            return Err(ErrorKind::Unsupported.because(message));
        }
        let size = last_block.checked_add(1).and_then(|blocks| blocks.checked_mul(block_size.into()));
        Ok((size.ok_or_else(|| ErrorKind::Protocol.because("it reports an impossible size"))?, block_size))
    }

    /// Runs a command that many devices get wrong. If it fails, the reply is empty.
    fn optional(&mut self, command: &Command) -> Result<Vec<u8>> {
        self.run(command, &[]).or_else(|error| if is_final(&error) { Err(error) } else { Ok(Vec::new()) })
    }
}
