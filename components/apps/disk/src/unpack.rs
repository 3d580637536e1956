//! An image as it was downloaded: plain, or packed with gzip, xz or zstd. Its first bytes say which.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;
use lzma_rust2::XzReader;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

const GZIP: &[u8] = b"\x1f\x8b\x08";
const XZ: &[u8] = b"\xfd7zXZ\0";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
/// The last three bytes of the magic number of a frame that zstd passes over, as pzstd writes first.
const ZSTD_SKIPPABLE: &[u8] = b"\x2a\x4d\x18";
/// Twice what `xz -9` needs, and what `zstd --long` does.
const MAX_WINDOW: u32 = 128 << 20;
const BUFFER: usize = 256 << 10;

/// What a user may take for an image, by its bytes at an offset.
const NO_IMAGES: [(usize, &[u8], &str); 15] = [
    (0, GZIP, "packed twice"),
    (0, XZ, "packed twice"),
    (0, ZSTD, "packed twice"),
    (0, b"PK\x03\x04", "a zip archive"),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7z archive"),
    (0, b"Rar!\x1a\x07", "a RAR archive"),
    (257, b"ustar", "a tar archive"),
    (4, b"1AY&SY", "packed with bzip2"),
    (0, b"\x04\x22\x4d\x18", "packed with LZ4"),
    (0, b"QFI\xfb", "a qcow2 virtual disk"),
    (0, b"KDMV", "a VMDK virtual disk"),
    (0, b"vhdxfile", "a VHDX virtual disk"),
    (0, b"conectix", "a VHD virtual disk"),
    (64, b"\x7f\x10\xda\xbe", "a VDI virtual disk"),
    (0, b"\x3a\xff\x26\xed", "an Android sparse image"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packer {
    Gzip,
    Xz,
    Zstd,
}

impl Packer {
    pub const MAGIC_BYTES: u64 = XZ.len() as u64;

    /// By a file's first bytes.
    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            _ if start.starts_with(GZIP) => Some(Self::Gzip),
            _ if start.starts_with(XZ) => Some(Self::Xz),
            _ if start.starts_with(ZSTD) => Some(Self::Zstd),
            [0x50..=0x5f, rest @ ..] if rest.starts_with(ZSTD_SKIPPABLE) => Some(Self::Zstd),
            _ => None,
        }
    }
}

pub struct Unpacked {
    pub bytes: Box<dyn Read>,
    pub packer: Option<Packer>,
    /// What the file says that it holds. It may hold more: gzip counts modulo 4 GiB, and each format may have several parts.
    pub least_size: u64,
}

/// What the unpacked bytes that start like this are, if they are no disk image.
pub fn other_than_an_image(start: &[u8]) -> Option<&'static str> {
    let has = |offset: usize, magic| start.get(offset..).is_some_and(|rest| rest.starts_with(magic));
    NO_IMAGES.iter().find(|(offset, magic, _)| has(*offset, *magic)).map(|(.., what)| *what)
}

/// `size` and `tail` are the input's size and last bytes, as far as they are known.
pub fn unpack(mut input: impl Read + 'static, size: Option<u64>, tail: &[u8]) -> io::Result<Unpacked> {
    let mut magic = Vec::new();
    input.by_ref().take(Packer::MAGIC_BYTES).read_to_end(&mut magic)?;
    let packer = Packer::of(&magic);
    let input = BufReader::with_capacity(BUFFER, io::Cursor::new(magic).chain(input));
    let (bytes, least_size): (Box<dyn Read>, _) = match packer {
        Some(Packer::Gzip) => (
            Box::new(Gzip(Some(GzDecoder::new(input)))),
            tail.last_chunk().map_or(0, |size| u32::from_le_bytes(*size).into()),
        ),
        Some(Packer::Xz) => (Box::new(XzReader::new_mem_limit(input, true, MAX_WINDOW / 1024 + 1024)), xz_size(tail)?),
        Some(Packer::Zstd) => {
            let mut zstd = Zstd { input, frame: FrameDecoder::new(), has_ended: false };
            zstd.frame.set_max_window_size(MAX_WINDOW.into());
            zstd.next_frame()?;
            let size = zstd.frame.content_size();
            (Box::new(zstd), size)
        }
        None => return Ok(Unpacked { bytes: Box::new(input), packer, least_size: size.unwrap_or(0) }),
    };
    Ok(Unpacked { bytes, packer, least_size })
}

