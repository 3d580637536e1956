//! `check`, `bench` and `new`. The suite `tools` builds the projects.

mod applications;
mod bench;
mod check;
mod new;

use crate::common::Folder;

/// With `exfat.img`, and these test components.
fn folder_with(guests: &[&str]) -> Folder {
    let folder = Folder::default().with_exfat();
    guests.iter().for_each(|name| folder.write(&format!("{name}.wasm"), usbstack_test_artifacts::bytes(name)));
    folder
}
