//! File records, and the attributes in them.

use usbstack_read_only_fs::{Runs, damaged, slice, view};
use usbstack_storage::Result;
use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U32, U64};

use crate::boot::Geometry;

/// The types of attribute.
pub mod kind {
    pub const STANDARD_INFORMATION: u32 = 0x10;
    pub const ATTRIBUTE_LIST: u32 = 0x20;
    pub const VOLUME_NAME: u32 = 0x60;
    pub const VOLUME_INFORMATION: u32 = 0x70;
    pub const DATA: u32 = 0x80;
    pub const INDEX_ROOT: u32 = 0x90;
    pub const INDEX_ALLOCATION: u32 = 0xA0;
    pub const BITMAP: u32 = 0xB0;
    pub const REPARSE_POINT: u32 = 0xC0;
    pub const END: u32 = u32::MAX;
}

/// The update sequence guards each 512 bytes, whatever the size of a sector.
const STRIDE: usize = 512;
const IN_USE: u16 = 1;
const IS_FOLDER: u16 = 2;

#[derive(FromBytes)]
#[repr(C)]
struct MultiSectorHeader {
    magic: [u8; 4],
    update_offset: U16,
    update_count: U16,
}

#[derive(FromBytes)]
#[repr(C)]
pub struct RecordHeader {
    _multi_sector_and_log: [u8; 16],
    pub sequence: U16,
    _links: U16,
    first_attribute: U16,
    flags: U16,
    _sizes: [U32; 2],
    pub base: U64,
}

#[derive(FromBytes)]
#[repr(C)]
struct AttributeHeader {
    kind: U32,
    length: U32,
    is_non_resident: u8,
    name_length: u8,
    name_offset: U16,
    flags: U16,
    _instance: U16,
}

#[derive(FromBytes)]
#[repr(C)]
struct ResidentHeader {
    length: U32,
    offset: U16,
}

/// The sizes hold only in the part that starts at cluster 0.
#[derive(FromBytes)]
#[repr(C)]
pub struct NonResidentHeader {
    first_cluster: U64,
    _last_cluster: U64,
    runs_offset: U16,
    pub compression_unit: u8,
    _reserved: [u8; 5],
    _allocated: U64,
    pub size: U64,
    pub valid: U64,
}

/// An attribute, or one part of a long one.
pub struct Attribute {
    pub kind: u32,
    /// In UTF-8.
    pub name: Vec<u8>,
    pub flags: u16,
    /// `None` if it is resident.
    pub non_resident: Option<NonResidentHeader>,
    /// Its value if it is resident, and otherwise its runs.
    body: Vec<u8>,
}

/// A file's record, with the attributes of its extension records too.
pub struct Record {
    pub header: RecordHeader,
    /// Sorted, so that the parts of one stand together and in order.
    attributes: Vec<Attribute>,
}

/// Puts back the bytes that the update sequence replaced, which also shows that the block was written whole.
pub fn undo_update_sequence(block: &mut [u8], magic: &[u8; 4], what: &str) -> Result<()> {
    let header: MultiSectorHeader = view(block, 0)?;
    let count = usize::from(header.update_count.get());
    if header.magic != *magic || count != block.len() / STRIDE + 1 {
        return Err(damaged(format!("{what} has no header")));
    }
    let sequence = slice(block, header.update_offset.get().into(), 2 * count)?.to_vec();
    for (stride, original) in block.chunks_exact_mut(STRIDE).zip(sequence.chunks(2).skip(1)) {
        if stride[STRIDE - 2..] != sequence[..2] {
            return Err(damaged(format!("{what} was only partly written")));
        }
        stride[STRIDE - 2..].copy_from_slice(original);
    }
    Ok(())
}

impl Attribute {
    fn parse(bytes: &[u8]) -> Result<Self> {
        let header: AttributeHeader = view(bytes, 0)?;
        let (non_resident, body) = if header.is_non_resident == 0 {
            let value: ResidentHeader = view(bytes, size_of::<AttributeHeader>())?;
            (None, slice(bytes, value.offset.get().into(), value.length.get() as usize)?)
        } else {
            let more: NonResidentHeader = view(bytes, size_of::<AttributeHeader>())?;
            let runs = bytes.get(more.runs_offset.get().into()..).unwrap_or_default();
            (Some(more), runs)
        };
        let name = match header.name_length {
            0 => Vec::new(),
            length => crate::name(slice(bytes, header.name_offset.get().into(), 2 * usize::from(length))?),
        };
        Ok(Self { kind: header.kind.get(), name, flags: header.flags.get(), non_resident, body: body.into() })
    }

