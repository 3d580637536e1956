//! SHA-256, by the host if it offers that, and the lines that show it.

use std::io::{self, Write};

use sha2::{Digest, Sha256};
use usbstack_app::Output;

use crate::host::{self, Frame};

const HEX_DIGITS: usize = 64;

pub struct Hashing {
    out: Output,
    /// `None` if the host hashes.
    own: Option<Sha256>,
}

impl Hashing {
    pub fn new() -> Self {
        Self { out: Output::stdout(), own: host::variable(host::HASHING).is_none().then(Sha256::new) }
    }

    /// Comes before all else.
    pub fn announce(&mut self) -> io::Result<()> {
        if self.own.is_none() { self.out.write_all(host::HASHING_MARK) } else { Ok(()) }
    }

    pub fn begin(&mut self) -> io::Result<()> {
        match &mut self.own {
            Some(hash) => hash.reset(),
            None => self.send(Frame::Begin, &[])?,
        }
        Ok(())
    }

    pub fn update(&mut self, bytes: &[u8]) -> io::Result<()> {
        match &mut self.own {
            Some(hash) => hash.update(bytes),
            None => self.send(Frame::Data, bytes)?,
        }
        Ok(())
    }

    /// Prints what `line` makes of the hash in hex.
    pub fn print(&mut self, line: impl Fn(&str) -> String) -> io::Result<()> {
        if let Some(hash) = &mut self.own {
            return self.out.write_all(line(&hex::encode(hash.finalize_reset())).as_bytes());
        }
        // A path can hold any text, so only a difference shows where the hash goes.
        let [line, other] = ["0", "1"].map(|digit| line(&digit.repeat(HEX_DIGITS)).into_bytes());
        let (before, rest) = line.split_at(line.iter().zip(other).take_while(|(one, other)| *one == other).count());
        self.send(Frame::BeforeHash, before)?;
        self.send(Frame::Text, &rest[HEX_DIGITS..])
    }

    fn send(&mut self, frame: Frame, bytes: &[u8]) -> io::Result<()> {
        let [a, b, c, d] = (bytes.len() as u32).to_le_bytes();
        self.out.write_all(&[frame as u8, a, b, c, d])?;
        self.out.write_all(bytes)
    }
}
