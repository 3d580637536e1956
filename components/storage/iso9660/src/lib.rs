//! The ISO 9660 file system, with Rock Ridge and Joliet. Section numbers are those of ECMA-119.

mod descriptors;
mod node;
mod record;
mod rock_ridge;

use std::convert::Infallible;

use usbstack_read_only_fs::{About, Name, Node, PageCache, Parser, Slot, damaged, is_local};
use usbstack_storage::names::Features;
use usbstack_storage::{Disk, Result};

use crate::descriptors::Descriptors;
use crate::record::{Record, flag};

usbstack_read_only_fs::driver!(
    /// ISO 9660 volumes on the disks of a `Block`.
    Iso9660 = Reader
);

/// No record crosses from one of these into the next.
const SECTOR: u64 = 2048;
const MAX_RECORD: u64 = 255;
/// Records of one file. With extents of 4 GiB that is 4 TiB.
const MAX_EXTENTS: usize = 1024;

/// The kinds of name, best first.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Naming {
    /// Its fields start this far into the system use area of each record.
    RockRidge(usize),
    Joliet,
    Plain,
}

/// An open ISO 9660 volume.
pub struct Reader<D> {
    cache: PageCache<D>,
    block: u64,
    naming: Naming,
}

/// The place of a folder's records on the disk, or of those from one file's on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Records {
    start: u64,
    end: u64,
}

impl<D: Disk> Reader<D> {
    /// The first of `records`, and the rest. `None` if its sector has no more.
    fn record(&mut self, Records { start, end }: Records) -> Result<(Option<Record>, Records)> {
        let (room, mut bytes) = (SECTOR - start % SECTOR, [0; MAX_RECORD as usize]);
        let bytes = &mut bytes[..room.min(MAX_RECORD) as usize];
        self.cache.read(start, bytes, end)?;
        let record = (bytes[0] != 0).then(|| Record::parse(bytes)).transpose()?;
        let start = start + if record.is_some() { bytes[0].into() } else { room };
        Ok((record, Records { start, end }))
    }

    /// The records of the first file in `records`: any of its associated file, and one for each extent. Then the rest.
    fn group(&mut self, mut records: Records) -> Result<(Vec<Record>, Records)> {
        let mut group = Vec::<Record>::new();
        while records.start < records.end && group.len() < MAX_EXTENTS {
            let (record, rest) = self.record(records)?;
            records = rest;
            let Some(record) = record else { continue };
            if group.first().is_some_and(|first| first.identifier != record.identifier) {
                break;
            }
            if !group.push_mut(record).has(flag::MULTI_EXTENT | flag::ASSOCIATED) {
                return Ok((group, records));
            }
        }
        Err(damaged("a file lacks its last record"))
    }

    /// A folder's own record, ".", which alone has its true size and times.
    fn own_record(&mut self, block: u64) -> Result<Record> {
        let start = block * self.block;
        let record = self.record(Records { start, end: start })?.0;
        record
            .filter(|own| own.identifier == [0] && own.has(flag::FOLDER))
            .ok_or_else(|| damaged("a folder has no \".\""))
    }

    /// Zeros follow a sector's last record only if the next would not fit. Others have taken the place of records, as
    /// they do in the image of a failing stick.
    fn check_padding(&mut self, Records { start, end }: Records) -> Result<()> {
        let room = SECTOR - start % SECTOR;
        if room <= MAX_RECORD {
            return Ok(());
        }
        let mut rest = vec![0; (end - start).min(room + SECTOR) as usize];
        self.cache.read(start, &mut rest, end)?;
        if rest.iter().any(|byte| *byte != 0) {
            return Err(damaged("a folder has zeros in place of some records"));
        }
        if room == SECTOR && end - start <= SECTOR {
            log::warn!("a folder ends in an empty sector, so it may have lost files");
        }
        Ok(())
    }