    pub fn resident(&self) -> Option<&[u8]> {
        self.non_resident.is_none().then_some(&self.body)
    }

    pub fn size(&self) -> u64 {
        self.non_resident.as_ref().map_or(self.body.len() as u64, |header| header.size.get())
    }

    fn first_cluster(&self) -> u64 {
        self.non_resident.as_ref().map_or(0, |header| header.first_cluster.get())
    }

    /// Each run is a byte with two widths, a length, and a signed distance from the run before. A hole has no distance.
    fn decode_runs(&self, geometry: &Geometry, runs: &mut Runs) -> Result<()> {
        let (mut rest, mut cluster) = (&self.body[..], 0_i64);
        let invalid = || damaged("a file's list of runs is invalid");
        let number = |bytes: &[u8], fill: i64| bytes.iter().rev().fold(fill, |sum, &byte| sum << 8 | i64::from(byte));
        while let [widths @ 1..=u8::MAX, after @ ..] = rest {
            let widths = [widths & 0xF, widths >> 4].map(usize::from);
            let (length, after) = after.split_at_checked(widths[0]).ok_or_else(invalid)?;
            let (distance, after) = after.split_at_checked(widths[1]).ok_or_else(invalid)?;
            let length = u64::try_from(number(length, 0)).ok().filter(|_| widths[0] <= 8 && widths[1] <= 8);
            let length = length.ok_or_else(invalid)?;
            let start = match distance.last() {
                None => None,
                Some(last) => {
                    cluster =
                        cluster.checked_add(number(distance, (last.cast_signed() >> 7).into())).ok_or_else(invalid)?;
                    let start = u64::try_from(cluster).ok().filter(|start| start + length <= geometry.clusters);
                    Some(start.ok_or_else(|| damaged("a file lies outside the volume"))? * geometry.cluster)
                }
            };
            runs.push(start, length.saturating_mul(geometry.cluster))?;
            rest = after;
        }
        Ok(())
    }
}

impl Record {
    pub fn parse(mut bytes: Vec<u8>) -> Result<Self> {
        undo_update_sequence(&mut bytes, b"FILE", "its record")?;
        let header: RecordHeader = view(&bytes, 0)?;
        if header.flags.get() & IN_USE == 0 {
            return Err(damaged("its record is free"));
        }
        let (mut attributes, mut offset) = (Vec::new(), usize::from(header.first_attribute.get()));
        while view::<U32>(&bytes, offset)? != kind::END {
            let length = view::<AttributeHeader>(&bytes, offset)?.length.get() as usize;
            attributes.push(Attribute::parse(slice(&bytes, offset, length)?)?);
            offset += length;
        }
        let mut record = Self { header, attributes };
        record.sort();
        Ok(record)
    }

    pub fn extend(&mut self, extension: Self) {
        self.attributes.extend(extension.attributes);
    }

    pub fn sort(&mut self) {
        self.attributes.sort_by(|a, b| (a.kind, &a.name, a.first_cluster()).cmp(&(b.kind, &b.name, b.first_cluster())));
    }

    pub fn is_folder(&self) -> bool {
        self.header.flags.get() & IS_FOLDER != 0
    }

    /// The first part of each attribute of this kind.
    pub fn all(&self, kind: u32) -> impl Iterator<Item = &Attribute> {
        self.attributes.iter().filter(move |part| part.kind == kind && part.first_cluster() == 0)
    }

    pub fn find(&self, kind: u32, name: &[u8]) -> Option<&Attribute> {
        self.all(kind).find(|attribute| attribute.name == name)
    }

    /// The runs of an attribute, up to any part that is missing.
    pub fn runs(&self, kind: u32, name: &[u8], geometry: &Geometry) -> Result<Runs> {
        let first = self.attributes.partition_point(|part| (part.kind, &part.name[..]) < (kind, name));
        let mut runs = Runs::default();
        for part in self.attributes[first..].iter().take_while(|part| part.kind == kind && part.name == name) {
            if part.non_resident.is_some() && part.first_cluster() == runs.size() / geometry.cluster {
                part.decode_runs(geometry, &mut runs)?;
            }
        }
        Ok(runs)
    }
}
