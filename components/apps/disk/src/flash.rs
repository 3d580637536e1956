//! `flash` and `wipe`: writing a disk from its start, and reading that back.

use std::cell::Cell;
use std::io::{self, Read};
use std::rc::Rc;

use bytesize::ByteSize;
use usbstack_app::{Input, complain, variable};
use usbstack_files::args::DiskArgs;
use usbstack_files::shared::{CHUNK, LOSES_WRITES, Progress, Report, Stopwatch};
use usbstack_fs_common::place;
use usbstack_storage::{Block, Disk, DiskInfo, Error, ErrorKind, Payload, Result};

use crate::INPUT_TAIL;
use crate::digests::Digests;
use crate::rescue::read;
use crate::unpack::{Packer, Unpacked, other_than_an_image, unpack};

const GPT_SIGNATURE: &[u8] = b"EFI PART";
const NOTHING_WRITTEN: &str = "nothing was written";

/// The disk that is to be erased.
pub struct Target<'a, B> {
    pub block: &'a B,
    pub info: DiskInfo,
    pub flags: &'a DiskArgs,
    pub report: &'a Report,
}

/// Counts what is read, since progress goes by the packed bytes.
struct Counted<R>(R, Rc<Cell<u64>>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|length| self.1.update(|count| count + *length as u64))
    }
}

fn unreadable(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => ErrorKind::Damaged.because("the image is cut short"),
        _ => ErrorKind::Damaged.because(format!("cannot read the image: {error}")),
    }
}

fn and(error: Error, outcome: &str) -> Error {
    error.kind.because(format!("{error}; {outcome}"))
}

fn sized(bytes: u64) -> String {
    format!("{bytes} bytes ({})", ByteSize(bytes))
}

