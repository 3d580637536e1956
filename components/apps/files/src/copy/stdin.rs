//! Stdin, as the source of a copy.

use std::io::Read;

use usbstack_app::Input;
use usbstack_storage::{Attributes, Entry, EntryKind, Error, ErrorKind, Result};

use super::side::Source;
use crate::reader::CHUNK;
use crate::time::Zone;
use crate::walk::Visited;

pub const NAME: &str = "-";

pub struct Stdin<'a>(pub &'a Zone);

impl Source for Stdin<'_> {
    type Folder = ();

    fn find(&self, _: &str) -> Result<((), Entry)> {
        let (kind, attributes, times) = (EntryKind::File, Attributes::empty(), self.0.now());
        Ok(((), Entry { id: 0, name: NAME.into(), kind, size: 0, attributes, times }))
    }

    fn enter(&self, (): &(), _: &Entry, _: &mut Visited) -> Result<()> {
        Err(ErrorKind::NotADirectory.because("stdin is not a folder"))
    }

    fn entries(&self, (): &()) -> Result<(Vec<Entry>, Vec<Error>)> {
        Ok(Default::default())
    }

    fn read(&self, (): &(), _: &Entry, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (mut stdin, mut chunk) = (Input::stdin(), Vec::with_capacity(CHUNK as usize));
        loop {
            chunk.clear();
            let read = stdin.by_ref().take(CHUNK.into()).read_to_end(&mut chunk);
            if read.map_err(|error| ErrorKind::Other.because(format!("cannot read stdin: {error}")))? == 0 {
                return Ok(());
            }
            take(&chunk)?;
        }
    }
}
