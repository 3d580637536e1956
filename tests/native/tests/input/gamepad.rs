//! The gamepad drivers and application, built natively, on emulated pads.

use std::io::ErrorKind::BrokenPipe;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use clap::Parser;
use usbstack_backend::{Backend, Speed, TransferKind::Interrupt};
use usbstack_emulator::{Descriptors, Emulator, Port, Reply, pad::Pad as Emulated};
use usbstack_gamepad_app::{Arguments, Event, Stop};
use usbstack_hid_gamepad::HidGamepad;
use usbstack_input::{Buttons, ErrorKind, Gamepad, HidDevice, Motors, Pad, ReportKind, Reports, Result, State};
use usbstack_native::Native;
use usbstack_native_tests::input::{JOYSTICK, MEDIA_KEYS, alone, boot_device, triggers};
use usbstack_usb_hid::UsbHid;
use usbstack_xinput::Xinput;

const MOTORS: Motors = Motors { strong: 0xaabb, weak: 0x1122 };

fn open<G: Gamepad>(driver: &G, timeout_ms: u32) -> Result<G::Pad> {
    driver.open(driver.list_pads(&[], 0)?[0].device.id, timeout_ms)
}

fn hid(model: Emulated) -> (impl Pad, Port<Emulated>) {
    let (host, port) = alone(model);
    (open(&HidGamepad(UsbHid(host)), 0).unwrap(), port)
}

fn send(port: &Port<Emulated>, report: &[u8]) {
    port.with(|pad| pad.push(Reply::Data(report.into())));
}

/// Every change until the pad unplugs itself.
fn states(mut pad: impl Pad) -> Vec<State> {
    let mut states = Vec::new();
    loop {
        match pad.read() {
            Ok(state) => states.extend(state),
            Err(error) if error.kind == ErrorKind::Disconnected => return states,
            Err(error) => panic!("{error}"),
        }
    }
}

fn padded(start: &[u8], length: usize) -> Vec<u8> {
    [start, &vec![0; length - start.len()]].concat()
}

#[test]
fn the_same_movements_give_the_same_states_through_both_drivers() {
    let through_hid = states(hid(Emulated::stadia().sampling_tour(Duration::ZERO, 200)).0);
    let (host, _) = alone(Emulated::xbox360().sampling_tour(Duration::ZERO, 200));
    assert_eq!(states(open(&Xinput(host), 0).unwrap()), through_hid);
    assert_eq!(through_hid.len(), 200);
    assert_eq!(through_hid.iter().map(|state| state.buttons).collect::<Buttons>(), Buttons::all());
}

#[test]
fn each_known_pad_gets_its_own_rumble_report() {
    let firmware = |minor| [padded(&[0x20], 44), padded(&[minor, 2], 20)].concat();
    let dualsense = padded(&[0x02, 0x03, 0, 0x11, 0xaa], 48);
    let improved = [padded(&[0x02, 0x02, 0, 0x11, 0xaa], 39), padded(&[4], 9)].concat();
    for (vendor, product, feature, expected) in [
        (0x18d1, 0x9400, vec![], vec![0x05, 0xbb, 0xaa, 0x22, 0x11]),
        (0x054c, 0x05c4, vec![], padded(&[0x05, 0x01, 0, 0, 0x11, 0xaa], 32)),
        (0x054c, 0x09cc, vec![], padded(&[0x05, 0x01, 0, 0, 0x11, 0xaa], 32)),
        (0x054c, 0x0ce6, vec![], dualsense.clone()),
        (0x054c, 0x0ce6, firmware(20), dualsense),
        (0x054c, 0x0ce6, firmware(21), improved),
    ] {
        let mut model = Emulated::hid(vendor, product, JOYSTICK);
        model.set_feature(&feature);
        let (mut pad, port) = hid(model);
        pad.rumble(MOTORS).unwrap();
        assert_eq!(port.with(Emulated::take_outputs), [expected], "{product:04x}");
    }
}

#[test]
fn the_xbox_pad_is_lit_and_rumbles_on_the_endpoint_that_it_declares() {
    let (host, port) = alone(Emulated::xbox360());
    open(&Xinput(host), 0).unwrap().rumble(MOTORS).unwrap();
    assert_eq!(port.with(Emulated::take_outputs), [&[1, 3, 6][..], &[0, 8, 0, 0xaa, 0x11, 0, 0, 0]]);
}

