//! The file system over any [`Format`].

mod audit;
mod bad_clusters;
mod commit;
mod index;
mod lookup;
mod losses;
mod moved;
mod node;
mod read;
mod rename;
mod scan;
mod space;
mod tree;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use node::ROOT;
use read::Keeper;
pub use scan::Slots;
use usbstack_storage::{
    Attributes, Chunk, Disk, Entry, EntryId, EntryKind, FileRange, FileSystem, Form, Listing, Merged, Parcel, Payload,
    Result, Times, VolumeInfo,
};

use crate::gaps::Gaps;
use crate::{Format, Geometry, Heap, Store, Stream, Summary, UpCase};

/// An open exFAT or FAT volume.
pub struct ClusterFs<D, F> {
    format: F,
    heap: Heap<D>,
    summary: Summary,
    /// Loaded when a name is first looked up.
    up_case: Option<UpCase>,
    indexes: index::Indexes,
    /// The files read or hinted at lately.
    streams: BTreeMap<EntryId, Stream>,
    /// The free clusters of a volume that is only read.
    counted_free: Option<u32>,
    writable: bool,
    /// Known only if writable, as are the fields below.
    free: Gaps,
    /// Clusters that are free once the entries that owned them are off the disk.
    released: Gaps,
    /// Clusters that are marked in use, but that no file or folder needs.
    orphaned: Gaps,
    /// Clusters to mark bad once the entries that owned them are off the disk.
    retired: Vec<u32>,
    moved: moved::MovedClusters,
    losses: losses::Losses,
    /// Entries that this writer gave a name that may have another normal form.
    named_here: BTreeSet<EntryId>,
    /// Entries made since the last commit. No cut can lose what the disk never had.
    uncommitted: BTreeSet<EntryId>,
    /// The first clusters of the folders among them.
    unreachable: BTreeSet<u32>,
    /// Files that were extended and not yet written to their end.
    unfilled: BTreeMap<EntryId, Stream>,
}

impl<D: Disk, F: Format> ClusterFs<D, F> {
    pub(crate) fn mount(mut format: F, store: Store<D>, geometry: Geometry) -> Result<Self> {
        let mut heap = Heap::new(store, geometry);
        let summary = format.survey(&mut heap)?;
        Ok(Self {
            format,
            heap,
            summary,
            up_case: None,
            indexes: index::Indexes::default(),
            streams: BTreeMap::new(),
            counted_free: None,
            writable: false,
            free: Gaps::default(),
            released: Gaps::default(),
            orphaned: Gaps::default(),
            retired: Vec::new(),
            moved: Default::default(),
            losses: Default::default(),
            named_here: BTreeSet::new(),
            uncommitted: BTreeSet::new(),
            unreachable: BTreeSet::new(),
            unfilled: BTreeMap::new(),
        })
    }
}

impl<D: Disk, F: Format> FileSystem for ClusterFs<D, F> {
    type Transfer = D::Transfer;

    fn info(&self) -> VolumeInfo {
        VolumeInfo {
            disk: self.heap.store.info.clone(),
            format: self.summary.format.into(),
            label: self.summary.label.clone(),
            serial: self.summary.serial,
            root: ROOT,
            cluster_size: self.heap.geometry.cluster_size,
            capacity: self.heap.geometry.capacity(),
            max_file_size: F::MAX_FILE_SIZE,
            dirty: self.summary.dirty,
        }
    }

    fn free_space(&mut self) -> Result<u64> {
        let clusters = self.free_clusters()?;
        Ok(self.heap.geometry.size_of(clusters))
    }

    fn lookup(&mut self, folder: EntryId, name: &str) -> Result<Entry> {
        self.look_up(folder, name)
    }

    fn stat(&mut self, id: EntryId) -> Result<Entry> {
        Ok(self.load(id)?.entry())
    }

    fn list_folder(&mut self, folder: EntryId, cursor: u64) -> Result<Listing> {
        self.list(folder, cursor)
    }

    fn read(
        &mut self,
        file: EntryId,
        offset: u64,
        length: u32,
        form: Form,
        next: &[FileRange],
    ) -> Result<Chunk<D::Transfer>> {
        self.read_file(FileRange { file, offset, length }, form, next, Keeper::Driver).map(|plain| plain.chunk)
    }

    fn read_merged(&mut self, range: FileRange, form: Form, next: &[FileRange]) -> Result<Merged<D::Transfer>> {
        self.read_file(range, form, next, Keeper::Reader)
    }

    fn create(&mut self, folder: EntryId, name: &str, kind: EntryKind, times: Times) -> Result<Entry> {
        self.change(|fs| fs.create_entry(folder, name, kind, times))
    }

    fn write(&mut self, file: EntryId, offset: u64, data: &Payload) -> Result<()> {
        self.write_parcel(file, offset, &data.clone().into())
    }

    fn write_parcel(&mut self, file: EntryId, offset: u64, data: &Parcel) -> Result<()> {
        self.change(|fs| fs.write_file(file, offset, data))
    }

    fn set_size(&mut self, file: EntryId, size: u64) -> Result<()> {
        self.change(|fs| fs.resize(file, size))
    }

    fn set_times(&mut self, id: EntryId, times: Times) -> Result<()> {
        self.change(|fs| fs.edit(id, |set| F::set_times(set, times)))
    }

    fn set_attributes(&mut self, id: EntryId, attributes: Attributes) -> Result<()> {
        self.change(|fs| fs.edit(id, |set| F::set_attributes(set, attributes)))
    }

    fn rename(&mut self, id: EntryId, folder: EntryId, name: &str, replace: bool) -> Result<Entry> {
        if replace {
            self.settle_before_replacing(folder, name)?;
        }
        self.change(|fs| fs.move_entry(id, folder, name, replace))
    }

    fn remove(&mut self, id: EntryId) -> Result<()> {
        self.change(|fs| fs.remove_entry(id))
    }

    fn flush(&mut self) -> Result<()> {
        if self.writable { self.uninterrupted(Self::finish) } else { Ok(()) }
    }
}
