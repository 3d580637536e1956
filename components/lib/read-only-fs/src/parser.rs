//! What a format must say.

use std::ops::Range;

use usbstack_storage::names::Features;
use usbstack_storage::{Attributes, Disk, Error, ErrorKind, Result, Times};

use crate::{PageCache, Runs};

/// Reads one format's structures. It must not panic or loop, whatever the disk holds.
pub trait Parser: Sized {
    /// The disk that it is on.
    type Disk: Disk;
    /// What a name in a folder points at, such as an inode's number. Nodes are read in this order.
    type Target: Copy + Ord;
    /// A folder that is being read.
    type Folder;
    /// How to find the bytes of a file whose data is [`Data::Own`].
    type Map;

    /// Whether the disk has this format's signature.
    fn is_own(cache: &mut PageCache<Self::Disk>) -> Result<bool>;
    /// Reads the volume's own structures.
    fn mount(cache: PageCache<Self::Disk>) -> Result<(Self, About<Self::Target>)>;
    /// The disk that file data is read from.
    fn disk(&mut self) -> &mut impl Disk<Transfer = <Self::Disk as Disk>::Transfer>;
    /// The bytes that are free.
    fn free_space(&mut self) -> Result<u64>;
    /// The file, folder or link that a name points at.
    fn node(&mut self, target: Self::Target) -> Result<Node<Self::Map>>;
    /// Opens the folder that a [`Content::Folder`] names. The key comes back as part of an id, which a caller can make up,
    /// so give an error for one that is no folder's.
    fn open_folder(&mut self, key: u64) -> Result<Self::Folder>;
    /// What is at a position of a folder: 0, or one that an earlier slot gave. `None` is its end.
    /// A caller can make a position up, too.
    fn slot(&mut self, folder: &mut Self::Folder, position: u64) -> Option<Slot<Self::Target>>;

    /// Where a file's bytes from `offset` on are. It reads no file data, since hints come here too.
    fn locate(&mut self, _map: &Self::Map, _offset: u64) -> Result<Piece> {
        Ok(Piece::Computed)
    }

    /// At least one byte from `offset` on, where [`locate`](Self::locate) says [`Piece::Computed`].
    fn compute(&mut self, _map: &Self::Map, _offset: u64) -> Result<Vec<u8>> {
        Err(ErrorKind::Unsupported.because("the driver cannot read this file"))
    }

    /// The memory that a map holds, in bytes.
    fn weight(_map: &Self::Map) -> usize {
        0
    }
}

/// A volume as a whole.
pub struct About<T> {
    /// Such as "ext4".
    pub format: String,
    /// Empty if it has none.
    pub label: String,
    /// The first or only 32 bits of its id.
    pub serial: u32,
    /// The root folder.
    pub root: T,
    /// The unit in which files take up space.
    pub cluster_size: u32,
    /// Room for data, used and free.
    pub capacity: u64,
    /// Its last writer had not finished.
    pub dirty: bool,
    /// What its names can be.
    pub features: Features,
    /// A lookup that finds no name exactly takes one in another case.
    pub ignores_case: bool,
}

/// A place in a folder.
pub struct Slot<T> {
    /// `None` if it is free, or is "." or "..". An error costs only what lies before `next`.
    pub name: Result<Option<Name<T>>>,
    /// The position of the next slot. It is greater than this one's, and below 2²⁹ in a folder that can be read whole.
    pub next: u64,
}

/// A name in a folder.
pub struct Name<T> {
    /// UTF-8, if it is text.
    pub bytes: Vec<u8>,
    /// What it names.
    pub target: T,
}

/// What a name points at.
pub struct Node<M> {
    /// Read-only, hidden and so on.
    pub attributes: Attributes,
    /// Those that it has.
    pub times: Times,
    /// What it is.
    pub content: Content<M>,
    /// Named streams.
    pub streams: Vec<(String, File<M>)>,
}

/// The kinds of [`Node`].
pub enum Content<M> {
    /// With a key below 2³⁴ that no other folder has, by whichever name it is reached.
    Folder(u64),
    /// A plain file.
    File(File<M>),
    /// A symbolic link, with `/` between the names of its target.
    Link(Vec<u8>),
    /// A link through a drive letter. It leads to `path` on this volume if that exists, and otherwise to `elsewhere`.
    DriveLink {
        /// From the root.
        path: String,
        /// An absolute target.
        elsewhere: String,
    },
    /// Anything else, in words such as "a block device".
    Special(String),
}

impl<M> Content<M> {
    /// The node for a POSIX mode that is none of a file, a folder and a link.
    pub fn special(mode: u32) -> Self {
        Self::Special(match mode >> 12 {
            0o01 => "a named pipe".into(),
            0o02 => "a character device".into(),
            0o06 => "a block device".into(),
            0o14 => "a socket".into(),
            other => format!("a file of the unknown type {other}"),
        })
    }
}

/// The bytes of a file or a stream.
pub struct File<M> {
    /// How many there are.
    pub size: u64,
    /// Where they are.
    pub data: Data<M>,
}

impl<M> File<M> {
    /// A file that its metadata holds.
    pub fn inline(bytes: Vec<u8>) -> Self {
        Self { size: bytes.len() as u64, data: Data::Inline(bytes) }
    }
}

/// Where the bytes of a [`File`] are.
pub enum Data<M> {
    /// Here.
    Inline(Vec<u8>),
    /// On the disk, as they are.
    Runs(Runs),
    /// Where the parser says, each time that it is asked.
    Own(M),
    /// Nowhere that we can read. The file is still listed.
    Unreadable(Error),
}

/// Some bytes of a file, at least one. They may reach past its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// They lie here, as they are.
    OnDisk(Range<u64>),
    /// This many zeros.
    Zeros(u64),
    /// They must be unpacked.
    Computed,
}
