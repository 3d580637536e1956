//! What a file's records stand for.

use std::convert::Infallible;

use usbstack_read_only_fs::{Content, Data, File, Node, Runs, unsupported};
use usbstack_storage::{Attributes, Disk, Result, Times};

use crate::record::{Record, flag, time};
use crate::{Reader, Records};

// The upper bits of a mode.
const FILE: u32 = 0o10;
const LINK: u32 = 0o12;
const ANYONE_WRITES: u32 = 0o222;
/// The stream that an associated file becomes. A Mac keeps a file's resource fork there.
const ASSOCIATED: &str = "associated";

fn file(extents: &[Record], block: u64) -> Result<File<Infallible>> {
    let mut runs = Runs::default();
    extents.iter().try_for_each(|extent| runs.push(Some(extent.block * block), extent.size))?;
    let (size, is_interleaved) = (runs.size(), extents.iter().any(|extent| extent.is_interleaved));
    Ok(File {
        size,
        data: if is_interleaved { Data::Unreadable(unsupported("an interleaved file")) } else { Data::Runs(runs) },
    })
}

impl<D: Disk> Reader<D> {
    pub(crate) fn read_node(&mut self, records: Records) -> Result<Node<Infallible>> {
        let (group, _) = self.group(records)?;
        let (associated, extents) = group.split_at(group.iter().take_while(|it| it.has(flag::ASSOCIATED)).count());
        let first = &extents[0];
        let (mut fields, mut recorded) = (self.rock_ridge(first)?, first.recorded);
        let folder = fields.child.or(first.has(flag::FOLDER).then_some(first.block));
        if let Some(block) = folder {
            let own = self.own_record(block)?;
            (fields, recorded) = (self.rock_ridge(&own)?, own.recorded);
        }
        let content = match (folder, fields.mode.map_or(FILE, |mode| mode >> 12), fields.packing) {
            (Some(block), ..) => Content::Folder(block),
            (_, FILE, None) => Content::File(file(extents, self.block)?),
            (_, FILE, Some((packing, size))) => {
                Content::File(File { size, data: Data::Unreadable(unsupported(packing)) })
            }
            (_, LINK, _) => Content::Link(fields.link_target),
            (_, other, _) => Content::special(other << 12),
        };
        let mut attributes = Attributes::empty();
        attributes.set(Attributes::HIDDEN, first.has(flag::HIDDEN));
        attributes.set(Attributes::READ_ONLY, fields.mode.is_none_or(|mode| mode & ANYONE_WRITES == 0));
        let times = Times { modified: fields.times.modified.or_else(|| time(&recorded)), ..fields.times };
        let stream = (!associated.is_empty()).then(|| file(associated, self.block)).transpose()?;
        Ok(Node { attributes, times, content, streams: Vec::from_iter(stream.map(|it| (ASSOCIATED.into(), it))) })
    }
}
