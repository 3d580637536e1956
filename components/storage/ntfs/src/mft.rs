//! The master file table, which has a record for each file, and is a file itself.

use usbstack_read_only_fs::{PageCache, Runs, damaged, is_local, view};
use usbstack_storage::{Disk, ErrorKind, Result};
use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U32, U64};

use crate::boot::Geometry;
use crate::record::{Attribute, Record, kind};

/// Windows' own limit. It names up to 8192 extension records.
const MAX_ATTRIBUTE_LIST: u64 = 256 << 10;
/// Extension records that can lie in a part of the table that only another of them describes.
const MAX_PASSES: usize = 32;

/// A record's number, and how often that record has been used. 0 is any time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub number: u64,
    sequence: u16,
}

#[derive(FromBytes)]
#[repr(C)]
struct ListEntry {
    _kind: U32,
    length: U16,
    _name_and_first_cluster: [u8; 10],
    record: U64,
}

impl Reference {
    pub const VOLUME: Self = Self::new(3);
    pub const ROOT: Self = Self::new(5);
    pub const BITMAP: Self = Self::new(6);

    pub const fn new(stored: u64) -> Self {
        Self { number: stored & ((1 << 48) - 1), sequence: (stored >> 48) as u16 }
    }

    /// `$MFT`, `$Extend` and the others that Windows never shows.
    pub fn is_system(self) -> bool {
        self.number < 16
    }
}

pub struct Mft<D> {
    pub cache: PageCache<D>,
    pub geometry: Geometry,
    runs: Runs,
}

impl<D: Disk> Mft<D> {
    pub fn open(cache: PageCache<D>, geometry: Geometry) -> Result<Self> {
        let mut mft = Self { cache, geometry, runs: Runs::default() };
        match mft.find_itself(geometry.mft[0]) {
            Err(error) if is_local(&error) => {
                mft.find_itself(geometry.mft[1]).map_err(|_| error.clone().context("$MFT"))?;
                log::warn!("$MFT: {error}; its copy in $MFTMirr is used");
            }
            found => found?,
        }
        Ok(mft)
    }

    fn find_itself(&mut self, start: u64) -> Result<()> {
        let mut bytes = vec![0; self.geometry.record as usize];
        self.cache.read(start, &mut bytes, start.saturating_add(16 * self.geometry.record))?;
        let mut own = Record::parse(bytes)?;
        let mut missing = self.extensions(&own, 0)?;
        for _ in 0..MAX_PASSES {
            self.runs = own.runs(kind::DATA, b"", &self.geometry)?;
            let known = self.runs.size() / self.geometry.record;
            let reached = Vec::from_iter(missing.extract_if(.., |extension| extension.number < known));
            if reached.is_empty() {
                break;
            }
            // A lost extension costs only the records that it describes, which say so when they are read.
            for extension in reached {
                match self.extension(extension, 0) {
                    Ok(record) => own.extend(record),
                    Err(error) if is_local(&error) => log::warn!("a part of $MFT is lost: {error}"),
                    Err(error) => return Err(error),
                }
            }
            own.sort();
        }
        self.file(Reference::ROOT).map(drop).map_err(|error| error.context("the root folder"))
    }

    fn record(&mut self, Reference { number, sequence }: Reference) -> Result<Record> {
        let size = self.geometry.record;
        if number >= self.runs.size() / size {
            return Err(damaged(format!("its record, {number}, is outside $MFT")));
        }
        let record = Record::parse(self.runs.read(&mut self.cache, number * size, size as usize)?)?;
        if sequence != 0 && record.header.sequence != sequence {
            return Err(damaged("its record is now another file's"));
        }
        Ok(record)
    }

    fn extension(&mut self, reference: Reference, base: u64) -> Result<Record> {
        let record = self.record(reference)?;
        match record.header.base.get() {
            stored @ 1.. if Reference::new(stored).number == base => Ok(record),
            _ => Err(damaged("its attribute list names another file's record")),
        }
    }

    /// The other records that have attributes of the file `number`.
    fn extensions(&mut self, base: &Record, number: u64) -> Result<Vec<Reference>> {
        let Some(list) = base.find(kind::ATTRIBUTE_LIST, b"") else { return Ok(Vec::new()) };
        let (list, mut found, mut offset) = (self.value(base, list, MAX_ATTRIBUTE_LIST)?, Vec::new(), 0);
        while offset < list.len() {
            let entry: ListEntry = view(&list, offset)?;
            found.push(Reference::new(entry.record.get()));
            offset += usize::from(entry.length.get()).max(size_of::<ListEntry>());
        }
        found.sort_unstable();
        found.dedup_by_key(|extension| extension.number);
        found.retain(|extension| extension.number != number);
        Ok(found)
    }

    pub fn file(&mut self, reference: Reference) -> Result<Record> {
        let mut record = self.record(reference)?;
        if record.header.base != 0 {
            return Err(damaged("its record is part of another file"));
        }
        for extension in self.extensions(&record, reference.number)? {
            record.extend(self.extension(extension, reference.number)?);
        }
        record.sort();
        Ok(record)
    }

    /// All of an attribute that is metadata, and has at most `limit` bytes.
    pub fn value(&mut self, file: &Record, attribute: &Attribute, limit: u64) -> Result<Vec<u8>> {
        if let Some(value) = attribute.resident() {
            return Ok(value.into());
        }
        if attribute.size() > limit {
            let message = format!("its attribute {:#x} has more than {limit} bytes", attribute.kind);
            return Err(ErrorKind::Limit.because(message));
        }
        file.runs(attribute.kind, &attribute.name, &self.geometry)?.read(&mut self.cache, 0, attribute.size() as usize)
    }
}
