//! Reading local files.

use usbstack_app::wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, OpenFlags, PathFlags,
};
use usbstack_storage::{Attributes, Entry, EntryKind, Error, ErrorKind, Result, Times};

use super::{Local, failure, normalized, open_folder, or_dot, parent};
use crate::copy::side::Source;
use crate::path::{join, split_typed};
use crate::reader::CHUNK;
use crate::walk::{Visited, sorted};

/// The id of an entry that an argument named. Other local entries have 0.
const OPENED: u64 = 1;

pub struct SourceFolder {
    descriptor: Descriptor,
    /// Normalized.
    path: String,
}

impl Local<'_> {
    fn describe(&self, name: String, stat: &DescriptorStat) -> Result<Entry> {
        let (kind, size) = match stat.type_ {
            DescriptorType::RegularFile => (EntryKind::File, stat.size),
            DescriptorType::Directory => (EntryKind::Directory, 0),
            DescriptorType::SymbolicLink => return Err(ErrorKind::Unsupported.because("a stick cannot hold a link")),
            _ => return Err(ErrorKind::Unsupported.because("not a regular file")),
        };
        let [modified, accessed] = [stat.data_modification_timestamp, stat.data_access_timestamp]
            .map(|time| time.map(|time| self.zone.for_volume(time)));
        let times = Times { created: None, modified, accessed };
        Ok(Entry { id: 0, name, kind, size, attributes: Attributes::empty(), times })
    }
}

impl Source for Local<'_> {
    type Folder = SourceFolder;

    fn find(&self, argument: &str) -> Result<(SourceFolder, Entry)> {
        if argument.is_empty() {
            return Err(failure(ErrorCode::NoEntry));
        }
        let (granted, way) = self.locate(argument)?;
        let stat = granted.stat_at(PathFlags::SYMLINK_FOLLOW, &way).map_err(failure)?;
        let entry = Entry { id: OPENED, ..self.describe(split_typed(argument).1.to_owned(), &stat)? };
        // A granted folder's parent is out of reach, so a folder is opened at once and marked as such.
        let start = if entry.kind == EntryKind::Directory { &way } else { or_dot(parent(&way).unwrap_or_default()) };
        let descriptor = open_folder(granted, start, PathFlags::SYMLINK_FOLLOW)?;
        Ok((SourceFolder { descriptor, path: normalized(argument) }, entry))
    }

    fn enter(&self, parent: &SourceFolder, folder: &Entry, _: &mut Visited) -> Result<SourceFolder> {
        let (name, path) = match folder.id {
            OPENED => (".", parent.path.clone()),
            _ => (folder.name.as_str(), join(&parent.path, &folder.name)),
        };
        Ok(SourceFolder { descriptor: open_folder(&parent.descriptor, name, PathFlags::empty())?, path })
    }

    fn entries(&self, SourceFolder { descriptor, path }: &SourceFolder) -> Result<(Vec<Entry>, Vec<Error>)> {
        let stream = descriptor.read_directory().map_err(failure)?;
        let mut not_utf8 = self.not_utf8.get(path).into_iter().flatten();
        let (mut entries, mut skipped) = (Vec::new(), Vec::new());
        while let Some(next) = stream.read_directory_entry().transpose() {
            let entry = match next {
                Ok(found) => {
                    let stat = descriptor.stat_at(PathFlags::empty(), &found.name).map_err(failure);
                    stat.and_then(|stat| self.describe(found.name.clone(), &stat)).map_err(|e| e.context(found.name))
                }
                Err(ErrorCode::IllegalByteSequence) if let Some(name) = not_utf8.next() => {
                    Err(ErrorKind::InvalidName.because("its name is not UTF-8").context(name))
                }
                Err(code) => Err(failure(code)),
            };
            match entry {
                Ok(entry) => entries.push(entry),
                Err(error) => skipped.push(error),
            }
        }
        Ok((sorted(entries), skipped))
    }

    fn check_file(&self, parent: &SourceFolder, file: &Entry) -> Result<()> {
        match self.use_of(&parent.descriptor, &file.name, PathFlags::SYMLINK_FOLLOW) {
            Some(what) => Err(ErrorKind::InvalidArgument.because(format!("not copied: it is {what}"))),
            None => Ok(()),
        }
    }

    fn read(
        &self,
        SourceFolder { descriptor, .. }: &SourceFolder,
        file: &Entry,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let opened =
            descriptor.open_at(PathFlags::SYMLINK_FOLLOW, &file.name, OpenFlags::empty(), DescriptorFlags::READ);
        let opened = opened.map_err(failure)?;
        // A host may give little at a time, and a stick is fastest with large, aligned writes.
        let (mut chunk, mut offset) = (Vec::new(), 0);
        loop {
            let (bytes, ended) = opened.read((CHUNK as usize - chunk.len()) as u64, offset).map_err(failure)?;
            offset += bytes.len() as u64;
            if chunk.is_empty() {
                chunk = bytes
            } else {
                chunk.extend_from_slice(&bytes)
            }
            if chunk.len() == CHUNK as usize || (ended && !chunk.is_empty()) {
                take(&std::mem::take(&mut chunk))?;
            }
            if ended {
                return Ok(());
            }
        }
    }
}
