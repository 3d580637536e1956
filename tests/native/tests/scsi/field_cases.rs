//! Ways in which real bulk-only sticks have broken other drivers.

use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::Duration;

use usbstack_backend::{Backend, Speed};
use usbstack_emulator::storage::{Medium, Stick};
use usbstack_exfat::Exfat;
use usbstack_native::Native;
use usbstack_native_tests::scsi::{FORMS, Rig, TestHost, open, read_all, stick};
use usbstack_scsi_bot::ScsiBot;
use usbstack_storage::{Block, Chunk, Disk, ErrorKind, Form, FormatOptions, Payload, Selector, Volume};
use usbstack_testkit::noise;

const SIZE: usize = 256 << 10;
const STEP: usize = 32 << 10;
/// To read it all. The last eight blocks take one each.
const READS: u64 = (SIZE / STEP) as u64 + 8;
/// One expiry of the status read that is queued behind the data.
const BRIEF: Duration = Duration::from_millis(300);

type BotDisk = <ScsiBot<TestHost> as Block>::Disk;

fn contents() -> Vec<u8> {
    noise(1, SIZE)
}

fn faulty(faults: &[&str]) -> Rig {
    let rig = Rig::new(stick(&contents()));
    faults.iter().for_each(|fault| rig.fault(fault));
    rig
}

fn disk(rig: &Rig) -> BotDisk {
    open(&ScsiBot::new(rig.host.clone()), None).unwrap()
}

#[track_caller]
fn assert_reads_right(disk: &mut impl Disk, form: Form) {
    assert!(read_all(disk, SIZE, STEP, form).unwrap() == contents(), "wrong bytes as {form:?}");
}

fn hands_off(disk: &mut impl Disk) -> bool {
    matches!(disk.read(0, 512, Form::Held, &[]).unwrap(), Chunk::Held { .. })
}

/// Reads everything in each form, with the faults on the first read, and gives each rig and disk back.
fn survives(faults: &[&str]) -> [(Rig, BotDisk); 2] {
    FORMS.map(|form| {
        let rig = faulty(&[]);
        let mut disk = disk(&rig);
        faults.iter().for_each(|fault| rig.fault_next_command(fault));
        assert_reads_right(&mut disk, form);
        assert!(rig.host.log().time < BRIEF, "{faults:?} took {:?}", rig.host.log().time);
        (rig, disk)
    })
}

// B1
#[test]
fn a_broken_get_max_lun_means_one_unit() {
    for fault in ["stall-max-lun", "empty-max-lun", "silent-max-lun"] {
        let rig = faulty(&[fault]);
        assert_reads_right(&mut disk(&rig), Form::Held);
        assert!(rig.host.log().time <= Duration::from_secs(1));
    }
}

// B2
#[test]
fn an_empty_slot_and_a_cd_are_passed_over_without_waiting() {
    let cd = || Medium::memory(vec![0; SIZE]);
    for first in [Stick::without_units().empty_slot(), Stick::without_units().cd(cd())] {
        let rig = Rig::new(first.disk(Medium::memory(contents())));
        let mut disk = disk(&rig);
        assert_eq!(disk.info().id.unit, 1);
        assert_reads_right(&mut disk, Form::Held);
        assert_eq!(rig.host.log().time, Duration::ZERO);
    }
}

// B2
#[test]
fn a_reader_with_only_empty_slots_has_no_medium() {
    let rig = Rig::new(Stick::without_units().cd(Medium::memory(vec![0; SIZE])).empty_slot().empty_slot());
    let error = ScsiBot::new(rig.host).list_disks(Selector::default()).unwrap_err();
    assert_eq!(error.kind, ErrorKind::NoMedium);
    assert_eq!(error.message, "1209:0001 unit 1: there is no medium in the drive (sense 02/3A/00)");
}

// B3
#[test]
fn a_slow_start_is_waited_for_and_a_first_read_that_is_not_ready_is_repeated() {
    let rig = faulty(&["slow-start=1000"]);
    let mut disk = open(&ScsiBot::new(Native::new(Arc::new(rig.bus.clone()))), None).unwrap();
    assert!(rig.counts().commands < 100, "it pauses between tries");
    rig.fault_next_command("not-ready");
    assert_reads_right(&mut disk, Form::Held);
    survives(&["not-ready"]);
}

// B3
#[test]
fn a_unit_that_is_never_ready_ends_in_its_sense() {
    let rig = faulty(&["not-ready"]);
    let error = ScsiBot::new(rig.host.clone()).list_disks(Selector::default()).unwrap_err();
    assert_eq!(error.kind, ErrorKind::NotReady);
    assert!(error.message.ends_with("(sense 02/04/01)"), "{error}");
    assert!(rig.host.log().time < Duration::from_secs(16));
}

