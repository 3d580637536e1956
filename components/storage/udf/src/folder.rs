//! Folders, which are lists of file identifier descriptors (4/14.4).

use usbstack_read_only_fs::{Data, Name, Slot, damaged, is_local, view};
use usbstack_storage::{Disk, Result};
use zerocopy::FromBytes;
use zerocopy::little_endian::U16;

use crate::allocation::{Address, LongAd};
use crate::icb::Icb;
use crate::tag::{self, Tag};
use crate::{Reader, text};

const DELETED: u8 = 0x04;
const PARENT: u8 = 0x08;
/// A stream of the file system's own, such as a file's access list.
const METADATA: u8 = 0x10;

#[derive(FromBytes)]
#[repr(C)]
struct Identifier {
    _tag: Tag,
    _version: U16,
    characteristics: u8,
    name_length: u8,
    icb: LongAd,
    implementation_length: U16,
}

pub struct Folder {
    size: u64,
    data: Data<()>,
}

impl Folder {
    pub fn open(reader: &mut Reader<impl Disk>, icb: &Icb) -> Result<Self> {
        if icb.size > reader.cache.info().size {
            return Err(damaged(format!("a folder has {} bytes", icb.size)));
        }
        Ok(Self { size: icb.size, data: reader.data(icb)? })
    }

    pub fn slot(&self, reader: &mut Reader<impl Disk>, position: u64) -> Option<Slot<Address>> {
        (position < self.size).then(|| {
            self.identifier(reader, position).unwrap_or_else(|error| {
                let next = if is_local(&error) { self.next_sound(reader, position) } else { self.size };
                Slot { name: Err(error), next }
            })
        })
    }

    /// Descriptors cross blocks, so after damage the next is found by its checksum.
    fn next_sound(&self, reader: &mut Reader<impl Disk>, position: u64) -> u64 {
        let end = self.size.min(position + reader.block);
        (position + 4..end).step_by(4).find(|&next| self.identifier(reader, next).is_ok()).unwrap_or(end)
    }

    fn identifier(&self, reader: &mut Reader<impl Disk>, position: u64) -> Result<Slot<Address>> {
        let head = reader.part_of(&self.data, position, size_of::<Identifier>())?;
        let identifier: Identifier = view(&head, 0)?;
        let start = head.len() + usize::from(identifier.implementation_length);
        let end = start + usize::from(identifier.name_length);
        if view::<Tag>(&head, 0)?.id != tag::FILE_IDENTIFIER || end as u64 > reader.block.min(self.size - position) {
            return Err(damaged("a part of a folder is invalid"));
        }
        let length = (end.next_multiple_of(4) as u64).min(self.size - position);
        let bytes = reader.part_of(&self.data, position, length as usize)?;
        tag::verify(&bytes, None)?;
        let is_shown = identifier.characteristics & (DELETED | PARENT | METADATA) == 0;
        let name = is_shown.then(|| text::name(&bytes[start..end])).transpose();
        let name = name.map(|name| name.map(|bytes| Name { bytes, target: identifier.icb.address() }));
        Ok(Slot { name, next: position + length })
    }
}
