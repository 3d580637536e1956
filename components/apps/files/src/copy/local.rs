//! The granted folders, as a side of a copy.

use usbstack_app::wasip2::filesystem::preopens;
use usbstack_app::wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, NewTimestamp, OpenFlags, PathFlags,
};
use usbstack_storage::{Attributes, Entry, EntryKind, Error, ErrorKind, Result, Times, Timestamp};

use super::engine::split_typed;
use super::names::{create_partial, is_plain};
use super::side::{Fill, Sink, Source};
use crate::report::Report;
use crate::stick::{CHUNK, absent_as_none};
use crate::time;
use crate::walk::Visited;

/// No system refuses a name this short for its length.
const SHORT_NAME_BYTES: usize = 128;
/// The id of an entry that an argument named. Other local entries have 0.
const OPENED: u64 = 1;

pub struct Local<'a> {
    granted: Vec<(Descriptor, String)>,
    utc_offset: i16,
    pub report: &'a Report,
}

fn failure(code: ErrorCode) -> Error {
    let (kind, cause) = match code {
        ErrorCode::NoEntry => (ErrorKind::NotFound, "no such file or folder"),
        ErrorCode::Exist => (ErrorKind::Exists, "it exists"),
        ErrorCode::Access => (ErrorKind::Access, "permission denied"),
        ErrorCode::NotPermitted => (ErrorKind::Access, "not permitted, or it leads outside the granted folder"),
        ErrorCode::InsufficientSpace | ErrorCode::Quota => (ErrorKind::NoSpace, "no space left in the target folder"),
        ErrorCode::ReadOnly => (ErrorKind::ReadOnly, "the target folder is read-only"),
        ErrorCode::IsDirectory => (ErrorKind::IsADirectory, "a folder is in the way"),
        ErrorCode::NotDirectory => (ErrorKind::NotADirectory, "a file or a link is in the way"),
        ErrorCode::NameTooLong => (ErrorKind::InvalidName, "the name is too long"),
        ErrorCode::IllegalByteSequence => (ErrorKind::InvalidName, "a name is not UTF-8"),
        ErrorCode::FileTooLarge => (ErrorKind::TooLarge, "too large for the target folder"),
        other => return ErrorKind::Other.because(format!("local file error: {}", other.name())),
    };
    kind.because(cause)
}

fn open_folder(parent: &Descriptor, path: &str, follow: PathFlags) -> Result<Descriptor> {
    parent.open_at(follow, path, OpenFlags::DIRECTORY, DescriptorFlags::READ).map_err(failure)
}

fn parts(path: &str) -> Vec<&str> {
    let root = path.starts_with('/').then_some("/");
    root.into_iter().chain(path.split('/').filter(|part| !matches!(*part, "" | "."))).collect()
}

impl<'a> Local<'a> {
    pub fn new(report: &'a Report, utc_offset: i16) -> Self {
        Self { granted: preopens::get_directories(), utc_offset, report }
    }

    /// The granted folder that is nearest to `path`, and the way from there.
    fn locate(&self, path: &str) -> Result<(&Descriptor, String)> {
        let wanted = parts(path);
        let ways = self.granted.iter().filter_map(|(folder, name)| Some((folder, wanted.strip_prefix(&*parts(name))?)));
        let nearest = ways.filter(|(_, way)| way.first() != Some(&"/")).min_by_key(|(_, way)| way.len());
        let (folder, way) = nearest.ok_or_else(|| ErrorKind::Access.because("it is outside the granted folders"))?;
        Ok((folder, if way.is_empty() { ".".into() } else { way.join("/") }))
    }

    fn describe(&self, name: String, stat: &DescriptorStat) -> Result<Entry> {
        let (kind, size) = match stat.type_ {
            DescriptorType::RegularFile => (EntryKind::File, stat.size),
            DescriptorType::Directory => (EntryKind::Directory, 0),
            DescriptorType::SymbolicLink => return Err(ErrorKind::Unsupported.because("a stick cannot hold a link")),
            _ => return Err(ErrorKind::Unsupported.because("not a regular file")),
        };
        let [modified, accessed] = [stat.data_modification_timestamp, stat.data_access_timestamp]
            .map(|time| time.map(|time| time::from_wasi(time, self.utc_offset)));
        let times = Times { created: None, modified, accessed };
        Ok(Entry { id: 0, name, kind, size, attributes: Attributes::empty(), times })
    }

    fn set_times(&self, copy: &Descriptor, like: &Entry) -> Result<()> {
        let new = |time: Option<Timestamp>| {
            let time = time.and_then(|time| time::to_wasi(time, self.utc_offset));
            time.map_or(NewTimestamp::NoChange, NewTimestamp::Timestamp)
        };
        match copy.set_times(new(like.times.accessed), new(like.times.modified)) {
            // Some shares and foreign file systems take files but no times. The data matters more.
            Err(ErrorCode::NotPermitted | ErrorCode::Unsupported) => Ok(()),
            result => result.map_err(failure),
        }
    }

