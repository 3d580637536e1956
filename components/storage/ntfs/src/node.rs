//! What a file record stands for.

use usbstack_read_only_fs::{Content, Data, File, MAX_LINK, Node, damaged, is_local, unsupported, view};
use usbstack_storage::{Attributes, Disk, Result, Times, Timestamp};
use zerocopy::FromBytes;
use zerocopy::little_endian::{U32, U64};

use crate::boot::Geometry;
use crate::compressed::Compressed;
use crate::mft::{Mft, Reference};
use crate::record::{Attribute, Record, kind};
use crate::reparse::{self, Reparse};

const ATTRIBUTES: [(u32, Attributes); 4] =
    [(1, Attributes::READ_ONLY), (2, Attributes::HIDDEN), (4, Attributes::SYSTEM), (0x20, Attributes::ARCHIVE)];
/// `FILE_ATTRIBUTE_OFFLINE` and `FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS`.
const IS_ELSEWHERE: u32 = 0x1000 | 0x40_0000;

// In the flags of an attribute.
const COMPRESSION: u16 = 0xFF;
const LZNT1: u16 = 1;
const ENCRYPTED: u16 = 0x4000;

/// Times count 100 ns from the year 1601.
const TICKS: u64 = 10_000_000;
const SECONDS_BEFORE_1970: i64 = 11_644_473_600;
const MAX_REPARSE_POINT: u64 = 16 << 10;

#[derive(FromBytes)]
#[repr(C)]
struct StandardInformation {
    created: U64,
    modified: U64,
    _changed: U64,
    accessed: U64,
    attributes: U32,
}

fn time(ticks: U64) -> Option<Timestamp> {
    let (seconds, nanoseconds) =
        ((ticks.get() / TICKS) as i64 - SECONDS_BEFORE_1970, (ticks.get() % TICKS) as u32 * 100);
    (ticks != 0).then_some(Timestamp { seconds, nanoseconds, utc_offset: Some(0) })
}

fn data(record: &Record, attribute: &Attribute, geometry: &Geometry) -> Result<Data<Compressed>> {
    if attribute.flags & ENCRYPTED != 0 {
        return Err(unsupported("a file that is encrypted with EFS"));
    }
    let Some(header) = &attribute.non_resident else {
        return Ok(Data::Inline(attribute.resident().unwrap_or_default().into()));
    };
    let (mut runs, valid) = (record.runs(kind::DATA, &attribute.name, geometry)?, header.valid.get());
    // Zeros would otherwise stand for all that a wrong size adds.
    if valid < attribute.size() && runs.size() < attribute.size() {
        return Err(damaged("the file is larger than its runs"));
    }
    match attribute.flags & COMPRESSION {
        0 if valid >= attribute.size() => Ok(Data::Runs(runs)),
        0 => {
            runs.zero_from(valid);
            Ok(Data::Runs(runs))
        }
        LZNT1 => Compressed::new(runs, geometry.cluster, header.compression_unit, valid).map(Data::Own),
        other => Err(unsupported(format_args!("compression method {other}"))),
    }
}

fn file(record: &Record, attribute: &Attribute, geometry: &Geometry) -> File<Compressed> {
    File { size: attribute.size(), data: data(record, attribute, geometry).unwrap_or_else(Data::Unreadable) }
}

/// Services for Unix, and ntfs-3g after it, keep a link or a device as a small system file.
fn interix(mft: &mut Mft<impl Disk>, record: &Record, data: &Attribute) -> Result<Option<Content<Compressed>>> {
    let value = match mft.value(record, data, MAX_LINK) {
        Err(error) if is_local(&error) => return Ok(None),
        value => value?,
    };
    Ok(match value.split_first_chunk() {
        Some((b"IntxLNK\x01", target)) => Some(Content::Link(crate::name(target))),
        Some((b"IntxCHR\0", _)) => Some(Content::Special("a character device".into())),
        Some((b"IntxBLK\0", _)) => Some(Content::Special("a block device".into())),
        _ => None,
    })
}

pub fn read(mft: &mut Mft<impl Disk>, reference: Reference) -> Result<Node<Compressed>> {
    let (record, geometry) = (mft.file(reference)?, mft.geometry);
    let standard = record.find(kind::STANDARD_INFORMATION, b"").and_then(Attribute::resident);
    let standard: StandardInformation = view(standard.unwrap_or_default(), 0)?;
    let set = ATTRIBUTES.iter().filter(|(bit, _)| standard.attributes.get() & bit != 0);
    let attributes: Attributes = set.map(|(_, attribute)| *attribute).collect();
    let point = record.find(kind::REPARSE_POINT, b"").map(|point| mft.value(&record, point, MAX_REPARSE_POINT));
    let is_elsewhere = standard.attributes.get() & IS_ELSEWHERE != 0;
    let reparse = point.transpose()?.map(|point| reparse::parse(&point, is_elsewhere)).transpose()?.flatten();

    let content = match (reparse, record.find(kind::DATA, b"")) {
        (Some(Reparse::Is(content)), _) => content,
        _ if record.is_folder() => Content::Folder(reference.number),
        (_, None) => return Err(damaged("a file has no $DATA")),
        (Some(Reparse::DataIn(what)), Some(data)) if data.size() == 0 => Content::Special(what),
        (Some(Reparse::DataIn(what)), Some(data)) => {
            Content::File(File { size: data.size(), data: Data::Unreadable(unsupported(what)) })
        }
        (None, Some(data)) => {
            let other = attributes.contains(Attributes::SYSTEM).then(|| interix(mft, &record, data)).transpose()?;
            other.flatten().unwrap_or_else(|| Content::File(file(&record, data, &geometry)))
        }
    };
    let streams = record.all(kind::DATA).filter(|stream| !stream.name.is_empty());
    let streams = streams.map(|it| (String::from_utf8_lossy(&it.name).into_owned(), file(&record, it, &geometry)));
    let times =
        Times { created: time(standard.created), modified: time(standard.modified), accessed: time(standard.accessed) };
    Ok(Node { attributes, times, content, streams: streams.collect() })
}