#[test]
fn the_f310_and_unknown_pads_are_sent_nothing() {
    for (vendor, product, first_button) in [(0x046d, 0xc216, Buttons::WEST), (0x1209, 0x0001, Buttons::SOUTH)] {
        let (mut pad, port) = hid(Emulated::hid(vendor, product, JOYSTICK));
        send(&port, &[128, 128, 1]);
        assert_eq!(pad.read().unwrap().unwrap().buttons, first_button);
        assert!(!pad.info().rumble);
        assert_eq!(pad.rumble(MOTORS).unwrap_err().kind, ErrorKind::Unsupported);
        assert!(port.with(Emulated::take_outputs).is_empty());
    }
}

#[test]
fn a_hid_interface_is_found_among_others_and_needs_no_out_endpoint_or_hid_descriptor() {
    let descriptors = Descriptors::new(Speed::Full, 0x1209, 1).interface(0, 0, [1, 1, 0]);
    let descriptors = descriptors.interface(3, 0, [3, 0, 0]).endpoint(0x84, Interrupt, 8, 1);
    let (host, port) = alone(Emulated::new(descriptors, JOYSTICK));
    let transport = UsbHid(host);
    let [found] = transport.list_devices(&[], 0).unwrap()[..] else { panic!("expected one interface") };
    assert_eq!(found.id.interface_number, 3);
    let mut device = transport.open(found.id).unwrap();
    assert_eq!((device.descriptor().unwrap(), device.name().unwrap()), (JOYSTICK.into(), String::new()));

    device.set_report(ReportKind::Output, 5, &[5, 1]).unwrap();
    assert_eq!(port.with(Emulated::take_outputs), [[5, 1]]);
    device.set_report(ReportKind::Feature, 7, &[7, 8, 9]).unwrap();
    assert_eq!(device.get_report(ReportKind::Feature, 7, 64).unwrap(), [7, 8, 9]);
    assert_eq!(device.get_report(ReportKind::Feature, 8, 64).unwrap_err().kind, ErrorKind::Stall);

    assert_eq!(device.read().unwrap_err().kind, ErrorKind::InvalidArgument);
    assert_eq!(device.listen(u32::MAX, 0).unwrap_err().kind, ErrorKind::InvalidArgument);
    device.listen(20, 0).unwrap();
    port.with(|pad| [Reply::Packets(vec![1; 16]), Reply::Data(vec![1; 4])].map(|reply| pad.push(reply)));
    assert_eq!(device.read().unwrap(), [1; 20], "a report of several packets is one report");
}

#[test]
fn boot_keyboards_and_mice_are_neither_listed_nor_opened() {
    for protocol in [1, 2] {
        let (host, _) = alone(boot_device(protocol));
        let transport = UsbHid(host);
        assert_eq!(transport.list_devices(&[], 0).unwrap(), []);
        let id = usbstack_input::DeviceId { bus: 1, address: 2, interface_number: 0 };
        assert_eq!(
            transport.open(id).err().unwrap().message,
            format!("cannot open 1209:001{protocol}: no such interface or endpoint")
        );
    }
}

#[test]
fn what_proves_not_to_be_a_pad_is_given_back_at_once() {
    for (descriptor, kind) in [(MEDIA_KEYS, ErrorKind::Unrecognized), (&JOYSTICK[..13], ErrorKind::Malformed)] {
        let bus = Emulator::new();
        bus.plug(Emulated::hid(0x1209, 1, descriptor));
        let driver = HidGamepad(UsbHid(Native::new(Arc::new(bus.clone()))));
        assert_eq!(open(&driver, 0).err().unwrap().kind, kind);
        assert_eq!(bus.devices().unwrap()[0].open().unwrap().kernel_driver_active(0), Ok(true));
    }
}

#[test]
fn bad_reports_and_a_stall_do_not_end_the_stream() {
    let (mut pad, port) = hid(Emulated::stadia());
    for report in [&[][..], &[3, 1], &[9; 14], &[3; 65]] {
        send(&port, report);
    }
    port.with(|pad| pad.push(Reply::Stall));
    send(&port, &[triggers(7, 0), vec![0xff]].concat());
    let first = std::iter::repeat_with(|| pad.read().unwrap()).flatten().next();
    assert_eq!(first, Some(State { left_trigger: 0x0707, ..State::REST }));
}

