use usbstack_storage::{Block, Disk, DiskId, ErrorKind, OpenOptions, Payload, Selector};
use usbstack_testkit::TestDisk;

use crate::Driver;

#[test]
fn a_write_lands_after_the_header() {
    let mut image = b"LAYER001".to_vec();
    image.resize(8192, 0);
    let below = TestDisk::memory(image, 512);
    let mut disk =
        Driver(below.clone()).open(DiskId::default(), OpenOptions { write: true, max_transfer: None }).unwrap();
    disk.write(0, &Payload::Bytes(vec![7; 512])).unwrap();
    assert_eq!(disk.info().size, 4096);
    assert_eq!(below.medium().get_ref()[4095..4097], [0, 7]);
}

#[test]
fn another_disk_is_left_to_the_next_driver() {
    let listed = Driver(TestDisk::memory(vec![0; 8192], 512)).list_disks(Selector::default());
    assert_eq!(listed.unwrap_err().kind, ErrorKind::Unrecognized);
}