/// The sum of the sizes in the last stream's index (the .xz format 1.2, sections 2.1.2 and 4), or 0 if `tail` lacks that.
fn xz_size(tail: &[u8]) -> io::Result<u64> {
    let Some(last) = tail.iter().rposition(|byte| *byte != 0) else { return Ok(0) };
    let Some((before, &[_, _, _, _, a, b, c, d, _, _, b'Y', b'Z'])) = tail[..=last].split_last_chunk() else {
        return Err(io::ErrorKind::UnexpectedEof.into());
    };
    let index_size = (u64::from(u32::from_le_bytes([a, b, c, d])) + 1) * 4;
    let Some(start) = (before.len() as u64).checked_sub(index_size) else { return Ok(0) };
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |number: u64, byte| number << 7 | u64::from(byte & 0x7f));
    let mut numbers = before[start as usize + 1..].split_inclusive(|byte| *byte < 0x80).map(number);
    let records = numbers.next().unwrap_or(0).try_into().unwrap_or(usize::MAX);
    Ok(numbers.skip(1).step_by(2).take(records).fold(0, u64::saturating_add))
}

/// Every member of a file. Unlike the crate's own reader of those, it passes over zeros after one, as gzip does.
struct Gzip<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let length = member.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let mut rest = self.0.take().expect("it was just read").into_inner();
            while let zeros @ 1.. = rest.fill_buf()?.iter().take_while(|byte| **byte == 0).count() {
                rest.consume(zeros);
            }
            self.0 = (!rest.fill_buf()?.is_empty()).then(|| GzDecoder::new(rest));
        }
        Ok(0)
    }
}

/// Every frame of a file. The crate's own reader stops after one, and leaves its checksum unchecked.
struct Zstd<R> {
    input: R,
    frame: FrameDecoder,
    has_ended: bool,
}

fn zstd_fault(error: FrameDecoderError, input: &mut impl BufRead) -> io::Error {
    let is_at_end = input.fill_buf().is_ok_and(<[u8]>::is_empty);
    if is_at_end { io::ErrorKind::UnexpectedEof.into() } else { io::Error::other(error) }
}

impl<R: BufRead> Zstd<R> {
    fn next_frame(&mut self) -> io::Result<()> {
        while !self.input.fill_buf()?.is_empty() {
            match self.frame.reset(&mut self.input) {
                Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame { length, .. })) => {
                    if io::copy(&mut self.input.by_ref().take(length.into()), &mut io::sink())? < length.into() {
                        return Err(io::ErrorKind::UnexpectedEof.into());
                    }
                }
                started => return started.map_err(|error| zstd_fault(error, &mut self.input)),
            }
        }
        self.has_ended = true;
        Ok(())
    }
}

impl<R: BufRead> Read for Zstd<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.has_ended && self.frame.can_collect() == 0 {
            let Self { frame, input, .. } = self;
            if !frame.is_finished() {
                frame
                    .decode_blocks(&mut *input, BlockDecodingStrategy::UptoBlocks(1))
                    .map_err(|error| zstd_fault(error, input))?;
            } else if frame
                .get_checksum_from_data()
                .is_some_and(|stored| Some(stored) != frame.get_calculated_checksum())
            {
                return Err(io::Error::other("it fails its checksum"));
            } else {
                self.next_frame()?;
            }
        }
        if self.has_ended { Ok(0) } else { self.frame.read(buffer) }
    }
}
