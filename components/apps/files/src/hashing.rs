//! SHA-256, by the host if it offers that, and the lines that show it.

use std::io::{self, Write};

use sha2::{Digest, Sha256};
use usbstack_app::Output;

use crate::frames::Frames;
use crate::host::Frame;

const HEX_DIGITS: usize = 64;

pub enum Hashing {
    ByHost(Frames),
    Own(Sha256, Output),
}

impl Hashing {
    pub fn new() -> Self {
        Frames::new().map_or_else(|| Self::Own(Sha256::new(), Output::stdout()), Self::ByHost)
    }

    pub fn begin(&mut self) -> io::Result<()> {
        match self {
            Self::Own(hash, _) => hash.reset(),
            Self::ByHost(frames) => frames.send(Frame::Begin, &[])?,
        }
        Ok(())
    }

    pub fn update(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Own(hash, _) => hash.update(bytes),
            Self::ByHost(frames) => frames.send(Frame::Data, bytes)?,
        }
        Ok(())
    }

    /// Prints what `line` makes of the hash in hex.
    pub fn print(&mut self, line: impl Fn(&str) -> String) -> io::Result<()> {
        let frames = match self {
            Self::Own(hash, out) => return out.write_all(line(&hex::encode(hash.finalize_reset())).as_bytes()),
            Self::ByHost(frames) => frames,
        };
        // A path can hold any text, so only a difference shows where the hash goes.
        let [line, other] = ["0", "1"].map(|digit| line(&digit.repeat(HEX_DIGITS)).into_bytes());
        let (before, rest) = line.split_at(line.iter().zip(other).take_while(|(one, other)| *one == other).count());
        frames.send(Frame::BeforeHash, before)?;
        frames.send(Frame::Text, &rest[HEX_DIGITS..])
    }
}
