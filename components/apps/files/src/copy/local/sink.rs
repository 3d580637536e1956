//! The granted folders, as the target of a copy.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use usbstack_app::complain;
use usbstack_app::wasip2::clocks::wall_clock::Datetime;
use usbstack_app::wasip2::filesystem::types::{Descriptor, DescriptorType, DirectoryEntryStream, ErrorCode, PathFlags};
use usbstack_storage::{Attributes, Entry, EntryKind, ErrorKind, Result, Times, Timestamp};

use super::{Local, behind, failure, open_folder, write};
use crate::args::on_stick;
use crate::batch::{self, Item};
use crate::copy::names::{Flaw, create_partial};
use crate::copy::side::{Fill, ReadCopy, Sink, Source};
use crate::copy::windows;
use crate::report::ends_the_command;
use crate::stick::absent_as_none;

/// No system refuses a name this short for its length.
const SHORT_NAME_BYTES: usize = 128;
/// A file of fewer reads gains nothing from being written beside them.
const LEAST_FILE_IN_PIECES: u64 = 4 << 20;

pub struct TargetFolder {
    descriptor: Rc<Descriptor>,
    /// This copy made it, so nothing in it is in use.
    is_new: bool,
    /// It is read when first needed.
    spellings: RefCell<Option<Spellings>>,
}

/// A folder's names, with those that this copy is about to give.
#[derive(Default)]
struct Spellings {
    exact: HashSet<String>,
    caseless: HashSet<String>,
}

impl Spellings {
    fn add(&mut self, name: String) {
        self.caseless.insert(name.to_lowercase());
        self.exact.insert(name);
    }
}

impl TargetFolder {
    fn new(descriptor: Descriptor, is_new: bool) -> Self {
        Self { descriptor: descriptor.into(), is_new, spellings: None.into() }
    }

    /// What cannot be listed counts as missing, so it is not replaced.
    fn list(&self) -> Spellings {
        let names = |stream: DirectoryEntryStream| {
            std::iter::from_fn(move || stream.read_directory_entry().transpose()).flatten().map(|entry| entry.name)
        };
        let mut spellings = Spellings::default();
        self.descriptor.read_directory().into_iter().flat_map(names).for_each(|name| spellings.add(name));
        spellings
    }
}

impl Local<'_> {
    fn times_like(&self, like: &Entry) -> batch::Times {
        let since_1970 =
            |time: Timestamp| self.zone.for_wasi(time).map(|time| Duration::new(time.seconds, time.nanoseconds));
        let times = [like.times.accessed, like.times.modified].map(|time| time.map(since_1970));
        if times[1] == Some(None) {
            complain(format_args!("warning: {}: its time is before 1970, which a copy's cannot be", like.name));
        }
        times.map(|time| time.map(Option::unwrap_or_default))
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

    /// Finishes what is being written behind. It comes before all else that makes or looks at a file.
    fn catch_up(&self) {
        let undone = self.behind.borrow_mut().wait();
        for (folder, path, item) in undone.items() {
            let Err(error) = write::item(folder, &item, self.makes_holes) else { continue };
            self.has_lost_files.set(true);
            if ends_the_command(&error) {
                return self.late_failure.set(Some(self.report.end_at(path, error)));
            }
            self.report.problem_at(path, error);
        }
    }

    /// Has `item`, which is from the source at `path`, written now or behind.
    fn put(&self, folder: &TargetFolder, path: &str, item: &Item) -> Result<()> {
        if self.behind.borrow().has_stopped || self.makes_holes && write::is_hole(item.bytes) {
            return self.flush().and_then(|()| write::item(&folder.descriptor, item, self.makes_holes));
        }
        self.behind.borrow_mut().add(&folder.descriptor, path, item);
        Ok(())
    }
}

