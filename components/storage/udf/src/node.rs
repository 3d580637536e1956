//! What a file entry stands for.

use std::convert::Infallible;

use usbstack_read_only_fs::{Content, Data, File, MAX_LINK, Node, damaged, is_local, slice};
use usbstack_storage::{Attributes, Disk, ErrorKind, Result};

use crate::allocation::Address;
use crate::folder::Folder;
use crate::icb::{Icb, file_type};
use crate::{Reader, text};

/// The size of a folder of streams, in bytes. It has room for a thousand.
const MAX_STREAM_FOLDER: u64 = 64 << 10;

/// 4/14.16.1: each part has a type, the length of its name, a version and the name.
fn link_target(mut stored: &[u8]) -> Result<Vec<u8>> {
    let mut names = Vec::new();
    while let &[kind, length, _, _, ..] = stored {
        let name = slice(stored, 4, length.into())?;
        match kind {
            1 | 2 => names = vec![Vec::new()],
            3 => names.push(b"..".into()),
            4 => names.push(b".".into()),
            5 => names.push(text::name(name)?),
            _ => return Err(damaged("a link's target is invalid")),
        }
        stored = &stored[4 + name.len()..];
    }
    Ok(if names == [[]] { b"/".into() } else { names.join(&b'/') })
}

impl<D: Disk> Reader<D> {
    fn file(&mut self, icb: &Icb) -> Result<File<Infallible>> {
        let data =
            self.data(icb).or_else(|error| if is_local(&error) { Ok(Data::Unreadable(error)) } else { Err(error) });
        Ok(File { size: icb.size, data: data? })
    }

    fn streams(&mut self, address: Address) -> Result<Vec<(String, File<Infallible>)>> {
        let icb = self.icb(address)?;
        if icb.size > MAX_STREAM_FOLDER {
            return Err(ErrorKind::Limit.because("it has too many streams"));
        }
        let (folder, mut streams, mut position) = (Folder::open(self, &icb)?, Vec::new(), 0);
        while let Some(slot) = folder.slot(self, position) {
            if let Some(name) = slot.name? {
                let stream = self.icb(name.target).and_then(|icb| self.file(&icb))?;
                streams.push((String::from_utf8_lossy(&name.bytes).into_owned(), stream));
            }
            position = slot.next;
        }
        Ok(streams)
    }

    pub(crate) fn read_node(&mut self, address: Address) -> Result<Node<Infallible>> {
        let icb = self.icb(address)?;
        if icb.size == 0 && std::mem::take(&mut self.hides_links) {
            log::warn!(
                "an empty file on this disc may be a link, since genisoimage keeps links only on the ISO 9660 side; \
                docs/other-formats.md says how to read that"
            );
        }
        let content = match icb.file_type {
            file_type::FOLDER => Content::Folder(address.key()),
            file_type::FILE | file_type::REAL_TIME_FILE | file_type::UNSPECIFIED => Content::File(self.file(&icb)?),
            file_type::LINK => Content::Link(link_target(&self.content(&icb, MAX_LINK)?)?),
            file_type::BLOCK_DEVICE => Content::special(0o060_000),
            file_type::CHARACTER_DEVICE => Content::special(0o020_000),
            file_type::PIPE => Content::special(0o010_000),
            file_type::SOCKET => Content::special(0o140_000),
            other => Content::Special(format!("a file of the unknown type {other}")),
        };
        let streams = match icb.streams.map(|address| self.streams(address)).transpose() {
            Err(error) if is_local(&error) => {
                log::warn!("the named streams of a file are lost: {error}");
                None
            }
            streams => streams?,
        };
        let attributes = if icb.is_read_only { Attributes::READ_ONLY } else { Attributes::empty() };
        Ok(Node { attributes, times: icb.times, content, streams: streams.unwrap_or_default() })
    }
}
