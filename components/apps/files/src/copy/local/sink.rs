//! Writing local files. One that has been read whole is never deleted: a failing stick may not give it twice.

use usbstack_app::complain;
use usbstack_app::wasip2::clocks::wall_clock::Datetime;
use usbstack_app::wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorType, DirectoryEntryStream, ErrorCode, NewTimestamp, OpenFlags, PathFlags,
};
use usbstack_storage::{Attributes, Entry, EntryKind, Error, ErrorKind, Result, Times, Timestamp};

use super::{Local, failure, open_folder};
use crate::copy::names::{Flaw, Names, create_partial};
use crate::copy::side::{Fill, ReadCopy, Sink, Source};
use crate::stick::absent_as_none;

/// No system refuses a name this short for its length.
const SHORT_NAME_BYTES: usize = 128;
const LEAST_HOLE: usize = 4096;

pub struct TargetFolder {
    descriptor: Descriptor,
    /// This copy made it, so nothing in it is in use.
    is_new: bool,
}

impl Local<'_> {
    fn set_times(&self, copy: &Descriptor, like: &Entry) -> Result<()> {
        self.set_times_by(like, |accessed, modified| copy.set_times(accessed, modified))
    }

    fn set_times_by(
        &self,
        like: &Entry,
        set: impl FnOnce(NewTimestamp, NewTimestamp) -> std::result::Result<(), ErrorCode>,
    ) -> Result<()> {
        if like.times.modified.is_some_and(|time| self.zone.for_wasi(time).is_none()) {
            complain(format_args!("warning: {}: its time is before 1970, which a copy's cannot be", like.name));
        }
        let new = |time: Option<Timestamp>| {
            let time = time.map(|time| self.zone.for_wasi(time).unwrap_or(Datetime { seconds: 0, nanoseconds: 0 }));
            time.map_or(NewTimestamp::NoChange, NewTimestamp::Timestamp)
        };
        match set(new(like.times.accessed), new(like.times.modified)) {
            // Some shares and foreign file systems take files but no times. The data matters more.
            Err(ErrorCode::NotPermitted | ErrorCode::Unsupported) => Ok(()),
            result => result.map_err(|code| failure(code).context("copied, but without its times")),
        }
    }

    fn refuse_if_in_use(&self, folder: &TargetFolder, name: &str) -> Result<()> {
        let use_of = |follow| self.use_of(&folder.descriptor, name, follow);
        if !folder.is_new
            && let Some(what) = use_of(PathFlags::empty()).or_else(|| use_of(PathFlags::SYMLINK_FOLLOW))
        {
            return Err(ErrorKind::InvalidArgument.because(format!("not copied: it would replace {what}")));
        }
        Ok(())
    }

    /// Saves a whole file that cannot have its name, and says where.
    fn keep_aside(&self, folder: &TargetFolder, partial: String, name: &str, cause: Error) -> Error {
        let substitute = Names::default().substitute(name, |name| self.has(folder, name));
        let renamed = folder.descriptor.rename_at(&partial, &folder.descriptor, &substitute);
        cause.kind.because(format!("{cause}; copied as {}", if renamed.is_ok() { substitute } else { partial }))
    }
}

fn is_hole(bytes: &[u8]) -> bool {
    let (words, rest) = bytes.as_chunks();
    bytes.len() >= LEAST_HOLE
        && words.iter().all(|word| u128::from_ne_bytes(*word) == 0)
        && rest.iter().all(|it| *it == 0)
}

fn write_all(file: &Descriptor, makes_holes: bool, fill: Fill) -> Result<Option<String>> {
    let mut offset = 0;
    fill(&mut |mut bytes| {
        if makes_holes && is_hole(bytes) {
            offset += bytes.len() as u64;
            return file.set_size(offset).map_err(failure);
        }
        while !bytes.is_empty() {
            let written = file.write(bytes, offset).map_err(failure)?;
            bytes = &bytes[written as usize..];
            offset += written;
        }
        Ok(())
    })
}

