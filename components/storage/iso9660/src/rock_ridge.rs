//! Rock Ridge (IEEE P1282), in the fields that each record's system use area holds (P1281).

use usbstack_read_only_fs::{MAX_LINK, damaged, slice, view};
use usbstack_storage::{Disk, Result, Times};
use zerocopy::FromBytes;
use zerocopy::little_endian::U32;

use crate::record::{Record, time};
use crate::{Naming, Reader, SECTOR};

/// Areas of one record, as in Linux.
const MAX_AREAS: usize = 32;
const FIELD_HEADER: usize = 4;
/// Where the first field lies on a CD-ROM XA.
const AFTER_XA: usize = 14;

// The flags of a part of a link's target.
const CONTINUES: u8 = 0x1;
const CURRENT: u8 = 0x2;
const PARENT: u8 = 0x4;
const ROOT: u8 = 0x8;
const LONG_TIMES: u8 = 0x80;

#[derive(FromBytes)]
#[repr(C)]
struct Continuation {
    block: [U32; 2],
    offset: [U32; 2],
    length: [U32; 2],
}

#[derive(Default)]
pub struct Fields {
    pub name: Option<Vec<u8>>,
    pub mode: Option<u32>,
    pub times: Times,
    pub link_target: Vec<u8>,
    /// The target's next part needs a slash before it.
    is_after_name: bool,
    /// The block of the folder that this file stands for, which lay too deep.
    pub child: Option<u64>,
    /// It is such a folder, in the place that it was moved to.
    pub is_relocated: bool,
    /// What keeps its bytes from being read as they lie, and the size that they stand for.
    pub packing: Option<(&'static str, u64)>,
    continuation: Option<Continuation>,
}

impl Fields {
    fn add_area(&mut self, mut area: &[u8]) -> Result<()> {
        // Padding and other systems' bytes end the list.
        while let &[first, second, length, _version, ..] = area
            && let Some((field, rest)) = area.split_at_checked(length.into())
            && let Some(body) = field.get(FIELD_HEADER..)
        {
            match (&[first, second], body) {
                (b"ST", _) => break,
                (b"CE", _) => self.continuation = Some(view(body, 0)?),
                (b"NM", [_flags, part @ ..]) => self.name.get_or_insert_default().extend(part),
                (b"PX", _) => self.mode = Some(view::<U32>(body, 0)?.get()),
                (b"TF", [flags, times @ ..]) => self.add_times(*flags, times),
                (b"SL", [_flags, parts @ ..]) => self.add_link_parts(parts)?,
                (b"CL", _) => self.child = Some(view::<U32>(body, 0)?.into()),
                (b"RE", _) => self.is_relocated = true,
                (b"ZF" | b"Z2", _) => self.packing = Some(("zisofs compression", view::<U32>(body, 4)?.into())),
                (b"SF", _) => self.packing = Some(("a sparse file of Rock Ridge", view::<U32>(body, 8)?.into())),
                _ => {}
            }
            area = rest;
        }
        Ok(())
    }

    fn add_times(&mut self, flags: u8, stored: &[u8]) {
        let mut stored = stored.chunks_exact(if flags & LONG_TIMES != 0 { 17 } else { 7 });
        let [created, modified, accessed] = [1, 2, 4].map(|bit| (flags & bit != 0).then(|| time(stored.next()?))?);
        self.times = Times { created, modified, accessed };
    }

    fn add_link_parts(&mut self, mut parts: &[u8]) -> Result<()> {
        while let &[flags, length, ..] = parts {
            let text = slice(parts, 2, length.into())?;
            self.link_target.extend(self.is_after_name.then_some(b'/'));
            self.link_target.extend(match flags & !CONTINUES {
                CURRENT => b".",
                PARENT => &b".."[..],
                ROOT => b"/",
                _ => text,
            });
            (self.is_after_name, parts) = (flags & (CONTINUES | ROOT) == 0, &parts[2 + text.len()..]);
        }
        if self.link_target.len() as u64 > MAX_LINK { Err(damaged("a link's target is too long")) } else { Ok(()) }
    }
}

impl<D: Disk> Reader<D> {
    /// If the root's "." says that the volume has Rock Ridge: the bytes to skip in each system use area.
    pub(crate) fn find_rock_ridge(&mut self, root: &Record) -> Result<Option<usize>> {
        for start in [0, AFTER_XA] {
            if let Some(area @ [b'S', b'P', _, _, 0xBE, 0xEF, skip, ..]) = root.system_use.get(start..) {
                return Ok(self.fields(area)?.mode.map(|_| usize::from(*skip)));
            }
        }
        Ok(None)
    }

    /// Empty on a volume that has none.
    pub(crate) fn rock_ridge(&mut self, record: &Record) -> Result<Fields> {
        let Naming::RockRidge(skip) = self.naming else { return Ok(Fields::default()) };
        let skip = if record.system_use.starts_with(b"SP") { 0 } else { skip };
        self.fields(record.system_use.get(skip..).unwrap_or_default())
    }

    fn fields(&mut self, first_area: &[u8]) -> Result<Fields> {
        let mut fields = Fields::default();
        fields.add_area(first_area)?;
        for _ in 0..MAX_AREAS {
            let Some(Continuation { block, offset, length }) = fields.continuation.take() else { return Ok(fields) };
            let mut area = vec![0; u64::from(length[0]).min(SECTOR) as usize];
            self.cache.read(u64::from(block[0]) * self.block + u64::from(offset[0]), &mut area, 0)?;
            fields.add_area(&area)?;
        }
        Err(damaged("a file's Rock Ridge fields do not end"))
    }
}
