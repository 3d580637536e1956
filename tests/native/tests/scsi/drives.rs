//! Choosing a drive and a unit.

use usbstack_cache::Cache;
use usbstack_emulator::Emulator;
use usbstack_emulator::gadget::Loopback;
use usbstack_emulator::storage::{Medium, Stick};
use usbstack_native_tests::scsi::{Rig, TestHost, open, stick};
use usbstack_scsi_bot::ScsiBot;
use usbstack_storage::{Block, Disk, DiskId, ErrorKind, OpenOptions, Result, Selector};
use usbstack_uas::Uas;

fn refusal(block: &impl Block, selector: Selector) -> (ErrorKind, String) {
    let error = block.list_disks(selector).unwrap_err();
    (error.kind, error.message)
}

#[test]
fn without_a_drive_there_is_no_disk() {
    let bus = Emulator::new();
    bus.plug(Loopback::bulk());
    assert_eq!(refusal(&ScsiBot::new(TestHost::new(&bus)), Selector::default()).0, ErrorKind::NoDisk);
}

#[test]
fn of_several_drives_only_the_chosen_one_is_opened_and_only_once() {
    let rig = Rig::new(stick(&[0; 512]));
    rig.bus.plug(stick(&[0; 1024]).id(0x0781, 0x5581));
    let driver = ScsiBot::new(rig.host.clone());
    let (kind, message) = refusal(&driver, Selector::default());
    assert!(kind == ErrorKind::Ambiguous && message.contains("1209:0001, 0781:5581"), "{message}");
    assert_eq!(refusal(&driver, Selector { drive: Some(2), ..Selector::default() }).0, ErrorKind::NoDisk);
    let info = driver.list_disks(Selector { drive: Some(1), ..Selector::default() }).unwrap().remove(0);
    assert_eq!((info.size, &*info.description), (1024, "usbstack Emulated stick"));
    for _ in 0..2 {
        assert_eq!(driver.open(info.id, OpenOptions::default()).unwrap().info(), info);
    }
    assert_eq!((rig.host.log().opens, rig.counts().commands), (1, 0));
}

#[test]
fn units_are_listed_in_order_and_a_wrong_choice_is_named() {
    fn check(driver: &impl Block) {
        let disks = driver.list_disks(Selector::default()).unwrap();
        assert_eq!(disks.iter().map(|disk| (disk.id.unit, disk.size)).collect::<Vec<_>>(), [(0, 512), (2, 1024)]);
        let unit = |unit| refusal(driver, Selector { unit: Some(unit), ..Selector::default() }).1;
        let cd = driver.list_disks(Selector { unit: Some(1), ..Selector::default() }).unwrap().remove(0);
        assert_eq!((cd.size, cd.writable), (2048, false));
        assert_eq!(driver.list_disks(Selector::default()).unwrap(), disks);
        assert_eq!(unit(3), "1209:0001 has no unit 3; its last is 2");
        assert_eq!(refusal(driver, Selector { partition: Some(1), ..Selector::default() }).0, ErrorKind::NoDisk);
    }
    let rig = Rig::new(stick(&[0; 512]).cd(Medium::memory(vec![0; 2048])).disk(Medium::memory(vec![0; 1024])).uas());
    check(&ScsiBot::new(rig.host.clone()));
    check(&Uas::new(rig.host.clone()));
}

#[test]
fn a_write_protected_stick_is_not_opened_for_writing() {
    let driver = ScsiBot::new(Rig::new(Stick::new(Medium::memory(vec![0; 512]).write_protected())).host);
    assert!(!driver.list_disks(Selector::default()).unwrap()[0].writable);
    let error = driver.open(DiskId::default(), OpenOptions { write: true, max_transfer: None }).err().unwrap();
    assert_eq!((error.kind, &*error.message), (ErrorKind::ReadOnly, "1209:0001 is write-protected"));
}

#[test]
fn an_odd_block_size_and_a_transfer_below_one_block_are_refused() {
    let odd = ScsiBot::new(Rig::new(stick(&[0; 5200]).block_size(520)).host);
    assert_eq!(refusal(&odd, Selector::default()).0, ErrorKind::Unsupported);
    let error = open(&ScsiBot::new(Rig::new(stick(&[0; 512])).host), Some(100)).err().unwrap();
    assert_eq!(error.kind, ErrorKind::InvalidArgument);
}

#[test]
fn uas_names_the_driver_for_a_stick_that_lacks_it() {
    let refused = refusal(&Uas::new(Rig::new(stick(&[0; 512])).host), Selector::default());
    assert_eq!(refused, (ErrorKind::Unsupported, "1209:0001 has no UAS interface; use the scsi-bot driver".into()));
}

#[test]
fn a_drive_that_another_program_holds_is_busy() {
    let rig = Rig::new(stick(&[0; 512]));
    let _holder = open(&ScsiBot::new(rig.host.clone()), None).unwrap();
    assert_eq!(refusal(&ScsiBot::new(rig.host.clone()), Selector::default()).0, ErrorKind::Busy);
}

#[test]
fn after_a_replug_the_old_disk_is_gone_and_a_new_one_opens() {
    let rig = Rig::new(stick(&[0; 512]));
    let driver = ScsiBot::new(rig.host.clone());
    let mut old = open(&driver, None).unwrap();
    rig.port.replug();
    assert_eq!(old.read_exact(0, &mut [0]).unwrap_err().kind, ErrorKind::Disconnected);
    open(&driver, None).unwrap().read_exact(0, &mut [0]).unwrap();
}

#[test]
fn a_cache_serves_nothing_of_one_card_for_another() {
    fn byte(disk: &mut impl Disk, offset: u64) -> Result<u8> {
        let mut byte = [0];
        disk.read_exact(offset, &mut byte).map(|()| byte[0])
    }
    for noticed_by_the_old_disk in [true, false] {
        let rig = Rig::new(stick(&[1; 4096]));
        let driver = Cache::new(ScsiBot::new(rig.host.clone()));
        let mut old = open(&driver, None).unwrap();
        assert_eq!(byte(&mut old, 0), Ok(1));
        rig.port.with(|stick| *stick.medium(0).unwrap() = Medium::memory(vec![2; 4096]));
        rig.fault_next_command("medium-change");
        if noticed_by_the_old_disk {
            assert_eq!(byte(&mut old, 512).unwrap_err().kind, ErrorKind::NoMedium);
        } else {
            assert_eq!(byte(&mut open(&driver, None).unwrap(), 0).unwrap_err().kind, ErrorKind::NoMedium);
        }
        assert_eq!(byte(&mut old, 0).unwrap_err().kind, ErrorKind::NoMedium);
        let mut new = open(&driver, None).unwrap();
        assert_eq!(byte(&mut new, 0), Ok(2));
        assert_eq!(byte(&mut old, 0).unwrap_err().kind, ErrorKind::NoMedium);
    }
}
