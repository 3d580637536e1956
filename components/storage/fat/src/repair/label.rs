//! The label, which FAT records both in the root folder and in the boot sector.

use std::mem::offset_of;

use usbstack_clusterfs::Phase;
use usbstack_clusterfs::repair::{Cursor, Kind, Mender, Piece};
use usbstack_storage::{Disk, ErrorKind, Result};
use zerocopy::{FromZeros, transmute};

use super::sets::ESCAPE;
use crate::boot::Identity;
use crate::format::{FatFormat, NO_LABEL};
use crate::set::{ShortEntry, VOLUME_ID, short};
use crate::short_name::{DELETED, ShortName};

const BLANK: ShortName = [b' '; _];

/// The nearest valid label, as the boot sector holds it.
fn valid(label: ShortName) -> ShortName {
    let mut label = label.map(|byte| if byte == 0 { b' ' } else { byte });
    if label == BLANK {
        return NO_LABEL;
    }
    if label[0] == ESCAPE {
        label[0] = DELETED;
    }
    let spaces = label.iter().take_while(|&&byte| byte == b' ').count();
    label.rotate_left(spaces);
    // A double-byte character can have any of these as its second byte.
    let forbidden: &[u8] = if label.is_ascii() { br#"*?.,;:/\|+=<>[]""# } else { &[] };
    label.map(|byte| if byte < b' ' || forbidden.contains(&byte) { b'_' } else { byte })
}

fn as_name(mut label: ShortName) -> ShortName {
    if label[0] == DELETED {
        label[0] = ESCAPE;
    }
    label
}

/// The root's label counts, as it does in reading. The boot sector's is kept if it is the only one.
pub fn mend<D: Disk>(mender: &mut Mender<D, FatFormat>) -> Result<()> {
    let (mut root, mut cursor) = (mender.root()?, Cursor::default());
    let found = loop {
        match mender.next(&root, &mut cursor)? {
            Some((found, Piece::System)) => break Some(found),
            Some(_) => {}
            None => break None,
        }
    };
    let in_boot = mender.format.boot.identity.as_ref().map(|identity| identity.label);
    let in_root = found.as_ref().map(|found| short(&found.set).name);
    let mut label = valid(in_root.or(in_boot).unwrap_or(BLANK));
    let root_is_right = in_root.map_or(label == NO_LABEL, |name| name == as_name(label));
    if root_is_right && in_boot.is_none_or(|in_boot| in_boot == label) {
        return Ok(());
    }
    mender.mark_dirty()?;
    let name = as_name(label);
    match found {
        Some(found) => mender.put(&found.places, &[transmute!(ShortEntry { name, ..short(&found.set) })])?,
        None if root_is_right => {}
        None => match mender
            .insert(&mut root, &[transmute!(ShortEntry { name, attributes: VOLUME_ID, ..FromZeros::new_zeroed() })])
        {
            Err(error) if error.kind == ErrorKind::NoSpace => label = NO_LABEL,
            inserted => _ = inserted?,
        },
    }
    if in_boot.is_some() {
        let identity = mender.heap.geometry.dirty_flag.0 - offset_of!(Identity, state) as u64;
        mender.heap.store.write(Phase::Summary, identity + offset_of!(Identity, label) as u64, &label)?;
    }
    mender.commit()?;
    let text = crate::short_name::text(&label, mender.format.code_page, false);
    mender.log.mended(
        Kind::Label,
        None,
        format_args!("the label was invalid, or its two copies differed; it is \"{text}\""),
    );
    Ok(())
}
