//! What an inode stands for.

use usbstack_read_only_fs::{Content, Data, File, MAX_LINK, Node, Piece, damaged, slice, unsupported};
use usbstack_storage::{Attributes, Disk, Error, Result};

use crate::Reader;
use crate::inode::{Inode, flag};
use crate::map::Map;

// The upper bits of a mode.
const FOLDER: u16 = 0o04;
const FILE: u16 = 0o10;
const LINK: u16 = 0o12;
const ANYONE_WRITES: u16 = 0o222;

pub fn encrypted() -> Error {
    unsupported("encryption with fscrypt")
}

fn file(inode: &Inode, block: u64) -> File<Map> {
    let size = inode.size();
    let data = match () {
        () if inode.has(flag::ENCRYPTED) => Data::Unreadable(encrypted()),
        () if size > block << 32 => Data::Unreadable(damaged("a file is larger than ext allows")),
        () if inode.has(flag::INLINE_DATA) => inode.inline_data().map_or_else(Data::Unreadable, Data::Inline),
        () => Data::Own(inode.map()),
    };
    File { size, data }
}

impl<D: Disk> Reader<D> {
    pub(crate) fn read_node(&mut self, number: u32) -> Result<Node<Map>> {
        let inode = self.inode(number)?;
        let mode = inode.head.mode.get();
        let content = match mode >> 12 {
            FOLDER => Content::Folder(number.into()),
            FILE => Content::File(file(&inode, self.layout.block)),
            LINK => Content::Link(self.link_target(&inode)?),
            _ => Content::special(mode.into()),
        };
        let attributes = if mode & ANYONE_WRITES == 0 { Attributes::READ_ONLY } else { Attributes::empty() };
        Ok(Node { attributes, times: inode.times(), content, streams: Vec::new() })
    }

    fn link_target(&mut self, inode: &Inode) -> Result<Vec<u8>> {
        let stored = match inode.size() {
            _ if inode.has(flag::ENCRYPTED) => return Err(encrypted()),
            MAX_LINK.. => return Err(damaged("a link's target is too long")),
            _ if inode.has(flag::INLINE_DATA) => inode.inline_data()?,
            size if size < inode.head.block.len() as u64 => inode.head.block.into(),
            _ => match inode.map().locate(self, 0)? {
                Piece::OnDisk(place) => self.block(place.start / self.layout.block, 0)?,
                _ => return Err(damaged("a link has no target")),
            },
        };
        slice(&stored, 0, inode.size() as usize).map(Vec::from)
    }
}
