//! What the engine needs of the place that it reads and the place that it writes.

use usbstack_storage::{Entry, Error, ErrorKind, Result};

use super::names::Flaw;
use crate::links::DetailsById;
use crate::walk::Visited;

/// Both sides describe their files as [`Entry`]s. Only the stick's have a meaningful id.
pub trait Source {
    type Folder;

    /// What an argument names, and the folder to reach it from.
    fn find(&self, argument: &str) -> Result<(Self::Folder, Entry)>;
    fn enter(&self, parent: &Self::Folder, folder: &Entry, visited: &mut Visited) -> Result<Self::Folder>;
    /// The entries that can be copied, and why others cannot.
    fn entries(&self, folder: &Self::Folder) -> Result<(Vec<Entry>, Vec<Error>)>;
    /// The links, special files and streams among entries that it gave.
    fn details(&self, _entries: &[Entry]) -> Result<DetailsById> {
        Ok(DetailsById::new())
    }
    /// Whether one folder of a volume can have names that differ only in case.
    fn has_case_twins(&self) -> bool {
        false
    }
    /// Refuses a file before anything is made for it.
    fn check_file(&self, _parent: &Self::Folder, _file: &Entry) -> Result<()> {
        Ok(())
    }
    /// Says which of the entries that it has just given will be used.
    fn select(&self, _wanted: &[bool]) {}
    fn read(&self, parent: &Self::Folder, file: &Entry, take: impl FnMut(&[u8]) -> Result<()>) -> Result<()>;
    /// Goes on at `offset` after a read has failed, with zeros for bad sectors, and gives how many bytes those are.
    /// `None` if this side has no sectors.
    fn salvage(&self, _file: &Entry, _offset: u64, _take: Take) -> Option<Result<u64>> {
        None
    }
}

pub trait Sink {
    type Folder;

    /// `None` if the argument names nothing, or a file.
    fn find_folder(&self, argument: &str) -> Result<Option<Self::Folder>>;
    /// Why a file cannot safely have this name here. It is then saved under another.
    fn flaw(&self, folder: &Self::Folder, name: &str) -> Option<Flaw>;
    fn has(&self, folder: &Self::Folder, name: &str) -> bool;
    /// Whether it has this name only in another spelling, and takes the two for one.
    fn has_twin(&self, folder: &Self::Folder, name: &str) -> bool;
    /// Whether any name may be another's in disguise, so that each must be put to [`has_twin`](Self::has_twin).
    fn has_aliases(&self) -> bool {
        false
    }
    /// What to build a substitute for `name` on.
    fn mended(&self, name: &str) -> String {
        name.into()
    }
    /// Makes a link, in place of any file of that name.
    fn make_link(&self, _folder: &Self::Folder, _name: &str, _target: &str, _like: &Entry) -> Result<()> {
        Err(ErrorKind::Unsupported.because("the target cannot hold a link"))
    }
    /// Deletes the link at `way` below the folder `top` if it resolves outside that folder, and says whether it did.
    fn remove_if_leading_out(&self, _top: &str, _way: &str) -> Result<bool> {
        Ok(false)
    }
    /// What has exactly this name, unless it is a folder.
    fn file(&self, folder: &Self::Folder, name: &str) -> Option<Entry>;
    /// Whether this name is a link, a pipe or a device, which is no copy of a file.
    fn is_special(&self, _folder: &Self::Folder, _name: &str) -> bool {
        false
    }
    /// Makes the folder, or opens it if it is there.
    fn make_folder(&self, parent: &Self::Folder, name: &str) -> Result<Self::Folder>;
    fn remove_empty_folder(&self, parent: &Self::Folder, name: &str) -> Result<()>;
    /// `like` is the source, and its path.
    fn keep_times(&self, folder: &Self::Folder, like: (&str, &Entry)) -> Result<()>;
    /// Makes a file from the bytes that `fill` passes on. It gets its name, and replaces a file of that name,
    /// only once it is whole; if `fill` fails, nothing of it stays.
    fn write_file(&self, folder: &Self::Folder, name: &str, like: (&str, &Entry), fill: Fill) -> Result<()>;
    fn rename(&self, folder: &Self::Folder, name: &str, new_name: &str) -> Result<()>;
    /// Gives `work` a way to read the files that were written, by path, from the medium and not from any cache of ours.
    fn read_back(&self, work: &mut dyn FnMut(ReadCopy) -> Result<()>) -> Result<()>;
    /// The copy of the source at `path` has been written.
    fn finished(&self, _path: &str) {}
    /// Comes after each entry, with the kind of its failure if it had one. An error ends the copy.
    fn checkpoint(&self, _failure: Option<ErrorKind>) -> Result<()> {
        Ok(())
    }
    /// Whether a finished file is safe only after a flush.
    fn needs_flush(&self) -> bool {
        false
    }
    /// An error ends the copy.
    fn flush(&self) -> Result<()> {
        Ok(())
    }
    /// The last flush. It gives whether all is safe, and otherwise tells what is.
    fn finish(&self) -> bool {
        true
    }
    /// The sources whose flush failed, but for the first `known`.
    fn in_doubt(&self, _known: usize) -> Vec<String> {
        Vec::new()
    }
}

/// Reads the file at a path of the target.
pub type ReadCopy<'a> = &'a dyn Fn(&str, Take) -> Result<()>;
pub type Take<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;
/// It gives the name that the file is to get, if that is not the one that was planned.
pub type Fill<'a> = &'a mut dyn FnMut(Take) -> Result<Option<String>>;