impl Sink for Local<'_> {
    type Folder = TargetFolder;

    fn find_folder(&self, argument: &str) -> Result<Option<TargetFolder>> {
        let (granted, way) = self.locate(argument)?;
        match open_folder(granted, &way, PathFlags::SYMLINK_FOLLOW) {
            Err(error) if error.kind == ErrorKind::NotADirectory => Ok(None),
            opened => absent_as_none(opened.map(|descriptor| TargetFolder::new(descriptor, false))),
        }
    }

    fn flaw(&self, folder: &TargetFolder, name: &str) -> Option<Flaw> {
        let too_long = || matches!(folder.descriptor.stat_at(PathFlags::empty(), name), Err(ErrorCode::NameTooLong));
        Flaw::of(name, self.takes_backslash)
            .or_else(|| self.has_windows_names.then(|| windows::flaw(name))?)
            .or_else(|| (name.len() > SHORT_NAME_BYTES && too_long()).then_some(Flaw::TooLong))
    }

    fn has(&self, folder: &TargetFolder, name: &str) -> bool {
        self.catch_up();
        write::has(&folder.descriptor, name)
    }

    fn has_twin(&self, folder: &TargetFolder, name: &str) -> bool {
        let (answers, mut spellings) = (self.has(folder, name), folder.spellings.borrow_mut());
        let spellings = spellings.get_or_insert_with(|| folder.list());
        // Windows may read what is written where case counts.
        let clashes = answers || self.has_windows_names && spellings.caseless.contains(&name.to_lowercase());
        if !clashes {
            spellings.add(name.into());
        }
        clashes && !spellings.exact.contains(name)
    }

    fn has_aliases(&self) -> bool {
        self.has_aliases
    }

    fn mended(&self, name: &str) -> String {
        if self.has_windows_names { windows::mended(name) } else { name.into() }
    }

    fn make_link(&self, into: &TargetFolder, name: &str, target: &str, like: &Entry) -> Result<()> {
        self.flush()?;
        self.refuse_if_in_use(into, name)?;
        // There `..\x` and `C:x` lead out of the copy, and `NUL` to a device.
        let mut steps = target.split('/').filter(|step| self.has_windows_names && !matches!(*step, "." | ".."));
        if let Some(flaw) = steps.find_map(windows::flaw) {
            return Err(ErrorKind::InvalidName.because(format!("that target cannot be named: {flaw}")));
        }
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
        write::set_times_by(self.times_like(like), |accessed, modified| {
            folder.set_times_at(PathFlags::empty(), name, accessed, modified)
        })
    }

    /// WASI resolves no path to a place outside the folder that it starts from.
    fn remove_if_leading_out(&self, top: &str, way: &str) -> Result<bool> {
        self.flush()?;
        let top = self.find_folder(top)?.ok_or_else(|| failure(ErrorCode::NoEntry))?.descriptor;
        match top.stat_at(PathFlags::SYMLINK_FOLLOW, way) {
            Err(ErrorCode::NotPermitted) => top.unlink_file_at(way).map(|()| true).map_err(failure),
            _ => Ok(false),
        }
    }

    fn file(&self, folder: &TargetFolder, name: &str) -> Option<Entry> {
        self.catch_up();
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

    fn is_special(&self, folder: &TargetFolder, name: &str) -> bool {
        folder.descriptor.stat_at(PathFlags::empty(), name).is_ok_and(|stat| stat.type_ != DescriptorType::RegularFile)
    }

    fn remove_empty_folder(&self, parent: &TargetFolder, name: &str) -> Result<()> {
        self.flush()?;
        parent.descriptor.remove_directory_at(name).map_err(failure)
    }

    fn rename(&self, TargetFolder { descriptor, .. }: &TargetFolder, name: &str, new_name: &str) -> Result<()> {
        self.flush()?;
        descriptor.rename_at(name, descriptor, new_name).map_err(failure)
    }

    fn read_back(&self, work: &mut dyn FnMut(ReadCopy) -> Result<()>) -> Result<()> {
        self.flush()?;
        work(&|path, take| self.find(path).and_then(|(folder, file)| self.read(&folder, &file, take)))
    }

    fn make_folder(&self, TargetFolder { descriptor: parent, .. }: &TargetFolder, name: &str) -> Result<TargetFolder> {
        let is_new = match parent.create_directory_at(name) {
            Ok(()) => true,
            Err(ErrorCode::Exist) => false,
            // A file that came before may have met the same fault.
            Err(code) => return self.flush().and(Err(write::naming_failure(name, code))),
        };
        let explain = |error| match parent.stat_at(PathFlags::empty(), name).map(|stat| stat.type_) {
            Ok(DescriptorType::SymbolicLink) => ErrorKind::NotADirectory
                .because("the target has a link in this folder's place, and links there are not followed"),
            Ok(DescriptorType::Directory) | Err(_) => error,
            Ok(_) => ErrorKind::NotADirectory.because("the target has a file in this folder's place"),
        };
        Ok(TargetFolder::new(open_folder(parent, name, PathFlags::empty()).map_err(explain)?, is_new))
    }

    fn keep_times(&self, folder: &TargetFolder, (path, like): (&str, &Entry)) -> Result<()> {
        self.put(folder, path, &Item { name: "", times: self.times_like(like), bytes: &[] })
    }

    fn write_file(&self, target: &TargetFolder, name: &str, (path, like): (&str, &Entry), fill: Fill) -> Result<()> {
        self.refuse_if_in_use(target, name)?;
        let times = self.times_like(like);
        let may_go_behind = !self.behind.borrow().has_stopped && on_stick(path);
        if !may_go_behind || like.size > behind::MAX_FILE {
            let is_behind = may_go_behind && like.size >= LEAST_FILE_IN_PIECES;
            let manner = write::Manner { makes_holes: self.makes_holes, is_behind };
            return self.flush().and_then(|()| write::file(&target.descriptor, name, times, manner, fill));
        }
        let mut bytes = Vec::with_capacity(like.size as usize);
        let other_name = fill(&mut |more| {
            bytes.extend(more);
            Ok(())
        })?;
        self.put(target, path, &Item { name: other_name.as_deref().unwrap_or(name), times, bytes: &bytes })
    }

    fn checkpoint(&self, _: Option<ErrorKind>) -> Result<()> {
        self.late_failure.take().map_or(Ok(()), Err)
    }

    fn flush(&self) -> Result<()> {
        self.catch_up();
        self.checkpoint(None)
    }

    fn finish(&self) -> bool {
        self.report.ended(self.flush());
        !self.has_lost_files.get()
    }
}
