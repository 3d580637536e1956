use usbstack_exfat::Exfat;
use usbstack_storage::{EntryKind, FileSystem, FormatOptions, OpenOptions, Selector, Times, Volume};
use usbstack_testkit::TestDisk;

use crate::{Arguments, count};

#[test]
fn files_in_folders_are_counted() {
    let driver = Exfat(TestDisk::memory(vec![0; 4 << 20], 512));
    let options = FormatOptions {
        format: "exfat".into(),
        label: String::new(),
        serial: 1,
        cluster_size: None,
        max_transfer: None,
    };
    driver.format(Selector::default(), &options).unwrap();
    let mut volume = driver.open(Selector::default(), OpenOptions { write: true, max_transfer: None }).unwrap();
    let folder = volume.create(volume.info().root, "folder", EntryKind::Directory, Times::default()).unwrap();
    let file = volume.create(folder.id, "a.txt", EntryKind::File, Times::default()).unwrap();
    volume.write_bytes(file.id, 0, b"hello").and_then(|()| volume.flush()).unwrap();

    assert_eq!(count(&driver, &Arguments::default()).unwrap(), (1, 5));
    assert_eq!(count(&driver, &Arguments { ending: ".jpg".into() }).unwrap(), (0, 0));
}
