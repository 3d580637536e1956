//! NTFS, ext, ISO 9660, UDF, BitLocker and LUKS, as far as their tools make them without root.

mod ciphers;
mod links;
mod reading;

use crate::common::Desk;

/// An ext4 stick with what `script` makes in an empty folder.
fn ext4(script: &str) -> Desk {
    let desk = Desk::new(16 << 20, &["true"]);
    desk.sh(&format!("mkdir t; (cd t; {script}); mke2fs -qF -t ext4 -b 1024 -d t stick.img"));
    desk
}