#[test]
fn an_endpoint_that_keeps_stalling_is_an_error() {
    let (mut pad, port) = hid(Emulated::stadia());
    port.with(|pad| (0..10).for_each(|_| pad.push(Reply::Stall)));
    assert_eq!(pad.read().unwrap_err().kind, ErrorKind::Stall);
}

#[test]
fn reports_are_collected_while_nobody_reads_and_outlast_an_unplug() {
    let (pad, port) = hid(Emulated::stadia());
    (1..=128).for_each(|travel| send(&port, &triggers(travel, 0)));
    port.unplug();
    let travels: Vec<_> = states(pad).iter().map(|state| state.left_trigger >> 8).collect();
    assert_eq!(travels, Vec::from_iter(1..=128));
}

#[test]
fn a_read_can_time_out_and_the_next_report_still_arrives() {
    let (host, port) = alone(Emulated::stadia());
    let mut pad = open(&HidGamepad(UsbHid(host)), 2).unwrap();
    assert_eq!(pad.read(), Ok(None));
    send(&port, &triggers(1, 0));
    assert_eq!(pad.read().unwrap().unwrap().left_trigger, 0x0101);
}

#[test]
fn the_application_passes_over_unknown_devices_survives_a_replug_and_stops_the_motors() {
    let bus = Emulator::new();
    bus.plug(Emulated::hid(0x1209, 1, JOYSTICK));
    let port = bus.plug(Emulated::stadia());
    port.unplug();
    let driver = HidGamepad(UsbHid(Native::new(Arc::new(bus))));
    let (mut events, mut notes) = (Vec::new(), Vec::new());
    let show = |event: Event<'_>| {
        events.push(format!("{event:?}")[..7].to_owned());
        match events.len() {
            1 => port.unplug(),
            2 => port.replug(),
            3 => [triggers(255, 0x40), triggers(254, 0x41)].iter().for_each(|report| send(&port, report)),
            4 => {}
            _ => return Err(BrokenPipe.into()),
        }
        Ok(())
    };
    let note = |note: &str| {
        notes.push(note.to_owned());
        if note.starts_with("waiting") {
            port.replug();
        }
    };
    let Err(stop) = usbstack_gamepad_app::run(&driver, &Arguments::parse_from(["gamepad", "--rumble"]), show, note);
    assert!(matches!(stop, Stop::Output(_)), "{stop:?}");
    assert_eq!(notes, ["1209:0001 is not a known pad; --probe tries it", "waiting for a gamepad"]);
    assert_eq!(events, ["Connect", "Disconn", "Connect", "Changed", "Changed"]);
    assert_eq!(port.with(Emulated::take_outputs), [[5, 0xff, 0xff, 0x44, 0x44], [5, 0, 0, 0, 0]]);
}

/// Lists its pad on every look but the second.
struct Blinking(Emulator, AtomicUsize);

impl Backend for Blinking {
    fn devices(&self) -> usbstack_backend::Result<Vec<Arc<dyn usbstack_backend::Device>>> {
        if self.1.fetch_add(1, Relaxed) == 1 { Ok(Vec::new()) } else { self.0.devices() }
    }
}

#[test]
fn a_wait_ends_when_a_pad_comes_back_at_its_old_address() {
    let backend = Arc::new(Blinking(Emulator::new(), AtomicUsize::new(0)));
    backend.0.plug(Emulated::xbox360());
    let driver = Xinput(Native::new(backend.clone()));
    let before = driver.list_pads(&[], 0).unwrap();
    assert_eq!(driver.list_pads(&[before[0].device.id], 60_000).unwrap(), before);
    assert_eq!(backend.1.load(Relaxed), 3);
}

#[test]
fn an_xbox_clone_that_waits_to_be_asked_for_its_capabilities_reports() {
    let (host, _) = alone(Emulated::xbox360().dormant().touring());
    let mut pad = open(&Xinput(host), 1000).unwrap();
    // The first message is about its lights.
    assert_eq!([(); 3].map(|()| pad.read().unwrap().is_some()), [false, true, true]);
}
