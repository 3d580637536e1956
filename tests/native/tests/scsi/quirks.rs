//! Drives with a lasting defect that Linux works round.

use std::time::Duration;

use usbstack_backend::Speed;
use usbstack_native_tests::scsi::{FORMS, Rig, open, read_all, stick};
use usbstack_scsi_bot::ScsiBot;
use usbstack_storage::{Block, Disk, ErrorKind, Form, Payload};
use usbstack_testkit::noise;
use usbstack_uas::Uas;

use crate::{Setup, TAIL};

const SIZE: usize = 64 << 10;

on_each_transport!(
    a_stick_that_only_a_port_reset_revives_is_asked_again,
    a_drive_that_hangs_on_one_command_still_serves_others,
    earlier_failures_do_not_cost_the_try_after_a_reset,
    silence_while_a_stopped_unit_starts_is_survived,
    the_last_eight_blocks_go_one_at_a_time_and_no_others,
    a_drive_that_is_out_of_space_is_not_taken_for_a_damaged_one,
    a_read_that_passes_without_data_is_repeated_at_once,
);

fn assert_writes_and_reads(rig: &Rig, disk: &mut impl Disk) {
    let new = noise(2, SIZE);
    disk.write(0, &Payload::copy_of(&new)).and_then(|()| disk.flush()).unwrap();
    assert!(rig.contents() == new);
    for form in FORMS {
        assert!(read_all(disk, SIZE, SIZE, form).unwrap() == new);
    }
}

fn a_stick_that_only_a_port_reset_revives_is_asked_again(setup: &Setup<impl Block>) {
    for (phase, commands) in ["command", "data", "status"].into_iter().flat_map(|phase| [1, 2, 3].map(|n| (phase, n))) {
        let (rig, mut disk) = setup.open(&[0; SIZE], None);
        let before = rig.counts().commands;
        rig.fault("ignore-class-reset");
        rig.fault(&format!("silent-{phase}@{}-{}", before + 1, before + commands));
        if setup.is_bulk_only && !setup.has_port_reset() {
            let outcome = disk.write(0, &Payload::Zeros(512)).and_then(|()| disk.flush());
            assert!(matches!(outcome.unwrap_err().kind, ErrorKind::Timeout | ErrorKind::Stall));
            continue;
        }
        assert_writes_and_reads(&rig, &mut disk);
        assert_eq!(rig.counts().resets, rig.counts().port_resets, "silence is met with a port reset first");
        assert!(rig.host.log().time < Duration::from_secs(45), "{phase}: {:?}", rig.host.log().time);
    }
}

#[test]
fn reset_recovery_that_does_nothing_is_followed_by_a_port_reset() {
    let rig = Rig::new(stick(&[0; SIZE]));
    let mut disk = open(&ScsiBot::new(rig.host.clone()), None).unwrap();
    rig.fault("ignore-class-reset");
    rig.fault_next_command("jam-status");
    assert_writes_and_reads(&rig, &mut disk);
    assert_eq!((rig.counts().resets, rig.counts().port_resets), (2, 1));
}

#[test]
fn silence_is_survived_where_the_grant_allows_no_port_reset() {
    fn check(rig: &Rig, driver: &impl Block) {
        let mut disk = open(driver, None).unwrap();
        rig.host.log().refuse_resets = true;
        rig.fault_next_command("silent-status");
        assert_writes_and_reads(rig, &mut disk);
    }
    for speed in [Speed::High, Speed::Super] {
        let rig = Rig::new(stick(&[0; SIZE]).speed(speed).uas().with_keyboard());
        check(&rig, &ScsiBot::new(rig.host.clone()));
        check(&rig, &Uas::new(rig.host.clone()));
        let rig = Rig::new(stick(&[0; SIZE]).speed(speed).uas_only().with_keyboard());
        check(&rig, &Uas::new(rig.host.clone()));
    }
}

fn a_drive_that_hangs_on_one_command_still_serves_others(setup: &Setup<impl Block>) {
    let (rig, mut disk) = setup.open(&[0; SIZE], None);
    // After each reset comes TEST UNIT READY, and over bulk-only REQUEST SENSE for a port reset's unit attention.
    let reads = rig.counts().commands + 1;
    let period = if setup.is_bulk_only && setup.has_port_reset() { 3 } else { 2 };
    (0..3).for_each(|attempt| rig.fault(&format!("silent-data@{}", reads + attempt * period)));
    assert_eq!(disk.read_exact(0, &mut [0; 512]).unwrap_err().kind, ErrorKind::Timeout);
    assert_eq!(rig.counts().reads, 3);
    assert_writes_and_reads(&rig, &mut disk);
}

fn earlier_failures_do_not_cost_the_try_after_a_reset(setup: &Setup<impl Block>) {
    let (rig, mut disk) = setup.open(&[7; SIZE], None);
    let next = rig.counts().commands + 1;
    rig.fault(&format!("short-data@{next}-{}", next + 2));
    rig.fault(&format!("phase-error@{}", next + 3));
    assert_eq!(*disk.read_data(0, 512, Form::Lines, &[]).unwrap(), [7; 512]);
    // Without a port reset, UAS selects its setting again, which is not counted.
    assert_eq!(rig.counts().resets, u64::from(setup.is_bulk_only || setup.has_port_reset()));
}

