//! A drive reports a lost cached write only once, and no later flush may hide it.

use usbstack_native_tests::scsi::{FORMS, Rig, open, read_all};
use usbstack_storage::{Block, Disk, ErrorKind, Payload};
use usbstack_testkit::noise;

use crate::{Setup, TAIL};

const SIZE: usize = 8 << 10;
const DEFERRED_WRITE_ERROR: &[u8] = &[0x71, 0, 3, 0, 0, 0, 0, 10, 0, 0, 0, 0, 0x0c, 0];
const IN_DESCRIPTOR_FORMAT: &[u8] = &[0x73, 3, 0x0c, 0, 0, 0, 0, 0];
const LOST: &str = "cannot flush the drive's cache: an earlier write failed: the medium is damaged (sense 03/0C/00)";

on_each_transport!(
    a_deferred_error_at_any_command_spares_it_and_fails_every_later_flush,
    a_medium_or_hardware_error_fails_the_flush_though_a_retry_passes,
    a_deferred_refusal_is_not_taken_for_a_drive_without_a_cache,
    a_deferred_recovered_error_loses_nothing_and_the_command_is_sent_again,
    a_loss_before_the_start_or_on_another_medium_fails_no_flush,
);

/// The command that is `later` after the next is not run, and gets this sense data.
fn refuse(rig: &Rig, later: u64, sense: &[u8]) {
    rig.fault(&format!("unit-attention@{}", rig.counts().commands + 1 + later));
    let sense = sense.to_vec();
    rig.host.log().tamper = Some(Box::new(move |completion| {
        // Bulk-only fetches it alone, and UAS has it after the 16 bytes of a sense unit.
        let start = if completion.data.first() == Some(&3) { 16 } else { 0 };
        if let Some(data @ [0x70, 0, 6, ..]) = completion.data.get_mut(start..) {
            data[..sense.len()].copy_from_slice(&sense);
        }
    }));
}

fn fixed(response_code: u8, key: u8, code: u8) -> [u8; 14] {
    [response_code, 0, key, 0, 0, 0, 0, 10, 0, 0, 0, 0, code, 0]
}

fn a_deferred_error_at_any_command_spares_it_and_fails_every_later_flush(setup: &Setup<impl Block>) {
    for (sense, form) in [DEFERRED_WRITE_ERROR, IN_DESCRIPTOR_FORMAT].into_iter().zip(FORMS) {
        // Two writes, two reads and the flush.
        for later in 0..5 {
            let (rig, new) = (setup.rig(&[0; SIZE + TAIL]), noise(1, SIZE));
            let driver = setup.driver(&rig);
            let mut disk = open(&driver, Some(SIZE as u32 / 2)).unwrap();
            refuse(&rig, later, sense);
            disk.write(0, &Payload::copy_of(&new)).unwrap();
            assert!(read_all(&mut disk, SIZE, SIZE / 2, form).unwrap() == new);
            for _ in 0..2 {
                assert_eq!(disk.flush().unwrap_err().message, LOST, "command {later}");
            }
            assert_eq!(rig.counts().flushes, 1, "the rest of the cache is saved");
            assert_eq!(open(&driver, None).unwrap().flush().unwrap_err().message, LOST);
        }
    }
}

fn a_medium_or_hardware_error_fails_the_flush_though_a_retry_passes(setup: &Setup<impl Block>) {
    // An aborted command says nothing about the cache.
    for (key, expected) in [(3, Err(ErrorKind::Device)), (4, Err(ErrorKind::Device)), (0xb, Ok(()))] {
        let (rig, mut disk) = setup.open(&[0; SIZE + TAIL], None);
        refuse(&rig, 1, &fixed(0x70, key, 0x0c));
        for flushes in 1..=2 {
            disk.write(0, &Payload::Zeros(512)).unwrap();
            assert_eq!((disk.flush().map_err(|error| error.kind), rig.counts().flushes), (expected, flushes));
        }
    }
}

fn a_deferred_refusal_is_not_taken_for_a_drive_without_a_cache(setup: &Setup<impl Block>) {
    let (rig, mut disk) = setup.open(&[0; SIZE + TAIL], None);
    refuse(&rig, 1, &fixed(0x71, 5, 0x21));
    disk.write(0, &Payload::Zeros(512)).unwrap();
    assert_eq!((disk.flush().unwrap_err().kind, rig.counts().flushes), (ErrorKind::Device, 1));
}

fn a_deferred_recovered_error_loses_nothing_and_the_command_is_sent_again(setup: &Setup<impl Block>) {
    for later in 0..2 {
        let ((rig, mut disk), new) = (setup.open(&[0; SIZE + TAIL], None), noise(1, SIZE));
        refuse(&rig, later, &fixed(0x71, 1, 0x0c));
        disk.write(0, &Payload::copy_of(&new)).and_then(|()| disk.flush()).unwrap();
        assert!(rig.contents()[..SIZE] == new && rig.counts().flushes == 1);
    }
}

fn a_loss_before_the_start_or_on_another_medium_fails_no_flush(setup: &Setup<impl Block>) {
    let rig = setup.rig(&[0; SIZE + TAIL]);
    let driver = setup.driver(&rig);
    let write = || open(&driver, None).and_then(|mut disk| disk.write(0, &Payload::Zeros(512)).and(disk.flush()));
    refuse(&rig, 2, DEFERRED_WRITE_ERROR);
    write().unwrap();
    refuse(&rig, 1, DEFERRED_WRITE_ERROR);
    assert_eq!(write().unwrap_err().message, LOST);
    rig.host.log().tamper = None;
    rig.fault_next_command("medium-change");
    assert_eq!(write().unwrap_err().kind, ErrorKind::NoMedium);
    write().unwrap();
}