#[test]
fn a_stopped_unit_is_started() {
    assert_reads_right(&mut disk(&faulty(&["stopped"])), Form::Held);
}

// B4
#[test]
fn a_status_in_place_of_the_data_never_becomes_data() {
    for (rig, mut disk) in survives(&["skip-data"]) {
        assert_eq!(rig.counts().resets, 0);
        assert!(!hands_off(&mut disk));
    }
}

// B4
#[test]
fn a_status_in_place_of_a_reply_shorter_than_itself_is_recognised() {
    // The first five commands are INQUIRY, TEST UNIT READY, REQUEST SENSE, TEST UNIT READY and READ CAPACITY.
    let rig = faulty(&["skip-data@5"]);
    assert_eq!(disk(&rig).info().size, SIZE as u64);
    assert_eq!((rig.counts().resets, rig.host.log().time), (0, Duration::ZERO));
}

// B5
#[test]
fn a_stalled_data_phase_is_cleared_and_the_status_read_without_a_reset() {
    for faults in [&["stall-data"][..], &["short-then-stall"], &["stall-status"], &["stall-data", "stall-status"]] {
        for (rig, _) in survives(faults) {
            assert_eq!((rig.counts().resets, rig.host.log().time), (0, Duration::ZERO), "{faults:?}");
        }
    }
}

// B5
#[test]
fn a_status_that_keeps_stalling_leads_to_reset_recovery() {
    for (rig, _) in survives(&["stall-data", "jam-status"]) {
        assert_eq!(rig.counts().resets, 1);
    }
}

// B5
#[test]
fn a_stalled_write_is_sent_again_without_a_reset() {
    for fault in ["stall-data", "short-then-stall"] {
        let (rig, new) = (faulty(&[]), noise(2, SIZE));
        let mut disk = disk(&rig);
        rig.fault_next_command(fault);
        disk.write(0, &Payload::copy_of(&new)).unwrap();
        disk.flush().unwrap();
        assert!(rig.contents() == new);
        assert_eq!((rig.counts().resets, rig.host.log().time), (0, Duration::ZERO));
    }
}

// B6
#[test]
fn an_empty_packet_before_the_status_leaves_the_data_good() {
    for (rig, _) in survives(&["extra-packet"]) {
        assert_eq!((rig.counts().reads, rig.counts().resets), (READS, 0));
    }
    for form in FORMS {
        assert_reads_right(&mut disk(&faulty(&["extra-packet"])), form);
    }
}

// B7
#[test]
fn the_residue_of_a_device_that_cannot_count_is_ignored() {
    for (fault, form) in ["wrong-residue", "wrong-residue@5-"].into_iter().flat_map(|f| FORMS.map(|form| (f, form))) {
        let rig = faulty(&[fault]);
        let mut disk = disk(&rig);
        assert_reads_right(&mut disk, form);
        assert_eq!(rig.counts().reads, READS);
        disk.write(0, &Payload::Zeros(512)).and_then(|()| disk.flush()).unwrap();
        assert!(hands_off(&mut disk));
    }
}

// B7
#[test]
fn on_other_devices_a_residue_means_a_short_transfer() {
    for form in FORMS {
        let rig = faulty(&[]);
        let mut disk = disk(&rig);
        rig.fault_next_command("wrong-residue");
        assert!(*disk.read_data(0, 4096, form, &[]).unwrap() == contents()[..2048]);
    }
}

#[test]
fn short_data_under_a_clean_status_is_read_again() {
    survives(&["hidden-short-data"]);
}

// B8
#[test]
fn addresses_count_in_the_reported_block_size() {
    for form in FORMS {
        let mut disk = disk(&Rig::new(stick(&contents()).block_size(4096)));
        assert_eq!((disk.info().block_size, disk.info().size), (4096, SIZE as u64));
        assert!(*disk.read_data(5000, 9000, form, &[]).unwrap() == contents()[5000..14000]);
    }
}

// B8
#[test]
fn a_three_terabyte_disk_is_reached_to_its_last_block() {
    const LARGE: u64 = 3_000_000_000_000;
    let (image, block) = (tempfile::NamedTempFile::new().unwrap(), noise(3, 512));
    image.as_file().set_len(LARGE).unwrap();
    let mut disk = disk(&Rig::new(Stick::new(Medium::writable_image(image.path()).unwrap())));
    assert_eq!(disk.info().size, LARGE);
    disk.write(LARGE - 512, &Payload::copy_of(&block)).unwrap();
    assert_eq!(*disk.read_data(LARGE - 512, 512, Form::Held, &[]).unwrap(), block);
    let mut stored = vec![0; 512];
    image.as_file().read_exact_at(&mut stored, LARGE - 512).unwrap();
    assert_eq!(stored, block);
}