fn silence_while_a_stopped_unit_starts_is_survived(setup: &Setup<impl Block>) {
    let stopped = || {
        let rig = setup.rig(&[0; SIZE]);
        rig.fault("stopped");
        rig
    };
    let clean = stopped();
    open(&setup.driver(&clean), None).unwrap();
    for at in 1..=clean.counts().commands {
        let rig = stopped();
        rig.fault(&format!("silent-status@{at}"));
        assert_eq!(open(&setup.driver(&rig), None).map(|disk| disk.info().size), Ok(SIZE as u64), "command {at}");
    }
}

fn the_last_eight_blocks_go_one_at_a_time_and_no_others(setup: &Setup<impl Block>) {
    for block_size in [512, 4096] {
        let rig = Rig::new(stick(&[0; SIZE]).uas().speed(setup.speed).block_size(block_size));
        rig.fault("last-sector-bug");
        assert_writes_and_reads(&rig, &mut open(&setup.driver(&rig), None).unwrap());
        let counts = rig.counts();
        assert_eq!((counts.writes, counts.reads), (1 + 8, 2 * (1 + 8)));
        assert_eq!(counts.largest, SIZE as u64 - 8 * u64::from(block_size));
    }
    let rig = setup.rig(&[7; TAIL / 2]);
    rig.fault("last-sector-bug");
    assert_eq!(
        read_all(&mut open(&setup.driver(&rig), None).unwrap(), TAIL / 2, TAIL, Form::Held).unwrap(),
        [7; TAIL / 2]
    );
}

fn a_drive_that_is_out_of_space_is_not_taken_for_a_damaged_one(setup: &Setup<impl Block>) {
    let (rig, mut disk) = setup.open(&[0; SIZE], None);
    rig.fault("no-space");
    let error = disk.write(0, &Payload::Zeros(512)).and_then(|()| disk.flush()).unwrap_err();
    let message = "cannot write block 0: no space is left on the disk that holds this drive's data (sense 07/27/07)";
    assert_eq!(error, ErrorKind::NoSpace.because(message));
    assert_eq!(rig.counts().writes, 1);
}

fn a_read_that_passes_without_data_is_repeated_at_once(setup: &Setup<impl Block>) {
    let contents = noise(1, SIZE);
    for (form, later) in FORMS.into_iter().flat_map(|form| [1, 2, 5].map(|later| (form, later))) {
        let (rig, mut disk) = setup.open(&contents, None);
        rig.fault(&format!("no-data@{}", rig.counts().commands + later));
        assert!(read_all(&mut disk, SIZE, 4096, form).unwrap() == contents);
        assert_eq!((rig.counts().resets, rig.host.log().time), (0, Duration::ZERO));
    }
}

/// It counts rightly while it starts, so the driver cannot find it out.
fn miscounting(vendor: u16, product: u16) -> Rig {
    let rig = Rig::new(stick(&[0; SIZE]).id(vendor, product));
    rig.fault("wrong-residue@7-");
    rig
}

#[test]
fn bridges_that_are_known_to_miscount_need_no_setting() {
    for (vendor, product) in [(0x152d, 0x2329), (0x13fd, 0x3609), (0x14cd, 0x6600), (0x05e3, 0x0702)] {
        let rig = miscounting(vendor, product);
        assert_writes_and_reads(&rig, &mut open(&ScsiBot::new(rig.host.clone()), None).unwrap());
    }
}

#[test]
fn another_device_that_miscounts_is_told_of_the_setting_which_then_works() {
    const ADVICE: &str = "it may only be counting wrongly";
    let rig = miscounting(0x152d, 0x0001);
    let mut disk = open(&ScsiBot::new(rig.host.clone()), None).unwrap();
    assert!(disk.read_exact(0, &mut [0; 512]).unwrap_err().message.ends_with(ADVICE));
    assert!(disk.write(0, &Payload::Zeros(512)).and_then(|()| disk.flush()).unwrap_err().message.ends_with(ADVICE));

    let rig = miscounting(0x152d, 0x0001);
    let driver = ScsiBot::new(rig.host.clone()).configured(|transport| {
        transport.set_ignore_residue(true);
        Ok(())
    });
    assert_writes_and_reads(&rig, &mut open(&driver, None).unwrap());
}

#[test]
fn a_device_that_really_sends_too_little_is_not_told_to_ignore_it() {
    let rig = Rig::new(stick(&[0; SIZE]));
    let mut disk = open(&ScsiBot::new(rig.host.clone()), None).unwrap();
    rig.fault("short-data");
    let error = disk.read_exact(0, &mut [0; 512]).unwrap_err();
    assert_eq!(error.message, "cannot read block 0: the device keeps moving less data than it should");
}