impl Sink for Local<'_> {
    type Folder = TargetFolder;

    fn find_folder(&self, argument: &str) -> Result<Option<TargetFolder>> {
        let (granted, way) = self.locate(argument)?;
        match open_folder(granted, &way, PathFlags::SYMLINK_FOLLOW) {
            Err(error) if error.kind == ErrorKind::NotADirectory => Ok(None),
            opened => absent_as_none(opened.map(|descriptor| TargetFolder { descriptor, is_new: false })),
        }
    }

    fn flaw(&self, folder: &TargetFolder, name: &str) -> Option<Flaw> {
        let too_long = || matches!(folder.descriptor.stat_at(PathFlags::empty(), name), Err(ErrorCode::NameTooLong));
        Flaw::of(name, self.takes_backslash)
            .or_else(|| (name.len() > SHORT_NAME_BYTES && too_long()).then_some(Flaw::TooLong))
    }

    fn has(&self, folder: &TargetFolder, name: &str) -> bool {
        folder.descriptor.stat_at(PathFlags::empty(), name).is_ok()
    }

    fn has_twin(&self, folder: &TargetFolder, name: &str) -> bool {
        let is_listed = |names: DirectoryEntryStream| {
            let names = std::iter::from_fn(|| names.read_directory_entry().transpose());
            names.flatten().any(|entry| entry.name == name)
        };
        self.has(folder, name) && !folder.descriptor.read_directory().is_ok_and(is_listed)
    }

    fn make_link(&self, into: &TargetFolder, name: &str, target: &str, like: &Entry) -> Result<()> {
        self.refuse_if_in_use(into, name)?;
        let folder = &into.descriptor;
        let (partial, ()) = create_partial(name, |partial| match folder.symlink_at(target, partial) {
            Err(ErrorCode::NotPermitted | ErrorCode::Unsupported) => {
                Err(ErrorKind::Unsupported.because("the target cannot hold a link"))
            }
            made => made.map_err(failure),
        })?;
        folder
            .rename_at(&partial, folder, name)
            .map_err(failure)
            .inspect_err(|_| _ = folder.unlink_file_at(&partial))?;
        self.set_times_by(like, |accessed, modified| folder.set_times_at(PathFlags::empty(), name, accessed, modified))
    }

    /// WASI resolves no path to a place outside the folder that it starts from.
    fn remove_if_leading_out(&self, top: &str, way: &str) -> Result<bool> {
        let top = self.find_folder(top)?.ok_or_else(|| failure(ErrorCode::NoEntry))?.descriptor;
        match top.stat_at(PathFlags::SYMLINK_FOLLOW, way) {
            Err(ErrorCode::NotPermitted) => top.unlink_file_at(way).map(|()| true).map_err(failure),
            _ => Ok(false),
        }
    }

    fn file(&self, folder: &TargetFolder, name: &str) -> Option<Entry> {
        let (size, modified) = match folder.descriptor.stat_at(PathFlags::empty(), name) {
            Ok(stat) if stat.type_ == DescriptorType::Directory => return None,
            Ok(stat) => (stat.size, stat.data_modification_timestamp),
            Err(_) => {
                let (size, seconds, nanoseconds) = self.replaced.filter(|_| !folder.is_new)?;
                (size, Some(Datetime { seconds, nanoseconds }))
            }
        };
        let times = Times { modified: modified.map(|time| self.zone.for_volume(time)), ..Times::default() };
        Some(Entry { id: 0, name: name.into(), kind: EntryKind::File, size, attributes: Attributes::empty(), times })
    }

    fn remove_empty_folder(&self, parent: &TargetFolder, name: &str) -> Result<()> {
        parent.descriptor.remove_directory_at(name).map_err(failure)
    }

    fn rename(&self, TargetFolder { descriptor, .. }: &TargetFolder, name: &str, new_name: &str) -> Result<()> {
        descriptor.rename_at(name, descriptor, new_name).map_err(failure)
    }

    fn read_back(&self, work: &mut dyn FnMut(ReadCopy) -> Result<()>) -> Result<()> {
        work(&|path, take| self.find(path).and_then(|(folder, file)| self.read(&folder, &file, take)))
    }

    fn make_folder(&self, TargetFolder { descriptor: parent, .. }: &TargetFolder, name: &str) -> Result<TargetFolder> {
        let is_new = match parent.create_directory_at(name) {
            Ok(()) => true,
            Err(ErrorCode::Exist) => false,
            Err(code) => return Err(failure(code)),
        };
        let explain = |error| match parent.stat_at(PathFlags::empty(), name).map(|stat| stat.type_) {
            Ok(DescriptorType::SymbolicLink) => ErrorKind::NotADirectory
                .because("the target has a link in this folder's place, and links there are not followed"),
            Ok(DescriptorType::Directory) | Err(_) => error,
            Ok(_) => ErrorKind::NotADirectory.because("the target has a file in this folder's place"),
        };
        Ok(TargetFolder { descriptor: open_folder(parent, name, PathFlags::empty()).map_err(explain)?, is_new })
    }

    fn keep_times(&self, folder: &TargetFolder, like: &Entry) -> Result<()> {
        self.set_times(&folder.descriptor, like)
    }

    fn write_file(&self, target: &TargetFolder, name: &str, like: &Entry, fill: Fill) -> Result<()> {
        self.refuse_if_in_use(target, name)?;
        let folder = &target.descriptor;
        let (partial, file) = create_partial(name, |partial| {
            let new = OpenFlags::CREATE | OpenFlags::EXCLUSIVE;
            folder.open_at(PathFlags::empty(), partial, new, DescriptorFlags::WRITE).map_err(failure)
        })?;
        let timed =
            write_all(&file, self.makes_holes, fill).map(|other_name| (other_name, self.set_times(&file, like)));
        drop(file);
        // The first failure is the one to report.
        let (other_name, timed) = timed.inspect_err(|_| _ = folder.unlink_file_at(&partial))?;
        let name = other_name.as_deref().unwrap_or(name);
        let named = folder.rename_at(&partial, folder, name);
        named.map_err(|code| self.keep_aside(target, partial, name, failure(code))).and(timed)
    }
}
