//! Reads the [`Frame`]s on an application's stdout. Hashing and keeping bytes parse nothing, so they need no sandbox,
//! and here they are several times as fast.

mod files;
mod hasher;
mod image;
mod manifest;
mod sparse;

use std::io::{self, IsTerminal, Write, stdout};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use usbstack_files::host::{self, Frame};
use usbstack_runtime::wasmtime_wasi::WasiCtxBuilder;

pub use self::files::FilesListener;
pub use self::image::{ImageFile, ImageStream};
pub use self::manifest::Manifest;
use crate::tap::Tap;

const HEADER: usize = 5;
/// Of a frame that is taken whole. The largest is a map with all the areas that one may have.
const MAX_MESSAGE: usize = 32 << 20;

pub trait Listener: Send + 'static {
    /// [`Frame::Data`] and [`Frame::ToPeer`] come in parts, and any other frame whole.
    fn take(&mut self, frame: Frame, bytes: &[u8]) -> Result<()>;

    /// The output of an application that knows no frames.
    fn take_plain(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(stdout().write_all(bytes).and_then(|()| stdout().flush())?)
    }
}

/// A listener on a sandbox's stdout.
pub struct Attached<L>(Arc<Mutex<Option<Decoder<L>>>>);

/// Takes over the application's stdout. If the listener fails, that is closed.
pub fn attach<L: Listener>(wasi: &mut WasiCtxBuilder, listener: L) -> Attached<L> {
    let shared = Arc::new(Mutex::new(Some(Decoder::new(listener))));
    let attached = Attached(shared.clone());
    wasi.env(host::FRAMES, "1").stdout(Tap::new(stdout().is_terminal(), move |bytes| {
        if let Some(decoder) = shared.lock().unwrap_or_else(PoisonError::into_inner).as_mut()
            && decoder.failure.is_none()
        {
            decoder.failure = decoder.take(bytes).err();
            if decoder.failure.is_none() {
                return Ok(());
            }
        }
        Err(io::ErrorKind::BrokenPipe.into())
    }));
    attached
}

impl<L> Attached<L> {
    /// The listener, and why it closed the stream if it did.
    pub fn detach(self) -> (L, Result<()>) {
        let decoder = self.0.lock().unwrap_or_else(PoisonError::into_inner).take().expect("only this takes it");
        (decoder.listener, decoder.failure.map_or(Ok(()), Err))
    }
}

struct Decoder<L> {
    listener: L,
    failure: Option<anyhow::Error>,
    /// Unknown before the first write.
    is_framed: Option<bool>,
    header: Vec<u8>,
    /// The frame that is being received, and the bytes that it has yet to bring.
    frame: Option<(Frame, usize)>,
    message: Vec<u8>,
}

impl<L: Listener> Decoder<L> {
    fn new(listener: L) -> Self {
        Self { listener, failure: None, is_framed: None, header: Vec::new(), frame: None, message: Vec::new() }
    }

    fn take(&mut self, mut bytes: &[u8]) -> Result<()> {
        if self.is_framed.is_none() && *self.is_framed.insert(bytes == host::FRAMES_MARK) {
            return Ok(());
        }
        if self.is_framed == Some(false) {
            return self.listener.take_plain(bytes);
        }
        while let Some((frame, left)) = self.next_frame(&mut bytes)? {
            let (part, rest) = bytes.split_at(left.min(bytes.len()));
            (bytes, self.frame) = (rest, (left > part.len()).then(|| (frame, left - part.len())));
            if matches!(frame, Frame::Data | Frame::ToPeer) {
                self.listener.take(frame, part)?;
                continue;
            }
            ensure!(left <= MAX_MESSAGE, "the application sent a message of more than {MAX_MESSAGE} bytes");
            self.message.extend(part);
            if self.frame.is_none() {
                self.listener.take(frame, &std::mem::take(&mut self.message))?;
            }
        }
        Ok(())
    }

    /// `None` when it must wait for more bytes.
    fn next_frame(&mut self, bytes: &mut &[u8]) -> Result<Option<(Frame, usize)>> {
        if self.frame.is_some() {
            return Ok(self.frame.filter(|_| !bytes.is_empty()));
        }
        self.header.extend(bytes.split_off(..bytes.len().min(HEADER - self.header.len())).unwrap_or_default());
        let [kind, a, b, c, d] = self.header[..] else { return Ok(None) };
        self.header.clear();
        Ok(Some((
            Frame::from_byte(kind).ok_or_else(unexpected).context("cannot read its output")?,
            u32::from_le_bytes([a, b, c, d]) as usize,
        )))
    }
}

fn unexpected() -> anyhow::Error {
    anyhow::anyhow!("the application sent what this command does not take")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Data as it comes, and any other frame in brackets.
    impl Listener for String {
        fn take(&mut self, frame: Frame, bytes: &[u8]) -> Result<()> {
            let text = str::from_utf8(bytes)?;
            *self += &if frame == Frame::Data { text.into() } else { format!("[{text}]") };
            Ok(())
        }

        fn take_plain(&mut self, bytes: &[u8]) -> Result<()> {
            self.take(Frame::Data, bytes)
        }
    }

    fn heard<'a>(writes: impl IntoIterator<Item = &'a [u8]>) -> Result<String> {
        let mut decoder = Decoder::new(String::new());
        writes.into_iter().try_for_each(|bytes| decoder.take(bytes)).map(|()| decoder.listener)
    }

    #[test]
    fn frames_are_the_same_however_they_are_split() {
        use Frame::*;
        let frames = [(Data, "one"), (Begin, ""), (Data, "a"), (Data, "bc"), (BeforeHash, ""), (Text, "line")];
        let encode =
            |(frame, text): (Frame, &str)| [&[frame as u8, text.len() as u8, 0, 0, 0], text.as_bytes()].concat();
        let stream = frames.map(encode).concat();
        for size in 1..=stream.len() {
            let writes = [host::FRAMES_MARK].into_iter().chain(stream.chunks(size));
            assert_eq!(heard(writes).unwrap(), "one[]abc[][line]", "{size}");
        }
    }

    #[test]
    fn text_of_another_application_passes_and_an_unknown_or_huge_frame_fails() {
        assert_eq!(heard([&b"one"[..], b"\x01two"]).unwrap(), "one\x01two");
        assert!(heard([host::FRAMES_MARK, &[99, 0, 0, 0, 0]]).is_err());
        assert!(heard([host::FRAMES_MARK, &[Frame::Text as u8, 0, 0, 0, 0xff]]).is_err());
    }
}
