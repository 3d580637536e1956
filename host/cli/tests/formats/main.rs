//! The read-only formats against their referees: Linux, ntfs-3g, dislocker and cryptsetup.
//! Run them with `./justw test-formats FOLDER`.

mod ciphers;
#[path = "../common/mod.rs"]
mod common;
mod file_systems;
mod images;
#[path = "../kernel/lab/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the kernel suite uses the rest")]
mod lab;
mod listing;
mod mutations;
mod trees;
