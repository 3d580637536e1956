//! Carries the kernel's requests to the tree.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{io, thread};

use fuser::{
    BsdFileFlags, Errno, FileAttr, FileHandle, FileType, FopenFlags, Generation, INodeNo, InitFlags, KernelConfig,
    LockOwner, OpenAccMode, OpenFlags, Owner, RenameFlags, ReplyAttr, ReplyCreate, ReplyData, ReplyDirectory,
    ReplyDirectoryPlus, ReplyEmpty, ReplyEntry, ReplyOpen, ReplyStatfs, ReplyWrite, Request, TimeOrNow, WriteFlags,
};
use usbstack_storage::{EntryKind, FileSystem};

use crate::Answer;
use crate::check::MAX_NAME;
use crate::read_ahead::CHUNK;
use crate::shared::Shared;
use crate::tree::{Change, Need, Tree};
use crate::watch::Watch;

/// How long the kernel may go by what it was told.
const TTL: Duration = Duration::from_secs(1);
/// An inode number is given out again only after the kernel has forgotten it.
const GENERATION: Generation = Generation(0);
/// The type bits of a mode, and those of a regular file.
const TYPE_MASK: u32 = 0o170_000;
const REGULAR: u32 = 0o100_000;

pub struct Fuse<F> {
    tree: Arc<Shared<F>>,
    writable: bool,
    watch: Watch,
}

impl<F> Fuse<F> {
    pub fn new(tree: Arc<Shared<F>>, writable: bool, watch: Watch) -> Self {
        Self { tree, writable, watch }
    }

    /// The kernel does not know that a change to "a" is one to "A", so it may keep no file's name that can change.
    /// Of a folder it keeps only the spelling that was looked up last.
    fn name_ttl(&self, entry: &FileAttr) -> Duration {
        if self.writable && entry.kind != FileType::Directory { Duration::ZERO } else { TTL }
    }

    fn with<T>(&self, work: impl FnOnce(&mut Tree<F>) -> Answer<T>) -> Answer<T> {
        self.tree.lock().as_mut().map_or(Err(Errno::EIO), work)
    }

    /// For work that the kernel takes no failure of.
    fn tell(&self, work: impl FnOnce(&mut Tree<F>)) {
        self.tree.lock().as_mut().map(work);
    }

    fn entry(&self, reply: ReplyEntry, work: impl FnOnce(&mut Tree<F>) -> Answer<FileAttr>) {
        match self.with(work) {
            Ok(attributes) => reply.entry_with_ttls(&TTL, &self.name_ttl(&attributes), &attributes, GENERATION),
            Err(errno) => reply.error(errno),
        }
        self.watch.for_next_request();
    }

    fn attributes(&self, reply: ReplyAttr, work: impl FnOnce(&mut Tree<F>) -> Answer<FileAttr>) {
        match self.with(work) {
            Ok(attributes) => reply.attr(&TTL, &attributes),
            Err(errno) => reply.error(errno),
        }
        self.watch.for_next_request();
    }

    fn empty(&self, reply: ReplyEmpty, work: impl FnOnce(&mut Tree<F>) -> Answer<()>) {
        match self.with(work) {
            Ok(()) => reply.ok(),
            Err(errno) => reply.error(errno),
        }
        self.watch.for_next_request();
    }
}

impl<F: FileSystem + Send + 'static> Fuse<F> {
    /// Answers from a thread of its own once the zeros are written, so that other requests are served meanwhile.
    fn after_zeros(&self, need: Need, answer: impl FnOnce(&Self) + Send + 'static) {
        let fuse = Self::new(self.tree.clone(), self.writable, Watch::default());
        // Without a thread the reply is dropped, which answers EIO.
        _ = thread::Builder::new().spawn(move || {
            while fuse.tree.step(|tree| tree.write_zeros_for(need)) {}
            answer(&fuse);
        });
    }

    /// Does `work` once the zeros that it needs are written.
    fn empty_after(
        &self,
        need: Need,
        reply: ReplyEmpty,
        work: impl FnOnce(&mut Tree<F>) -> Answer<()> + Send + 'static,
    ) {
        let answer = move |fuse: &Self| {
            fuse.empty(reply, |tree| {
                while tree.write_zeros_for(need) {}
                work(tree)
            });
        };
        if self.with(|tree| Ok(tree.is_long_wait(need))) == Ok(true) {
            self.after_zeros(need, answer);
        } else {
            answer(self);
        }
    }
}

fn answer_write(reply: ReplyWrite, data: &[u8], written: Answer<()>) {
    match written {
        Ok(()) => reply.written(data.len() as u32),
        Err(errno) => reply.error(errno),
    }
}

fn instant(time: TimeOrNow) -> SystemTime {
    match time {
        TimeOrNow::SpecificTime(time) => time,
        TimeOrNow::Now => SystemTime::now(),
    }
}

