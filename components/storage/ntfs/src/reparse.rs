//! Reparse points (MS-FSCC, 2.1.2): links, and files whose data a filter of Windows keeps.

use usbstack_read_only_fs::{Content, slice, view};
use usbstack_storage::Result;
use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U32};

const MOUNT_POINT: u32 = 0xA000_0003;
const SYMLINK: u32 = 0xA000_000C;
const DEDUP: u32 = 0x8000_0013;
const WOF: u32 = 0x8000_0017;
const LX_SYMLINK: u32 = 0xA000_001D;
const AF_UNIX: u32 = 0x8000_0023;
const LX_FIFO: u32 = 0x8000_0024;
const LX_CHR: u32 = 0x8000_0025;
const LX_BLK: u32 = 0x8000_0026;
/// There are sixteen, which differ in the bits of [`CLOUD_VARIANT`].
const CLOUD: u32 = 0x9000_001A;
const CLOUD_VARIANT: u32 = 0xF000;

const HEADER: usize = 8;
const IS_RELATIVE: u32 = 1;

pub enum Reparse<M> {
    /// This takes the place of the file or folder.
    Is(Content<M>),
    /// A file's own `$DATA` is not its content. The words name the kind of file.
    DataIn(String),
}

#[derive(FromBytes)]
#[repr(C)]
struct Names {
    substitute_offset: U16,
    substitute_length: U16,
    _print_name: [U16; 2],
}

fn link<M>(point: &[u8], has_flags: bool) -> Result<Content<M>> {
    let (names, after) = (view::<Names>(point, HEADER)?, HEADER + size_of::<Names>());
    let is_relative = has_flags && view::<U32>(point, after)?.get() & IS_RELATIVE != 0;
    let start = after + if has_flags { 4 } else { 0 } + usize::from(names.substitute_offset.get());
    let target = crate::text(slice(point, start, names.substitute_length.get().into())?).replace('\\', "/");
    let whole = target.strip_prefix("/??/").unwrap_or(&target);
    Ok(match whole.split_once(':') {
        Some((drive, path)) if drive.len() == 1 => {
            Content::DriveLink { path: path.into(), elsewhere: format!("//?/{whole}") }
        }
        _ if is_relative && target.starts_with('/') => Content::DriveLink { path: target.clone(), elsewhere: target },
        _ if is_relative => Content::Link(target.into()),
        _ => Content::Link(format!("//?/{whole}").into()),
    })
}

/// `None` if it changes nothing for a reader. `is_elsewhere` says that the file's data has not all been downloaded.
pub fn parse<M>(point: &[u8], is_elsewhere: bool) -> Result<Option<Reparse<M>>> {
    let special = |mode| Reparse::Is(Content::special(mode));
    Ok(Some(match view::<U32>(point, 0)?.get() {
        tag @ (MOUNT_POINT | SYMLINK) => Reparse::Is(link(point, tag == SYMLINK)?),
        // After its version.
        LX_SYMLINK => Reparse::Is(Content::Link(point.get(HEADER + 4..).unwrap_or_default().into())),
        AF_UNIX => special(0o140_000),
        LX_FIFO => special(0o010_000),
        LX_CHR => special(0o020_000),
        LX_BLK => special(0o060_000),
        WOF => Reparse::DataIn("a file with WOF compression (XPRESS or LZX)".into()),
        DEDUP => Reparse::DataIn("a deduplicated file".into()),
        tag if tag & !CLOUD_VARIANT == CLOUD && !is_elsewhere => return Ok(None),
        tag if tag & !CLOUD_VARIANT == CLOUD => Reparse::DataIn("a file whose data is kept in the cloud".into()),
        tag => Reparse::DataIn(format!("a reparse point of type {tag:#010x}")),
    }))
}