impl<B: Block> Target<'_, B> {
    pub fn flash(&self, input_size: Option<u64>) -> Result<()> {
        let (tail, taken) = (variable(INPUT_TAIL).and_then(|text| hex::decode(text).ok()), Rc::new(Cell::new(0)));
        let image = unpack(Counted(Input::stdin(), taken.clone()), input_size, &tail.unwrap_or_default());
        let Unpacked { mut bytes, packer, least_size } =
            image.map_err(|error| and(unreadable(error), NOTHING_WRITTEN))?;
        if least_size > self.info.size {
            if packer == Some(Packer::Gzip) {
                // The last bytes of a file that is cut short say anything at all.
                let checked = io::copy(&mut bytes.take(self.info.size + 1), &mut io::sink());
                checked.map_err(|error| and(unreadable(error), NOTHING_WRITTEN))?;
            }
            let claim =
                format!("it {} {}", if packer.is_some() { "unpacks to at least" } else { "has" }, sized(least_size));
            return Err(and(self.too_large(&claim), NOTHING_WRITTEN));
        }
        let first = self.next_piece(&mut bytes, Vec::new()).map_err(|error| and(error, NOTHING_WRITTEN))?;
        if let Some(what) = other_than_an_image(&first) {
            let cause = format!("the file is {what}, and a stick needs the raw image inside; {NOTHING_WRITTEN}");
            return Err(ErrorKind::Unsupported.because(cause));
        }
        if first.is_empty() {
            return Err(ErrorKind::InvalidArgument.because(format!("the image is empty; {NOTHING_WRITTEN}")));
        }
        self.write_and_compare(first, &mut bytes, "", &|| (taken.get(), input_size.unwrap_or(0)))
    }

    pub fn wipe(&self) -> Result<()> {
        let taken = Rc::new(Cell::new(0));
        let mut zeros = Counted(io::repeat(0).take(self.info.size), taken.clone());
        let first = self.next_piece(&mut zeros, Vec::new())?;
        self.write_and_compare(first, &mut zeros, " of zeros", &|| (taken.get(), self.info.size))
    }

    fn too_large(&self, why: &str) -> Error {
        let (disk, size) = (place(self.info.id), sized(self.info.size));
        ErrorKind::TooLarge.because(format!("the image does not fit: {why}, and {disk} of the stick has {size}"))
    }

    /// Up to one chunk, filled up with zeros to whole blocks. It is empty at the end. `buffer` gives it its memory.
    fn next_piece(&self, image: &mut dyn Read, mut buffer: Vec<u8>) -> Result<Vec<u8>> {
        let mut filled = 0;
        buffer.resize(CHUNK as usize, 0);
        while filled < buffer.len()
            && let length @ 1.. = image.read(&mut buffer[filled..]).map_err(unreadable)?
        {
            filled += length;
        }
        buffer.truncate(filled);
        buffer.resize(filled.next_multiple_of(self.info.block_size as usize), 0);
        Ok(buffer)
    }

    /// `share` gives how much of the input has been taken, and its size.
    fn write_and_compare(
        &self,
        first: Vec<u8>,
        rest: &mut dyn Read,
        of: &str,
        share: &dyn Fn() -> (u64, u64),
    ) -> Result<()> {
        if first.len() as u64 > self.info.size {
            return Err(and(self.too_large("it is longer"), NOTHING_WRITTEN));
        }
        let (mut progress, clock) = (Progress::new(false), Stopwatch::start());
        let mut disk = self.block.open(self.info.id, self.flags.options(true))?;
        let written = self.write(&mut disk, first, rest, || {
            let (done, total) = share();
            progress.show_stage("writing", done, total);
        });
        let (size, digests) = written.map_err(|error| {
            _ = disk.flush();
            and(error, "the stick is only partly written")
        })?;
        // Opening it anew empties any cache layer.
        drop(disk);
        let writing = clock.elapsed().as_secs_f64();
        let read_back =
            self.read_back(size, &mut progress).map_err(|error| error.context("cannot read the stick back"))?;
        if let Some((first, amount)) = digests.difference(&read_back) {
            let (amount, size) = (ByteSize(amount.min(size)), ByteSize(size));
            self.report.problem(ErrorKind::Device.because(format!(
                "the stick gives back other bytes than it took, in {amount} of the {size}, starting after byte {first}; \
                {LOSES_WRITES}"
            )));
            return Ok(());
        }
        let comparing = clock.elapsed().as_secs_f64() - writing;
        complain(format_args!(
            "wrote {}{of} in {writing:.2} s, and read the same back in {comparing:.2} s",
            ByteSize(size)
        ));
        Ok(())
    }

    /// The first piece is blank until all else is written, so that half an image does not pass for a whole one.
    fn write(
        &self,
        disk: &mut B::Disk,
        first: Vec<u8>,
        rest: &mut dyn Read,
        mut tell: impl FnMut(),
    ) -> Result<(u64, Digests)> {
        let (mut offset, mut digests) = (first.len() as u64, Digests::for_disk_of(self.info.size));
        digests.update(&first);
        self.drop_backup_gpt(disk)?;
        disk.write(0, &Payload::Zeros(first.len() as u32))?;
        let mut piece = self.next_piece(rest, Vec::new())?;
        while !piece.is_empty() {
            if offset + piece.len() as u64 > self.info.size {
                return Err(self.too_large("it is longer"));
            }
            digests.update(&piece);
            let payload = Payload::Bytes(piece);
            disk.write(offset, &payload)?;
            offset += payload.len() as u64;
            tell();
            piece = self.next_piece(rest, if let Payload::Bytes(spare) = payload { spare } else { Vec::new() })?;
        }
        disk.flush()?;
        disk.write(0, &Payload::Bytes(first))?;
        disk.flush().map(|()| (offset, digests))
    }

    /// One that outlived a shorter image would make tools offer to restore the old partitions.
    fn drop_backup_gpt(&self, disk: &mut B::Disk) -> Result<()> {
        let last = self.info.size.saturating_sub(self.info.block_size.into());
        match read(disk, last..self.info.size, 0) {
            Ok(block) if block.starts_with(GPT_SIGNATURE) => disk.write(last, &Payload::Zeros(self.info.block_size)),
            Err(error) if error.kind != ErrorKind::Device => Err(error),
            _ => Ok(()),
        }
    }

    fn read_back(&self, size: u64, progress: &mut Progress) -> Result<Digests> {
        let mut disk = self.block.open(self.info.id, self.flags.options(false))?;
        let (mut offset, mut digests) = (0, Digests::for_disk_of(self.info.size));
        while offset < size {
            let data = read(&mut disk, offset..(offset + 1).next_multiple_of(CHUNK.into()).min(size), size)?;
            digests.update(&data);
            offset += data.len() as u64;
            progress.show_stage("comparing", offset, size);
        }
        Ok(digests)
    }
}
