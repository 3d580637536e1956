//! What the engine needs of the place that it reads and the place that it writes.

use usbstack_storage::{Entry, Error, ErrorKind, Result};

use super::names::Flaw;
use crate::walk::Visited;

/// Both sides describe their files as [`Entry`]s. Only the stick's have a meaningful id.
pub trait Source {
    type Folder;

    /// What an argument names, and the folder to reach it from.
    fn find(&self, argument: &str) -> Result<(Self::Folder, Entry)>;
    fn enter(&self, parent: &Self::Folder, folder: &Entry, visited: &mut Visited) -> Result<Self::Folder>;
    /// The entries that can be copied, and why others cannot.
    fn entries(&self, folder: &Self::Folder) -> Result<(Vec<Entry>, Vec<Error>)>;
    /// Refuses a file before anything is made for it.
    fn check_file(&self, _parent: &Self::Folder, _file: &Entry) -> Result<()> {
        Ok(())
    }
    fn read(&self, parent: &Self::Folder, file: &Entry, take: impl FnMut(&[u8]) -> Result<()>) -> Result<()>;
}

pub trait Sink {
    type Folder;

    /// `None` if the argument names nothing, or a file.
    fn find_folder(&self, argument: &str) -> Result<Option<Self::Folder>>;
    /// Why a file cannot safely have this name here. It is then saved under another.
    fn flaw(&self, folder: &Self::Folder, name: &str) -> Option<Flaw>;
    fn has(&self, folder: &Self::Folder, name: &str) -> bool;
    /// Makes the folder, or opens it if it is there.
    fn make_folder(&self, parent: &Self::Folder, name: &str) -> Result<Self::Folder>;
    fn keep_times(&self, folder: &Self::Folder, like: &Entry) -> Result<()>;
    /// Makes a file from the bytes that `fill` passes on. It gets its name, and replaces a file of that name,
    /// only once it is whole; if `fill` fails, nothing of it stays.
    fn write_file(&self, folder: &Self::Folder, name: &str, like: &Entry, fill: Fill) -> Result<()>;
    /// The copy of the source at `path` has been written.
    fn finished(&self, _path: &str) {}
    /// Comes after each entry, with the kind of its failure if it had one. An error ends the copy.
    fn checkpoint(&self, _failure: Option<ErrorKind>) -> Result<()> {
        Ok(())
    }
}

pub type Fill<'a> = &'a mut dyn FnMut(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>;
