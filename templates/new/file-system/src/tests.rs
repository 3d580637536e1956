use usbstack_storage::{ErrorKind, FileSystem, Form, OpenOptions, Selector, Volume};
use usbstack_testkit::TestDisk;

use crate::Driver;

#[test]
fn the_file_is_what_follows_the_header() {
    let mut image = b"ONEFILE1hello.txt".to_vec();
    image.resize(512, 0);
    image.extend([7; 1024]);
    let mut volume = Driver(TestDisk::memory(image, 512)).open(Selector::default(), OpenOptions::default()).unwrap();
    let file = volume.lookup(volume.info().root, "hello.txt").unwrap();
    assert_eq!(*volume.read_data(file.id, 0, 4096, Form::Bytes, &[]).unwrap(), [7; 1024]);
}

#[test]
fn another_disk_is_left_to_the_next_driver() {
    let opened = Driver(TestDisk::memory(vec![0; 4096], 512)).open(Selector::default(), OpenOptions::default());
    assert_eq!(opened.err().unwrap().kind, ErrorKind::Unrecognized);
}