// B9
#[test]
fn an_unknown_flush_succeeds_and_is_not_sent_again() {
    let rig = faulty(&["no-flush"]);
    let mut disk = disk(&rig);
    for _ in 0..3 {
        disk.write(0, &Payload::Zeros(512)).and_then(|()| disk.flush()).unwrap();
    }
    assert_eq!(rig.counts().flushes, 1);
}

// B9
#[test]
fn an_unknown_flush_counts_under_any_key_but_a_lost_or_locked_medium_does_not() {
    for (key, code, flushed) in
        [(0, 0x20, true), (2, 0x20, true), (4, 0x20, true), (5, 0x24, true), (2, 0x3a, false), (7, 0x74, false)]
    {
        let rig = faulty(&["no-flush"]);
        let mut disk = disk(&rig);
        rig.host.log().tamper = Some(Box::new(move |completion| {
            if let sense @ [0x70, ..] = &mut completion.data[..] {
                (sense[2], sense[12]) = (key, code);
            }
        }));
        disk.write(0, &Payload::Zeros(512)).unwrap();
        assert_eq!((disk.flush().is_ok(), rig.counts().flushes), (flushed, 1), "{key:02x}/{code:02x}");
    }
}

// B9
#[test]
fn a_medium_error_fails_the_flush() {
    let mut disk = disk(&faulty(&["bad-flush"]));
    disk.write(0, &Payload::Zeros(512)).unwrap();
    assert_eq!(
        disk.flush().unwrap_err().message,
        "cannot flush the drive's cache: the medium is damaged (sense 03/0C/00)"
    );
}

// B10
#[test]
fn commands_stay_within_what_sticks_of_that_speed_take() {
    for (speed, blocks) in [(Speed::High, 240), (Speed::Super, 2048)] {
        let (rig, new) = (Rig::new(stick(&vec![0; 3 << 20]).speed(speed)), noise(4, 3 << 20));
        rig.fault(&format!("max-blocks={blocks}"));
        let mut disk = disk(&rig);
        disk.write(0, &Payload::Bytes(new.clone())).unwrap();
        assert!(read_all(&mut disk, new.len(), new.len(), Form::Held).unwrap() == new);
        assert_eq!(rig.counts().largest, blocks * 512);
    }
}

// B10
#[test]
fn a_stick_that_takes_only_small_commands_can_be_formatted() {
    let rig = Rig::new(stick(&vec![0; 2 << 20]));
    rig.fault("max-blocks=64");
    let driver = Exfat(ScsiBot::new(rig.host.clone()));
    let format = |max_transfer| {
        let options =
            FormatOptions { format: "exfat".into(), label: "".into(), serial: 1, cluster_size: None, max_transfer };
        driver.format(Selector::default(), &options).map_err(|error| error.kind)
    };
    assert_eq!((format(Some(32 << 10)), rig.counts().largest), (Ok(()), 32 << 10));
    // Without the option, each write that is refused is halved.
    assert_eq!(format(None), Ok(()));
    assert_eq!(&rig.contents()[3..8], b"EXFAT");
}

// B11
#[test]
fn qemus_stick_gets_one_transfer_at_a_time_and_no_timeout() {
    for form in FORMS {
        let rig = Rig::new(stick(&contents()).id(0x46f4, 0x0001));
        rig.fault("lose-status");
        let mut disk = disk(&rig);
        assert_reads_right(&mut disk, form);
        disk.write(0, &Payload::Zeros(512)).and_then(|()| disk.flush()).unwrap();
        assert!(!hands_off(&mut disk));
        let log = rig.host.log();
        assert_eq!((log.time, log.most_live), (Duration::ZERO, 1));
    }
}

// B11
#[test]
fn an_unlisted_device_that_loses_a_status_once_goes_stepwise_from_then_on() {
    for form in FORMS {
        let rig = faulty(&[]);
        let mut disk = disk(&rig);
        rig.fault("lose-status");
        assert_reads_right(&mut disk, form);
        rig.host.log().most_live = 0;
        assert_reads_right(&mut disk, form);
        let log = rig.host.log();
        assert!(log.time < BRIEF);
        assert_eq!((log.most_live, rig.counts().resets), (1, 0));
    }
}

// H3
#[test]
fn no_setting_is_sent_without_need_so_two_runs_work() {
    let rig = faulty(&["fragile-configuration", "stall-set-interface"]);
    for _ in 0..2 {
        assert_reads_right(&mut disk(&rig), Form::Held);
    }
    assert_eq!((rig.counts().resets, rig.host.log().time), (0, Duration::ZERO));
}

// H3
#[test]
fn an_unconfigured_stick_is_configured() {
    let rig = faulty(&["fragile-configuration"]);
    let handle = rig.bus.devices().unwrap()[0].open().unwrap();
    handle.detach_kernel_driver(0).and_then(|()| handle.set_configuration(None)).unwrap();
    drop(handle);
    assert_reads_right(&mut disk(&rig), Form::Held);
}
