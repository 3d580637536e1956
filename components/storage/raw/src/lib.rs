//! A volume with one read-only file for each unit of a drive, and one for each partition. It reads no file system.

#![deny(missing_docs)]

use usbstack_partition::Layout;
use usbstack_storage::{
    Attributes, Block, Chunk, Disk, DiskId, DiskInfo, Entry, EntryId, EntryKind, Error, ErrorKind, Extent, FileRange,
    FileSystem, Form, FormatOptions, Listing, OpenOptions, Payload, Result, Selector, Times, Volume, VolumeInfo,
};

/// Files count on from it.
const ROOT: EntryId = 1;

/// The disks that a [`Block`] offers, as files such as `unit0.img` and `unit0-partition1.img`.
pub struct Raw<B>(pub B);

/// What [`Raw`] opens.
pub struct Images<D> {
    disks: Vec<D>,
    files: Vec<Image>,
    /// Why a table, or part of one, gave no files.
    faults: Vec<Error>,
}

struct Image {
    name: String,
    /// An index of `disks`.
    disk: usize,
    start: u64,
    size: u64,
}

fn read_only<T>() -> Result<T> {
    Err(ErrorKind::ReadOnly.because("raw disks are shown read-only"))
}

fn name_of(DiskId { unit, partition, .. }: DiskId) -> String {
    if partition == 0 { format!("unit{unit}.img") } else { format!("unit{unit}-partition{partition}.img") }
}

impl<B: Block> Volume for Raw<B> {
    type FileSystem = Images<B::Disk>;

    /// With a partition in `selector`, only that one is shown.
    fn open(&self, selector: Selector, options: OpenOptions) -> Result<Self::FileSystem> {
        if options.write {
            return read_only();
        }
        let mut images = Images { disks: Vec::new(), files: Vec::new(), faults: Vec::new() };
        for DiskInfo { id, size, .. } in
            self.0.list_disks(Selector { partition: selector.partition.or(Some(0)), ..selector })?
        {
            let disk = images.disks.len();
            images.disks.push(self.0.open(id, options)?);
            images.files.push(Image { name: name_of(id), disk, start: 0, size });
            if selector.partition.is_some() {
                continue;
            }
            let fault = match self.0.open(id, options).and_then(Layout::read) {
                Ok(Layout { partitions, unreadable, warnings, .. }) => {
                    let areas = partitions.into_iter().map(|listed| listed.disk);
                    images.files.extend(areas.map(|DiskInfo { id, start, size, .. }| Image {
                        name: name_of(id),
                        disk,
                        start,
                        size,
                    }));
                    images
                        .faults
                        .extend(warnings.into_iter().map(|text| ErrorKind::Damaged.because(text).context(name_of(id))));
                    unreadable
                }
                Err(error) if matches!(error.kind, ErrorKind::Damaged | ErrorKind::Device) => Some(error),
                Err(error) => return Err(error),
            };
            images.faults.extend(fault.map(|error| error.context(format_args!("the partitions of {}", name_of(id)))));
        }
        if images.disks.is_empty() { Err(ErrorKind::NoDisk.because("there is no disk")) } else { Ok(images) }
    }

    fn format(&self, _: Selector, _: &FormatOptions) -> Result<()> {
        read_only()
    }
}

impl<D: Disk> Images<D> {
    fn image(&self, id: EntryId) -> Result<&Image> {
        if id == ROOT {
            return Err(ErrorKind::IsADirectory.because("is a folder"));
        }
        let index = id.checked_sub(ROOT + 1).and_then(|index| usize::try_from(index).ok());
        index.and_then(|index| self.files.get(index)).ok_or_else(|| ErrorKind::NotFound.because("no such file"))
    }

    fn entries(&mut self, folder: EntryId) -> Result<Vec<Entry>> {
        if folder != ROOT {
            return Err(ErrorKind::NotADirectory.because("not a folder"));
        }
        (1..=self.files.len() as u64).map(|number| self.stat(ROOT + number)).collect()
    }

    /// The disk that a range lies on, and as much of it as the file has.
    fn locate(&self, FileRange { file, offset, length }: FileRange) -> Result<Option<(usize, Extent)>> {
        let image = self.image(file)?;
        let length = image.size.saturating_sub(offset).min(length.into()) as u32;
        Ok((length > 0).then(|| (image.disk, Extent { offset: image.start + offset, length })))
    }
}

impl<D: Disk> FileSystem for Images<D> {
    type Transfer = D::Transfer;

    fn info(&self) -> VolumeInfo {
        let (disk, capacity) = (self.disks[0].info(), self.disks.iter().map(|disk| disk.info().size).sum());
        let (format, label, cluster_size) = ("raw".into(), String::new(), disk.block_size);
        VolumeInfo {
            disk,
            format,
            label,
            serial: 0,
            root: ROOT,
            cluster_size,
            capacity,
            max_file_size: capacity,
            dirty: false,
        }
    }

    fn free_space(&mut self) -> Result<u64> {
        Ok(0)
    }

    fn lookup(&mut self, folder: EntryId, name: &str) -> Result<Entry> {
        let found = self.entries(folder)?.into_iter().find(|entry| entry.name == name);
        found.ok_or_else(|| ErrorKind::NotFound.because("no such file"))
    }

    fn stat(&mut self, id: EntryId) -> Result<Entry> {
        let (name, kind, size) = match id {
            ROOT => (String::new(), EntryKind::Directory, 0),
            _ => self.image(id).map(|image| (image.name.clone(), EntryKind::File, image.size))?,
        };
        Ok(Entry { id, name, kind, size, attributes: Attributes::empty(), times: Times::default() })
    }

    fn list_folder(&mut self, folder: EntryId, _: u64) -> Result<Listing> {
        Ok(Listing { entries: self.entries(folder)?, skipped: self.faults.clone(), next: None })
    }

    fn read(
        &mut self,
        file: EntryId,
        offset: u64,
        length: u32,
        form: Form,
        next: &[FileRange],
    ) -> Result<Chunk<D::Transfer>> {
        let Some((disk, extent)) = self.locate(FileRange { file, offset, length })? else { return Ok(Chunk::Zeros(0)) };
        let hints = next.iter().filter_map(|&hint| self.locate(hint).ok()?);
        let hints = Vec::from_iter(hints.filter(|(other, _)| *other == disk).map(|(_, extent)| extent));
        self.disks[disk].read(extent.offset, extent.length, form, &hints)
    }

    fn create(&mut self, _: EntryId, _: &str, _: EntryKind, _: Times) -> Result<Entry> {
        read_only()
    }

    fn write(&mut self, _: EntryId, _: u64, _: &Payload) -> Result<()> {
        read_only()
    }

    fn set_size(&mut self, _: EntryId, _: u64) -> Result<()> {
        read_only()
    }

    fn set_times(&mut self, _: EntryId, _: Times) -> Result<()> {
        read_only()
    }

    fn set_attributes(&mut self, _: EntryId, _: Attributes) -> Result<()> {
        read_only()
    }

    fn rename(&mut self, _: EntryId, _: EntryId, _: &str, _: bool) -> Result<Entry> {
        read_only()
    }

    fn remove(&mut self, _: EntryId) -> Result<()> {
        read_only()
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }
}
