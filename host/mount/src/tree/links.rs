//! What only `names` tells: links, special files, streams, and names that are not text.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use fuser::Errno;
use usbstack_storage::names::{Details, Features, escape_of_link};
use usbstack_storage::{Entry, EntryKind, ErrorKind, FileSystem, Result};

use super::Tree;
use crate::check::left_out;
use crate::nodes::Ino;
use crate::{Answer, byte_names};

/// What Linux takes.
const MAX_TARGET: usize = 4095;

/// The kernel follows a link by itself, so one that could lead out of the mount is never shown.
fn check_target(entry: &Entry, target: &[u8], depth: usize) -> Result<()> {
    match escape_of_link(target, depth).or((target.len() > MAX_TARGET).then_some("is too long")) {
        Some(escape) => {
            let target = String::from_utf8_lossy(target);
            Err(left_out(entry, &format!("no link may lead out of the mount, and its target {target:.300} {escape}")))
        }
        None => Ok(()),
    }
}

impl<F: FileSystem> Tree<F> {
    fn has_byte_names(&self) -> bool {
        self.features.contains(Features::BYTE_NAMES)
    }

    /// A name from the kernel, as the tree keeps it.
    pub(super) fn kept_name<'a>(&self, name: &'a OsStr) -> Cow<'a, OsStr> {
        if self.has_byte_names() { Cow::Owned(byte_names::to_text(name.as_bytes()).into()) } else { name.into() }
    }

    /// The bytes of a name that the tree keeps.
    pub(super) fn stored_name<'a>(&self, name: &'a str) -> Cow<'a, [u8]> {
        if self.has_byte_names() { byte_names::to_bytes(name) } else { name.as_bytes().into() }
    }

    fn details(&mut self, entries: &[Entry]) -> Answer<Vec<Details>> {
        let ids = Vec::from_iter(entries.iter().map(|entry| entry.id));
        self.link.call(|volume| match volume.details(&ids)? {
            details if details.len() == ids.len() => Ok(details),
            _ => Err(ErrorKind::Protocol.because("the volume described other entries than it was asked about")),
        })
    }

    /// Entries of `folder` under the names that the tree keeps, or why they are not shown.
    pub(super) fn shown(&mut self, folder: Ino, entries: Vec<Entry>) -> Answer<Vec<Result<Entry>>> {
        if self.features.is_empty() {
            return Ok(entries.into_iter().map(Ok).collect());
        }
        let (details, depth) = (self.details(&entries)?, self.nodes.get(folder)?.depth.into());
        Ok(entries.into_iter().zip(details).map(|(entry, details)| self.show(entry, details, depth)).collect())
    }

    fn show(&mut self, mut entry: Entry, details: Details, depth: usize) -> Result<Entry> {
        if let Some(what) = details.special {
            return Err(left_out(&entry, &format!("it is {what}")));
        }
        if let Some(target) = details.link_target.filter(|_| entry.kind == EntryKind::File) {
            check_target(&entry, &target, depth)?;
            self.links.insert(entry.id);
        }
        if let Some(stream) = details.streams.first().filter(|_| !std::mem::replace(&mut self.told_of_streams, true)) {
            let example = format!("{}:{}", entry.name, stream.name);
            self.link.tell(&format!("named streams are not listed, but open under names such as {example}"));
        }
        if self.has_byte_names() {
            entry.name = byte_names::to_text(details.stored_name.as_deref().unwrap_or(entry.name.as_bytes()));
        }
        Ok(entry)
    }

    /// The volume can give another target than it did before, so this one is checked too.
    pub fn read_link(&mut self, ino: Ino) -> Answer<Vec<u8>> {
        let (entry, depth) = self.nodes.get(ino).map(|node| (node.entry.clone(), node.depth))?;
        let target = self.details(std::slice::from_ref(&entry))?.remove(0).link_target.ok_or(Errno::EINVAL)?;
        let checked = check_target(&entry, &target, usize::from(depth.saturating_sub(1)));
        checked.map(|()| target).map_err(|error| self.link.refuse(&error))
    }

    /// A link that moved up could lead out. `mv` answers this refusal by copying.
    pub(super) fn check_movable(&self, from: Ino, to: Ino) -> Answer<()> {
        if from != to && self.features.contains(Features::LINKS) { Err(Errno::EXDEV) } else { Ok(()) }
    }
}
