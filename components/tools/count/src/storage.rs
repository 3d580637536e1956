use std::sync::atomic::Ordering::Relaxed;

use usbstack_storage::{
    Attributes, Block, Chunk, Disk, DiskId, DiskInfo, Entry, EntryId, EntryKind, Extent, FileRange, FileSystem, Form,
    FormatOptions, Listing, Merged, OpenOptions, Parcel, Payload, Result, Selector, Times, Volume, VolumeInfo,
};

use crate::{Counted, HANDED_OFF, call, copied};

/// Counts a read, and its bytes by the form that they came in.
fn read<T>(below: impl FnOnce() -> Result<Chunk<T>>) -> Result<Chunk<T>> {
    let result = call(below);
    match &result {
        Ok(chunk @ (Chunk::Bytes(_) | Chunk::Lines(_))) => copied(chunk.len() as usize),
        Ok(Chunk::Held { length, .. }) => _ = HANDED_OFF.fetch_add((*length).into(), Relaxed),
        Ok(Chunk::Zeros(_)) | Err(_) => {}
    }
    result
}

/// Counts a write's bytes. Zeros cross as a number.
fn sent(data: &Parcel) -> &Parcel {
    if data.is_handed_off() {
        HANDED_OFF.fetch_add(data.len() as u64, Relaxed);
    } else if !data.is_zeros() {
        copied(data.len());
    }
    data
}

impl<B: Block> Block for Counted<B> {
    type Disk = Counted<B::Disk>;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        call(|| self.0.list_disks(selector))
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Self::Disk> {
        call(|| self.0.open(id, options).map(Counted))
    }
}

impl<D: Disk> Disk for Counted<D> {
    type Transfer = D::Transfer;

    fn info(&self) -> DiskInfo {
        call(|| self.0.info())
    }

    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<D::Transfer>> {
        read(|| self.0.read(offset, length, form, next))
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        self.write_parcel(offset, &data.clone().into())
    }

    fn write_parcel(&mut self, offset: u64, data: &Parcel) -> Result<()> {
        call(|| self.0.write_parcel(offset, sent(data)))
    }

    fn command_cost(&self) -> u32 {
        self.0.command_cost()
    }

    calls! {
        flush() -> ();
        set_format(format: &str) -> ();
    }
}

impl<V: Volume> Volume for Counted<V> {
    type FileSystem = Counted<V::FileSystem>;

    fn open(&self, selector: Selector, options: OpenOptions) -> Result<Self::FileSystem> {
        call(|| self.0.open(selector, options).map(Counted))
    }

    fn format(&self, selector: Selector, options: &FormatOptions) -> Result<()> {
        call(|| self.0.format(selector, options))
    }
}

impl<F: FileSystem> FileSystem for Counted<F> {
    type Transfer = F::Transfer;

    fn info(&self) -> VolumeInfo {
        call(|| self.0.info())
    }

    fn read(
        &mut self,
        file: EntryId,
        offset: u64,
        length: u32,
        form: Form,
        next: &[FileRange],
    ) -> Result<Chunk<F::Transfer>> {
        read(|| self.0.read(file, offset, length, form, next))
    }

    fn read_merged(&mut self, range: FileRange, form: Form, next: &[FileRange]) -> Result<Merged<F::Transfer>> {
        let mut places = Vec::new();
        let chunk = read(|| {
            self.0.read_merged(range, form, next).map(|merged| {
                places = merged.places;
                merged.chunk
            })
        })?;
        Ok(Merged { chunk, places })
    }

    fn write(&mut self, file: EntryId, offset: u64, data: &Payload) -> Result<()> {
        self.write_parcel(file, offset, &data.clone().into())
    }

    fn write_parcel(&mut self, file: EntryId, offset: u64, data: &Parcel) -> Result<()> {
        call(|| self.0.write_parcel(file, offset, sent(data)))
    }

    calls! {
        free_space() -> u64;
        lookup(folder: EntryId, name: &str) -> Entry;
        stat(id: EntryId) -> Entry;
        list_folder(folder: EntryId, cursor: u64) -> Listing;
        create(folder: EntryId, name: &str, kind: EntryKind, times: Times) -> Entry;
        set_size(file: EntryId, size: u64) -> ();
        set_times(id: EntryId, times: Times) -> ();
        set_attributes(id: EntryId, attributes: Attributes) -> ();
        rename(id: EntryId, folder: EntryId, name: &str, replace: bool) -> Entry;
        remove(id: EntryId) -> ();
        flush() -> ();
    }
}
