//! What keeps the bus busy: hints, writes behind, and one round trip for a command.

use std::sync::Arc;
use std::time::{Duration, Instant};

use usbstack_backend::Speed;
use usbstack_native::Native;
use usbstack_native_tests::scsi::{FORMS, Rig, open, read_all, stick};
use usbstack_scsi_bot::ScsiBot;
use usbstack_storage::{Block, Chunk, Disk, Extent, Form, Payload};
use usbstack_testkit::noise;
use usbstack_uas::Uas;

use crate::Setup;

const SIZE: usize = 256 << 10;

on_each_transport!(
    a_hinted_read_starts_before_the_last_returns_and_is_sent_once,
    nothing_is_read_ahead_without_a_hint,
    the_rest_of_a_long_read_is_the_first_hint,
    a_read_in_between_does_not_waste_a_hinted_one,
    a_write_returns_before_its_status,
);

fn a_hinted_read_starts_before_the_last_returns_and_is_sent_once(setup: &Setup<impl Block>) {
    for form in FORMS {
        let contents = noise(1, SIZE);
        let (rig, mut disk) = setup.open(&contents, None);
        disk.read(0, 512, form, &[Extent { offset: 9000, length: 9000 }]).unwrap();
        assert_eq!(rig.counts().reads, 2);
        assert!(*disk.read_data(10_000, 8000, form, &[]).unwrap() == contents[10_000..18_000]);
        assert_eq!(rig.counts().reads, 2);
    }
}

fn nothing_is_read_ahead_without_a_hint(setup: &Setup<impl Block>) {
    let (rig, mut disk) = setup.open(&vec![0; SIZE], None);
    let useless = [(SIZE as u64, 512), (u64::MAX, u32::MAX), (0, 0)].map(|(offset, length)| Extent { offset, length });
    disk.read(0, 4096, Form::Held, &[]).unwrap();
    disk.read(4096, 4096, Form::Held, &useless).unwrap();
    assert_eq!(rig.counts().bytes_read, 8192);
}

fn the_rest_of_a_long_read_is_the_first_hint(setup: &Setup<impl Block>) {
    let (rig, mut disk) = setup.open(&vec![0; SIZE], Some(8192));
    assert_eq!(disk.read(0, 12_288, Form::Held, &[]).unwrap().len(), 8192);
    assert_eq!(rig.counts().bytes_read, 12_288);
    let (rig, mut disk) = setup.open(&vec![0; SIZE], Some(8192));
    read_all(&mut disk, SIZE, 20_480, Form::Held).unwrap();
    assert_eq!(rig.counts().bytes_read, SIZE as u64);
}

fn a_read_in_between_does_not_waste_a_hinted_one(setup: &Setup<impl Block>) {
    let (rig, mut disk) = setup.open(&vec![0; SIZE], None);
    disk.read(0, 512, Form::Held, &[Extent { offset: 512, length: 512 }]).unwrap();
    disk.read_exact(100_000, &mut [0; 4]).unwrap();
    disk.read(512, 512, Form::Held, &[]).unwrap();
    assert_eq!(rig.counts().reads, 3);
}

fn a_write_returns_before_its_status(setup: &Setup<impl Block>) {
    let (rig, mut disk) = setup.open(&vec![0; SIZE], None);
    disk.write(0, &Payload::Zeros(4096)).unwrap();
    assert!(rig.host.log().live >= 2, "its data and its status are in flight");
    disk.flush().unwrap();
    assert_eq!((rig.counts().writes, rig.counts().flushes), (1, 1));
    assert_eq!(rig.host.log().live, 0);
}

#[test]
fn bulk_only_submits_command_data_and_status_before_it_waits() {
    let rig = Rig::new(stick(&vec![0; SIZE]));
    let mut disk = open(&ScsiBot::new(rig.host.clone()), None).unwrap();
    rig.host.log().most_live = 0;
    disk.read(0, 512, Form::Lines, &[]).unwrap();
    assert_eq!(rig.host.log().most_live, 3);
}

#[test]
fn uas_queues_several_hints() {
    for speed in [Speed::High, Speed::Super] {
        let rig = Rig::new(stick(&vec![0; SIZE]).uas().speed(speed));
        let mut disk = open(&Uas::new(rig.host.clone()), None).unwrap();
        // With streams, an unpaced stick would finish each command as it came.
        rig.fault("silent-status");
        let hints = [1, 2, 3, 4, 5].map(|block| Extent { offset: block * 512, length: 512 });
        assert!(disk.read(0, 512, Form::Held, &hints).is_err());
        assert_eq!(rig.counts().most_queued, 4);
    }
}

#[test]
fn a_paced_stick_is_no_faster_than_its_pace() {
    let rig = Rig::new(stick(&vec![0; 4 * SIZE]).speed(Speed::High).paced());
    let mut disk = open(&ScsiBot::new(Native::new(Arc::new(rig.bus))), None).unwrap();
    let start = Instant::now();
    read_all(&mut disk, 4 * SIZE, SIZE, Form::Held).unwrap();
    assert!(start.elapsed() >= Duration::from_secs_f64(4.0 * SIZE as f64 / 40e6));
}

#[test]
fn a_device_that_is_only_slow_keeps_hand_off() {
    let contents = noise(1, SIZE);
    let rig = Rig::new(stick(&contents));
    let mut disk = open(&ScsiBot::new(Native::new(Arc::new(rig.bus.clone()))), None).unwrap();
    rig.fault_next_command("slow-data=800");
    assert!(read_all(&mut disk, SIZE, SIZE, Form::Held).unwrap() == contents);
    assert!(matches!(disk.read(0, 512, Form::Held, &[]).unwrap(), Chunk::Held { .. }));
    assert_eq!(rig.counts().resets, 0);
}

#[test]
fn uas_cuts_no_read_short_on_a_stick_that_takes_time() {
    for speed in [Speed::High, Speed::Super] {
        let contents = noise(1, 4 * SIZE);
        let rig = Rig::new(stick(&contents).uas().speed(speed).paced());
        let mut disk = open(&Uas::new(Native::new(Arc::new(rig.bus.clone()))), None).unwrap();
        assert!(read_all(&mut disk, 4 * SIZE, SIZE / 4, Form::Held).unwrap() == contents);
        assert_eq!(rig.counts().bytes_read, contents.len() as u64);
    }
}