// Signatures are packed: they are fuser's, and most of their arguments mean nothing to a stick.
#[rustfmt::skip]
impl<F: FileSystem + Send + 'static> fuser::Filesystem for Fuse<F> {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> io::Result<()> {
        // Without attributes in listings, `ls -l` would search the folder once for each of its files.
        #[cfg(not(target_os = "macos"))]
        let wanted = InitFlags::FUSE_DO_READDIRPLUS | InitFlags::FUSE_ATOMIC_O_TRUNC;
        #[cfg(target_os = "macos")]
        let wanted = InitFlags::FUSE_ATOMIC_O_TRUNC;
        // Neither can fail: the kernel has offered these flags, and the size is within fuser's range.
        _ = config.add_capabilities(wanted & config.capabilities());
        _ = config.set_max_write(CHUNK);
        Ok(())
    }

    fn lookup(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        self.entry(reply, |tree| tree.lookup(parent.0, name));
    }

    fn forget(&self, _: &Request, ino: INodeNo, lookups: u64) {
        self.tell(|tree| tree.forget(ino.0, lookups));
    }

    fn getattr(&self, _: &Request, ino: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        self.attributes(reply, |tree| tree.attributes(ino.0));
    }

    fn readlink(&self, _: &Request, ino: INodeNo, reply: ReplyData) {
        match self.with(|tree| tree.read_link(ino.0)) {
            Ok(target) => reply.data(&target),
            Err(errno) => reply.error(errno),
        }
    }

    fn setattr(
        &self, _: &Request, ino: INodeNo, mode: Option<u32>, _uid: Option<u32>, _gid: Option<u32>, size: Option<u64>,
        accessed: Option<TimeOrNow>, modified: Option<TimeOrNow>, _: Option<SystemTime>, _: Option<FileHandle>,
        _: Option<SystemTime>, _: Option<SystemTime>, _: Option<SystemTime>, _: Option<BsdFileFlags>, _: bool,
        reply: ReplyAttr,
    ) {
        let change = Change { size, mode, accessed: accessed.map(instant), modified: modified.map(instant) };
        self.attributes(reply, |tree| tree.set_attributes(ino.0, change));
    }

    fn mknod(
        &self, request: &Request, parent: INodeNo, name: &OsStr, mode: u32, _: u32, _: u32, _: Owner, reply: ReplyEntry,
    ) {
        self.entry(reply, |tree| {
            tree.check_replacement(parent.0, name, request.pid())?;
            if mode & TYPE_MASK == REGULAR { tree.create(parent.0, name, EntryKind::File, mode) } else { Err(Errno::EPERM) }
        });
    }

    fn mkdir(&self, request: &Request, parent: INodeNo, name: &OsStr, mode: u32, _: u32, _: Owner, reply: ReplyEntry) {
        self.entry(reply, |tree| {
            tree.check_replacement(parent.0, name, request.pid())?;
            tree.create(parent.0, name, EntryKind::Directory, mode)
        });
    }

    fn symlink(&self, request: &Request, parent: INodeNo, name: &OsStr, _: &Path, _: Owner, reply: ReplyEntry) {
        self.entry(reply, |tree| tree.check_replacement(parent.0, name, request.pid()).and(Err(Errno::EPERM)));
    }

    fn link(&self, request: &Request, _: INodeNo, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        self.entry(reply, |tree| tree.check_replacement(parent.0, name, request.pid()).and(Err(Errno::EPERM)));
    }

    fn create(
        &self, request: &Request, parent: INodeNo, name: &OsStr, mode: u32, _: u32, _: i32, _: bool, _: Owner,
        reply: ReplyCreate,
    ) {
        let created = self.with(|tree| {
            tree.check_replacement(parent.0, name, request.pid())?;
            let file = tree.create(parent.0, name, EntryKind::File, mode)?;
            tree.open(file.ino.0, false).map(|()| file)
        });
        let flags = FopenFlags::FOPEN_KEEP_CACHE;
        match created {
            Ok(file) => reply.created_with_ttls(&TTL, &self.name_ttl(&file), &file, GENERATION, FileHandle(0), flags),
            Err(errno) => reply.error(errno),
        }
        self.watch.for_next_request();
    }

    fn unlink(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.empty(reply, |tree| tree.remove(parent.0, name, request.pid()));
    }

    fn rmdir(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.unlink(request, parent, name, reply);
    }

    fn rename(
        &self, request: &Request, parent: INodeNo, name: &OsStr, new_parent: INodeNo, new_name: &OsStr,
        flags: RenameFlags, _: Option<Owner>, reply: ReplyEmpty,
    ) {
        #[cfg(target_os = "linux")]
        let known = RenameFlags::RENAME_NOREPLACE;
        #[cfg(not(target_os = "linux"))]
        let known = RenameFlags::empty();
        if !known.contains(flags) {
            return reply.error(Errno::EINVAL);
        }
        self.empty(reply, |tree| {
            tree.check_replacement(new_parent.0, new_name, request.pid())?;
            tree.rename((parent.0, name), (new_parent.0, new_name), flags.is_empty())
        });
    }

    fn open(&self, _: &Request, ino: INodeNo, flags: OpenFlags, _: bool, reply: ReplyOpen) {
        // Every change passes through the kernel, so what it has cached stays true.
        let mut answer = FopenFlags::FOPEN_KEEP_CACHE;
        answer.set(FopenFlags::FOPEN_NOFLUSH, flags.acc_mode() == OpenAccMode::O_RDONLY);
        match self.with(|tree| tree.open(ino.0, flags.0 & libc::O_TRUNC != 0)) {
            Ok(()) => reply.opened(FileHandle(0), answer),
            Err(errno) => reply.error(errno),
        }
        self.watch.for_next_request();
    }

    fn read(
        &self, _: &Request, ino: INodeNo, _: FileHandle, offset: u64, length: u32, _: OpenFlags, _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        match self.tree.lock().as_mut().map_or(Err(Errno::EIO), |tree| tree.read(ino.0, offset, length)) {
            Ok(slices) => reply.data_vectored(&slices),
            Err(errno) => reply.error(errno),
        }
    }

    fn write(
        &self, _: &Request, ino: INodeNo, _: FileHandle, offset: u64, data: &[u8], _: WriteFlags, _: OpenFlags,
        _: Option<LockOwner>, reply: ReplyWrite,
    ) {
        let gap = Need::File(ino.0, offset);
        let written = self.with(|tree| {
            tree.prepare_gap(ino.0, offset, offset.saturating_add(data.len() as u64))?;
            if tree.is_long_wait(gap) { Ok(false) } else { tree.write(ino.0, offset, data).map(|()| true) }
        });
        if written != Ok(false) {
            answer_write(reply, data, written.map(drop));
            self.tell(Tree::write_if_ready);
            return self.watch.for_next_request();
        }
        let data = data.to_vec();
        self.after_zeros(gap, move |fuse| answer_write(reply, &data, fuse.with(|tree| tree.write(ino.0, offset, &data))));
    }

    fn fallocate(&self, _: &Request, ino: INodeNo, _: FileHandle, offset: u64, length: u64, mode: i32, reply: ReplyEmpty) {
        self.empty(reply, |tree| match mode {
            0 => tree.allocate(ino.0, offset.saturating_add(length)),
            _ => Err(Errno::EOPNOTSUPP),
        });
    }

    /// This is `close`.
    fn flush(&self, _: &Request, ino: INodeNo, _: FileHandle, _: LockOwner, reply: ReplyEmpty) {
        self.empty_after(Need::Close(ino.0), reply, move |tree| tree.store(ino.0));
    }

    fn release(
        &self, _: &Request, ino: INodeNo, _: FileHandle, _: OpenFlags, _: Option<LockOwner>, _: bool, reply: ReplyEmpty,
    ) {
        self.tell(|tree| tree.release(ino.0));
        reply.ok();
        self.watch.for_next_request();
    }

    fn fsync(&self, _: &Request, ino: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        self.empty_after(Need::File(ino.0, u64::MAX), reply, move |tree| tree.fsync(ino.0));
    }

    fn fsyncdir(&self, _: &Request, ino: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        self.empty(reply, |tree| tree.fsync(ino.0));
    }

    fn syncfs(&self, _: &Request, ino: INodeNo, reply: ReplyEmpty) {
        self.empty_after(Need::All, reply, move |tree| tree.fsync(ino.0));
    }

    fn opendir(&self, _: &Request, ino: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        match self.with(|tree| tree.open_folder(ino.0)) {
            Ok(handle) => reply.opened(FileHandle(handle), FopenFlags::empty()),
            Err(errno) => reply.error(errno),
        }
    }

    fn readdir(&self, _: &Request, _: INodeNo, handle: FileHandle, position: u64, mut reply: ReplyDirectory) {
        let add = |name: &OsStr, entry: &FileAttr, next| reply.add(entry.ino, next, entry.kind, name);
        match self.with(|tree| tree.list(handle.0, position, false, add)) {
            Ok(()) => reply.ok(),
            Err(errno) => reply.error(errno),
        }
    }

    fn readdirplus(&self, _: &Request, _: INodeNo, handle: FileHandle, position: u64, mut reply: ReplyDirectoryPlus) {
        let add = |name: &OsStr, entry: &FileAttr, next| {
            reply.add_with_ttls(entry.ino, next, name, &TTL, &self.name_ttl(entry), entry, GENERATION)
        };
        match self.with(|tree| tree.list(handle.0, position, true, add)) {
            Ok(()) => reply.ok(),
            Err(errno) => reply.error(errno),
        }
    }

    fn releasedir(&self, _: &Request, _: INodeNo, handle: FileHandle, _: OpenFlags, reply: ReplyEmpty) {
        self.tell(|tree| tree.release_folder(handle.0));
        reply.ok();
    }

    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        match self.with(|tree| Ok((tree.geometry, tree.free_space()?))) {
            Ok((geometry, free)) => {
                let [all, free] = [geometry.capacity, free].map(|bytes| bytes / u64::from(geometry.cluster));
                reply.statfs(all, free, free, 0, 0, geometry.cluster, MAX_NAME as u32, geometry.cluster);
            }
            Err(errno) => reply.error(errno),
        }
    }
}