    fn name_at(&mut self, records: Records) -> Result<Slot<Records>> {
        let (Some(first), rest) = self.record(records)? else {
            return Ok(Slot {
                name: self.check_padding(records).map(|()| None),
                next: (records.start + 1).next_multiple_of(SECTOR),
            });
        };
        let (record, rest) = match first.has(flag::MULTI_EXTENT | flag::ASSOCIATED).then(|| self.group(records)) {
            None => (first, rest),
            Some(Ok((mut group, rest))) => (group.pop().unwrap_or(first), rest),
            Some(Err(error)) => return Ok(Slot { name: Err(error), next: rest.start }),
        };
        if matches!(record.identifier[..], [0 | 1]) {
            return Ok(Slot { name: Ok(None), next: rest.start });
        }
        let name = self.rock_ridge(&record).map(|fields| {
            let name = || if self.naming == Naming::Joliet { record.joliet_name() } else { record.plain_name() };
            (!fields.is_relocated).then(|| Name { bytes: fields.name.unwrap_or_else(name), target: records })
        });
        Ok(Slot { name, next: rest.start })
    }

    /// The root that has the best names.
    fn choose_tree(&mut self, descriptors: &Descriptors) -> Result<u64> {
        let primary = self.own_record(descriptors.root).and_then(|root| self.find_rock_ridge(&root));
        let (naming, root) = match (primary, descriptors.joliet_root) {
            (Ok(Some(skip)), _) => (Naming::RockRidge(skip), descriptors.root),
            (Ok(None), None) => (Naming::Plain, descriptors.root),
            (Ok(None), Some(root)) => (Naming::Joliet, root),
            (Err(error), Some(root)) if is_local(&error) => {
                log::warn!("{error}; its Joliet folders are used");
                (Naming::Joliet, root)
            }
            (Err(error), _) => return Err(error),
        };
        self.naming = naming;
        Ok(root)
    }
}

impl<D: Disk> Parser for Reader<D> {
    type Disk = D;
    type Target = Records;
    type Folder = Records;
    type Map = Infallible;

    fn is_own(cache: &mut PageCache<D>) -> Result<bool> {
        Ok(cache.peek(descriptors::FIRST + 1, 5)?.is_some_and(|id| id == descriptors::STANDARD_ID))
    }

    fn mount(mut cache: PageCache<D>) -> Result<(Self, About<Records>)> {
        let descriptors = Descriptors::read(&mut cache)?;
        if descriptors.has_later_session(&mut cache)? {
            log::warn!("the disc has several sessions, and only the first is read");
        }
        let mut reader = Self { cache, block: descriptors.block, naming: Naming::Plain };
        let start = reader.choose_tree(&descriptors)? * reader.block;
        let is_posix = matches!(reader.naming, Naming::RockRidge(_));
        let about = About {
            format: "ISO 9660".into(),
            label: descriptors.label,
            serial: 0,
            root: Records { start, end: start + SECTOR },
            cluster_size: reader.block as u32,
            capacity: descriptors.blocks * reader.block,
            dirty: false,
            features: Features::all(),
            ignores_case: !is_posix,
        };
        Ok((reader, about))
    }

    fn disk(&mut self) -> &mut impl Disk<Transfer = D::Transfer> {
        self.cache.disk()
    }

    fn free_space(&mut self) -> Result<u64> {
        Ok(0)
    }

    fn node(&mut self, records: Records) -> Result<Node<Infallible>> {
        self.read_node(records)
    }

    fn open_folder(&mut self, key: u64) -> Result<Records> {
        let start = key * self.block;
        Ok(Records { start, end: start + self.own_record(key)?.size })
    }

    fn slot(&mut self, folder: &mut Records, position: u64) -> Option<Slot<Records>> {
        let start = folder.start.checked_add(position).filter(|start| *start < folder.end)?;
        let failed = |error| Slot { name: Err(error), next: (start + 1).next_multiple_of(SECTOR) };
        let slot = self.name_at(Records { start, end: folder.end }).unwrap_or_else(failed);
        Some(Slot { next: slot.next - folder.start, ..slot })
    }
}
