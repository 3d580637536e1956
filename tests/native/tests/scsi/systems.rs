//! What Windows and macOS do differently costs a stick neither time nor a reset.

use std::sync::Arc;
use std::time::Duration;

use usbstack_backend::Speed;
use usbstack_emulator::System;
use usbstack_native::Native;
use usbstack_native_tests::scsi::{FORMS, Rig, open, read_all, stick};
use usbstack_scsi_bot::ScsiBot;
use usbstack_storage::ErrorKind;
use usbstack_testkit::noise;
use usbstack_uas::Uas;

const SIZE: usize = 16 << 10;

// T4
#[test]
fn the_status_behind_a_stall_that_clears_itself_is_used() {
    for (fault, failure) in [("unit-attention", None), ("bad-sector=3", Some(ErrorKind::Device))] {
        for form in FORMS {
            let rig = Rig::on(System::Windows, stick(&noise(1, SIZE)));
            let mut disk = open(&ScsiBot::new(rig.host.clone()), None).unwrap();
            if failure.is_some() {
                rig.fault(fault)
            } else {
                rig.fault_next_command(fault)
            }
            assert_eq!(read_all(&mut disk, SIZE, SIZE, form).err().map(|error| error.kind), failure, "{fault}");
            assert!(rig.host.log().time < Duration::from_millis(100) && rig.counts().resets == 0, "{fault}");
        }
    }
}

// T5
#[test]
fn a_slow_read_outlasts_the_timeout_of_its_status() {
    for form in FORMS {
        let contents = noise(1, SIZE);
        let rig = Rig::on(System::MacOs, stick(&contents));
        let mut disk = open(&ScsiBot::new(Native::new(Arc::new(rig.bus.clone()))), None).unwrap();
        rig.fault_next_command("slow-data=600");
        assert!(read_all(&mut disk, SIZE, SIZE, form).unwrap() == contents);
        assert_eq!(rig.counts().resets, 0);
    }
}

#[test]
fn uas_at_super_speed_on_windows_names_a_port_where_it_works() {
    let contents = noise(1, SIZE);
    let [fast, slow] = [Speed::Super, Speed::High].map(|at| Rig::on(System::Windows, stick(&contents).uas().speed(at)));
    let open_on = |rig: &Rig| open(&Uas::new(rig.host.clone()), None);
    let refusal = open_on(&fast).err().unwrap();
    assert!(refusal.message.contains("not supported on this system; use a USB 2 port, or the scsi-bot"), "{refusal}");
    assert!(read_all(&mut open_on(&slow).unwrap(), SIZE, SIZE, FORMS[0]).unwrap() == contents);
}