    fn fill(&self, file: Descriptor, like: &Entry, fill: Fill) -> Result<()> {
        let mut offset = 0;
        fill(&mut |mut bytes| {
            while !bytes.is_empty() {
                let written = file.write(bytes, offset).map_err(failure)?;
                bytes = &bytes[written as usize..];
                offset += written;
            }
            Ok(())
        })?;
        self.set_times(&file, like)
    }
}

impl Source for Local<'_> {
    type Folder = Descriptor;

    fn find(&self, argument: &str) -> Result<(Descriptor, Entry)> {
        let (granted, way) = self.locate(argument)?;
        let stat = granted.stat_at(PathFlags::SYMLINK_FOLLOW, &way).map_err(failure)?;
        let mut entry = self.describe(split_typed(argument).1.to_owned(), &stat)?;
        // A granted folder's parent is out of reach, so a folder is opened at once and marked as such.
        let start = if entry.kind == EntryKind::Directory { &way } else { split_typed(&way).0 };
        entry.id = OPENED;
        Ok((open_folder(granted, if start.is_empty() { "." } else { start }, PathFlags::SYMLINK_FOLLOW)?, entry))
    }

    fn enter(&self, parent: &Descriptor, folder: &Entry, _: &mut Visited) -> Result<Descriptor> {
        open_folder(parent, if folder.id == OPENED { "." } else { &folder.name }, PathFlags::empty())
    }

    fn entries(&self, folder: &Descriptor) -> Result<(Vec<Entry>, Vec<Error>)> {
        let stream = folder.read_directory().map_err(failure)?;
        let (mut entries, mut skipped) = (Vec::new(), Vec::new());
        while let Some(next) = stream.read_directory_entry().transpose() {
            let entry = next.map_err(failure).and_then(|found| {
                let stat = folder.stat_at(PathFlags::empty(), &found.name).map_err(failure);
                stat.and_then(|stat| self.describe(found.name.clone(), &stat)).map_err(|e| e.context(found.name))
            });
            match entry {
                Ok(entry) => entries.push(entry),
                Err(error) => skipped.push(error),
            }
        }
        Ok((crate::walk::sorted(entries), skipped))
    }

    fn read(
        &self,
        parent: &Descriptor,
        file: &Entry,
        _: &[Entry],
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let opened = parent.open_at(PathFlags::SYMLINK_FOLLOW, &file.name, OpenFlags::empty(), DescriptorFlags::READ);
        let opened = opened.map_err(failure)?;
        // The host gives little at a time, and a stick is fastest with large, aligned writes.
        let (mut chunk, mut offset) = (Vec::with_capacity(file.size.min(CHUNK.into()) as usize), 0);
        loop {
            let (bytes, ended) = opened.read((CHUNK as usize - chunk.len()) as u64, offset).map_err(failure)?;
            offset += bytes.len() as u64;
            chunk.extend_from_slice(&bytes);
            if chunk.len() == CHUNK as usize || (ended && !chunk.is_empty()) {
                take(&chunk)?;
                chunk.clear();
            }
            if ended {
                return Ok(());
            }
        }
    }
}

impl Sink for Local<'_> {
    type Folder = Descriptor;

    fn find_folder(&self, argument: &str) -> Result<Option<Descriptor>> {
        let (granted, way) = self.locate(argument)?;
        match open_folder(granted, &way, PathFlags::SYMLINK_FOLLOW) {
            Err(error) if error.kind == ErrorKind::NotADirectory => Ok(None),
            opened => absent_as_none(opened),
        }
    }

    fn can_name(&self, folder: &Descriptor, name: &str) -> bool {
        let too_long = || matches!(folder.stat_at(PathFlags::empty(), name), Err(ErrorCode::NameTooLong));
        is_plain(name) && (name.len() <= SHORT_NAME_BYTES || !too_long())
    }

    fn has(&self, folder: &Descriptor, name: &str) -> bool {
        folder.stat_at(PathFlags::empty(), name).is_ok()
    }

    fn make_folder(&self, parent: &Descriptor, name: &str) -> Result<Descriptor> {
        match parent.create_directory_at(name) {
            Ok(()) | Err(ErrorCode::Exist) => open_folder(parent, name, PathFlags::empty()),
            Err(code) => Err(failure(code)),
        }
    }

    fn keep_times(&self, folder: &Descriptor, like: &Entry) -> Result<()> {
        self.set_times(folder, like)
    }

    fn write_file(&self, folder: &Descriptor, name: &str, like: &Entry, fill: Fill) -> Result<()> {
        let (partial, file) = create_partial(name, |partial| {
            let new = OpenFlags::CREATE | OpenFlags::EXCLUSIVE;
            folder.open_at(PathFlags::empty(), partial, new, DescriptorFlags::WRITE).map_err(failure)
        })?;
        let named =
            self.fill(file, like, fill).and_then(|()| folder.rename_at(&partial, folder, name).map_err(failure));
        // The first failure is the one to report.
        named.inspect_err(|_| _ = folder.unlink_file_at(&partial))
    }
}
