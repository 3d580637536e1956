//! Hashes for `sum`. A hash parses nothing, so it needs no sandbox, and here it is several times as fast.

use std::io::{self, IsTerminal, Write, stdout};
use std::sync::{Mutex, PoisonError};

use sha2::{Digest, Sha256};
use usbstack_files::host::{self, Frame};
use usbstack_runtime::wasmtime_wasi::WasiCtxBuilder;

use crate::progress::Bar;
use crate::tap::Tap;

const HEADER: usize = 5;
/// A line that is longer is printed in pieces.
const MAX_LINE: usize = 1 << 20;

/// Takes over the application's stdout.
pub fn attach(wasi: &mut WasiCtxBuilder, bar: Option<Bar>) {
    let (decoder, is_terminal) = (Mutex::new(Decoder::default()), stdout().is_terminal());
    let bar = bar.filter(|_| is_terminal);
    wasi.env(host::HASHING, "1").stdout(Tap::new(is_terminal, move |bytes| {
        decoder.lock().unwrap_or_else(PoisonError::into_inner).take(bytes, |text| match &bar {
            Some(bar) => bar.print_above(stdout(), text),
            None => stdout().write_all(text).and_then(|()| stdout().flush()),
        })
    }));
}

#[derive(Default)]
struct Decoder {
    /// Unknown before the first write. An application that does not know the variable prints plain text.
    is_framed: Option<bool>,
    header: Vec<u8>,
    /// The frame that is being received, and the bytes that it has yet to bring.
    frame: Option<(Frame, usize)>,
    hash: Sha256,
    line: Vec<u8>,
}

impl Decoder {
    fn take(&mut self, mut bytes: &[u8], mut print: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        if self.is_framed.is_none() && *self.is_framed.insert(bytes == host::HASHING_MARK) {
            return Ok(());
        }
        if self.is_framed == Some(false) {
            return print(bytes);
        }
        while let Some((frame, left)) = self.next_frame(&mut bytes)? {
            let (part, rest) = bytes.split_at(left.min(bytes.len()));
            if frame == Frame::Data {
                self.hash.update(part)
            } else {
                self.line.extend(part)
            }
            (bytes, self.frame) = (rest, (left > part.len()).then(|| (frame, left - part.len())));
            match (frame, self.frame) {
                (Frame::Begin, None) => self.hash.reset(),
                (Frame::BeforeHash, None) => self.line.extend(hex::encode(self.hash.finalize_reset()).bytes()),
                _ => {}
            }
            if (frame == Frame::Text && self.frame.is_none()) || self.line.len() > MAX_LINE {
                print(&std::mem::take(&mut self.line))?;
            }
        }
        Ok(())
    }

    /// `None` when it must wait for more bytes.
    fn next_frame(&mut self, bytes: &mut &[u8]) -> io::Result<Option<(Frame, usize)>> {
        if self.frame.is_some() {
            return Ok(self.frame.filter(|_| !bytes.is_empty()));
        }
        self.header.extend(bytes.split_off(..bytes.len().min(HEADER - self.header.len())).unwrap_or_default());
        let [kind, a, b, c, d] = self.header[..] else { return Ok(None) };
        self.header.clear();
        let mut frames = [Frame::Begin, Frame::Data, Frame::BeforeHash, Frame::Text].into_iter();
        let frame = frames.find(|frame| *frame as u8 == kind).ok_or(io::ErrorKind::InvalidData)?;
        Ok(Some((frame, u32::from_le_bytes([a, b, c, d]) as usize)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    fn printed<'a>(writes: impl IntoIterator<Item = &'a [u8]>) -> io::Result<String> {
        let (mut decoder, mut out) = (Decoder::default(), Vec::new());
        writes.into_iter().try_for_each(|bytes| decoder.take(bytes, |text| out.write_all(text)))?;
        Ok(String::from_utf8(out).unwrap())
    }

    #[test]
    fn frames_give_the_same_line_however_they_are_split_and_after_an_abandoned_file() {
        use Frame::*;
        let frames = [(Data, "lost"), (Begin, ""), (Data, "a"), (Data, "bc"), (BeforeHash, ""), (Text, "  f\n")];
        let encode =
            |(frame, text): (Frame, &str)| [&[frame as u8, text.len() as u8, 0, 0, 0], text.as_bytes()].concat();
        let stream = frames.map(encode).concat();
        for size in 1..=stream.len() {
            let writes = [host::HASHING_MARK].into_iter().chain(stream.chunks(size));
            assert_eq!(printed(writes).unwrap(), format!("{OF_ABC}  f\n"), "{size}");
        }
    }

    #[test]
    fn text_of_another_application_passes_and_an_unknown_frame_fails() {
        assert_eq!(printed([&b"one"[..], b"\x01two"]).unwrap(), "one\x01two");
        assert!(printed([host::HASHING_MARK, &[9, 0, 0, 0, 0]]).is_err());
    }
}
