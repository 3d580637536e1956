//! The frames of `sum` and `cp`.

use std::io::{self, IsTerminal, Write, stdout};

use anyhow::Result;
use usbstack_files::host::Frame;

use super::hasher::Hasher;
use super::{Listener, Manifest, unexpected};
use crate::feed::Pipe;
use crate::progress::Bar;

#[derive(Default)]
pub struct FilesListener {
    bar: Option<Bar>,
    /// The text is only a listing of the work, which goes on if nobody reads it.
    is_listing: bool,
    pub manifest: Option<Manifest>,
    peer: Option<Pipe>,
    hash: Hasher,
    /// The start of the line that is being made.
    line: Vec<u8>,
}

impl FilesListener {
    pub fn for_sum(bar: Option<Bar>) -> Self {
        Self { bar: bar.filter(|_| stdout().is_terminal()), ..Self::default() }
    }

    pub fn for_cp(bar: Option<Bar>, manifest: Option<Manifest>, peer: Option<Pipe>) -> Self {
        Self { is_listing: true, manifest, peer, ..Self::for_sum(bar) }
    }

    fn print(&self, text: &[u8]) -> Result<()> {
        let printed = match &self.bar {
            Some(bar) => bar.print_above(stdout(), text),
            None => stdout().write_all(text).and_then(|()| stdout().flush()),
        };
        match printed {
            Err(error) if self.is_listing && error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            printed => printed.map_err(|error| anyhow::Error::from(error).context("cannot write to stdout")),
        }
    }
}

impl Listener for FilesListener {
    fn take(&mut self, frame: Frame, bytes: &[u8]) -> Result<()> {
        match (frame, &mut self.manifest, &self.peer) {
            (Frame::Begin, ..) => self.hash = Hasher::default(),
            (Frame::Data, ..) => self.hash.update(bytes),
            (Frame::BeforeHash, ..) => self.line = [bytes, self.hash.finish().as_bytes()].concat(),
            (Frame::Text, ..) => {
                let start = std::mem::take(&mut self.line);
                self.print(&[&start, bytes].concat())?;
            }
            (Frame::Record, Some(manifest), _) => manifest.receive(bytes, None)?,
            (Frame::HashedRecord, Some(manifest), _) => {
                manifest.receive(bytes, Some(self.hash.finish()))?;
            }
            (Frame::Amendment, Some(manifest), _) => manifest.amend(bytes)?,
            (Frame::Settle, Some(manifest), _) => manifest.settle()?,
            // If that stack has ended, the application learns so in place of an answer.
            (Frame::ToPeer, _, Some(peer)) => _ = peer.write(bytes),
            _ => return Err(unexpected()),
        }
        Ok(())
    }

    fn take_plain(&mut self, bytes: &[u8]) -> Result<()> {
        self.print(bytes)
    }
}
