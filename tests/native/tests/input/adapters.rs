//! The FTDI, CP210x and CH341 drivers, built natively, on emulated chips.

use std::time::Duration;

use usbstack_backend::{Setup, Speed};
use usbstack_ch341::Ch341;
use usbstack_cp210x::Cp210x;
use usbstack_emulator::serial::{Adapter, Echo, Uart};
use usbstack_emulator::{Descriptors, Emulator, Model, Port as Socket, Reply, Token};
use usbstack_ftdi::Ftdi;
use usbstack_native::Native;
use usbstack_native_tests::input::alone;
use usbstack_native_tests::scsi::TestHost;
use usbstack_serial::{ControlLines, Error, ErrorKind, LineCoding, Parity, Port, Serial, StopBits};
use usbstack_serial_app::{Failure, Input};
use usbstack_testkit::noise;

use crate::serial::{once, open, run};

fn coding(baud: u32) -> LineCoding {
    LineCoding { baud, data_bits: 8, parity: Parity::None, stop_bits: StopBits::One }
}

/// The chip's last port while the application has it open with these flags, or why it did not get that far.
fn set<S: Serial>(driver: fn(Native) -> S, chip: Adapter, flags: &str) -> Result<Uart, Error> {
    let (host, socket) = alone(chip);
    let (driver, mut uart) = (driver(host), None);
    let port = driver.list_ports(&[], 0)?.len() - 1;
    let poll = || {
        uart = Some(socket.with(|chip| chip.uart(port)));
        Input::Quit
    };
    match run(&driver, &format!("--port {port} {flags}"), poll) {
        Ok(_) => assert!(socket.with(|chip| !chip.uart(port).dtr && !chip.uart(port).rts), "it was not hung up"),
        Err(Failure::Port(error)) => return Err(error),
        Err(other) => panic!("{other:?}"),
    }
    Ok(uart.unwrap())
}

/// Calls a generic function with each emulated chip and its driver.
macro_rules! for_each_chip {
    ($check:ident) => {
        [Adapter::ft232r, Adapter::ft2232h].into_iter().for_each(|chip| $check(Ftdi::new, chip));
        [Adapter::cp2102, Adapter::cp2102n, Adapter::cp2105].into_iter().for_each(|chip| $check(Cp210x::new, chip));
        [Adapter::ch340, Adapter::ch340_limited].into_iter().for_each(|chip| $check(Ch341::new, chip));
    };
}

#[test]
fn timeouts_and_flow_control_that_was_left_on_lose_no_byte() {
    fn check<S: Serial>(driver: fn(Native) -> S, chip: fn() -> Adapter) {
        let sent = noise(1, 100_001);
        let mut port = open(&driver(alone(chip().with_flow_control()).0), 1).unwrap();
        port.set_line_coding(coding(921_600)).unwrap();
        let (mut random, mut rest, mut received) = (fastrand::Rng::with_seed(2), sent.as_slice(), Vec::new());
        for _ in 0..10_000 {
            let length = random.choice([1, 31, 62, 64, 510, 512, 9000]).unwrap().min(rest.len());
            rest = &rest[port.write(&rest[..length]).unwrap()..];
            (0..random.usize(..40)).for_each(|_| received.extend(port.read().unwrap()));
            if received.len() >= sent.len() {
                break;
            }
        }
        assert!(received == sent);
    }
    for_each_chip!(check);
}

#[test]
fn the_framing_and_the_lines_are_set_as_asked() {
    fn check<S: Serial>(driver: fn(Native) -> S, chip: fn() -> Adapter) {
        for (framing, dtr, rts) in
            [("8N1", true, true), ("7E2", true, false), ("7O1", false, true), ("8M2", false, false)]
        {
            let uart = set(driver, chip(), &format!("--framing {framing} --dtr {dtr} --rts {rts}")).unwrap();
            assert_eq!(format!("{}{}{}", uart.data_bits, uart.parity, uart.stop_bits), framing);
            assert_eq!((uart.enabled, uart.dtr, uart.rts), (true, dtr, rts));
        }
    }
    for_each_chip!(check);
}

#[test]
fn any_rate_is_met_within_3_percent_or_refused() {
    fn check<S: Serial>(driver: fn(Native) -> S, chip: fn() -> Adapter) {
        let (host, socket) = alone(chip());
        let mut port = open(&driver(host), 1).unwrap();
        let usual = [300, 1200, 9600, 19_200, 57_600, 115_200, 230_400, 250_000, 460_800, 921_600, 1_000_000];
        let sweep = std::iter::successors(Some(1u32), |baud| baud.checked_add(baud / 50 + 1));
        for baud in sweep.chain(usual).chain([u32::MAX]) {
            let before = socket.with(|chip| chip.uart(0));
            let (result, uart) = (port.set_line_coding(coding(baud)), socket.with(|chip| chip.uart(0)));
            match result {
                // The emulator rounds its rate down.
                Ok(()) => assert!(uart.baud.abs_diff(baud) <= baud * 3 / 100 + 1, "{baud}: {uart:?}"),
                Err(error) => {
                    assert!(error.kind == ErrorKind::InvalidArgument && !usual.contains(&baud), "{error}");
                    assert_eq!(uart, before);
                }
            }
        }
    }
    for_each_chip!(check);
}

#[test]
fn what_a_chip_cannot_do_is_refused_and_explained() {
    for (refusal, message) in [
        (set(Ftdi::new, Adapter::ft232r(), "-b 110"), "the FT232R cannot run at 110 baud: its nearest rate, 183,"),
        (set(Ftdi::new, Adapter::ft232r(), "-b 1750000"), "the FT232R cannot run at 1750000 baud"),
        (set(Ftdi::new, Adapter::ft2232h(), "--framing 6N1"), "the FT2232H takes only 7 or 8 data bits"),
        (
            set(Cp210x::new, Adapter::cp2102(), "-b 31250"),
            "the CP2102 cannot run at 31250 baud: its nearest rate, 28800,",
        ),
        (set(Cp210x::new, Adapter::cp2105(), "-b 1200"), "the CP2105's second port cannot run at 1200 baud"),
        (set(Cp210x::new, Adapter::cp2102(), "--framing 8N1.5"), "the CP2102 takes 1.5 stop bits only with 5"),
        (set(Ch341::new, Adapter::ch340(), "-b 2500000"), "the CH34x cannot run at 2500000 baud"),
        (set(Ch341::new, Adapter::ch340(), "--framing 5N1.5"), "the CH34x takes only 1 or 2 stop bits"),
    ] {
        let error = refusal.unwrap_err();
        assert!(error.kind == ErrorKind::InvalidArgument && error.message.starts_with(message), "{error}");
    }
    assert_eq!(set(Cp210x::new, Adapter::cp2102n(), "-b 31250").unwrap().baud, 31_250);
    assert_eq!(set(Ftdi::new, Adapter::ft2232h(), "-b 12000000").unwrap().baud, 12_000_000);
}

fn ft232r_that_sends(packets: &[&[u8]]) -> (Ftdi<Native>, Socket<Adapter>) {
    let (host, socket) = alone(Adapter::ft232r());
    socket.with(|chip| packets.iter().for_each(|packet| chip.push(0, Reply::Data(packet.to_vec()))));
    (Ftdi::new(host), socket)
}

#[test]
fn a_status_alone_is_not_silence_and_does_not_hold_up_a_read() {
    for timeout_ms in [0, 60_000] {
        let (driver, _) = ft232r_that_sends(&[b"\x01\x60", b"\x01\x6e", b"\x01\x60hello"]);
        assert_eq!(open(&driver, timeout_ms).unwrap().read().unwrap(), b"hello");
    }
    // The idle chip sends its status more often than this.
    assert_eq!(open(&ft232r_that_sends(&[]).0, 50).unwrap().read().unwrap(), b"");
}

#[test]
fn each_fault_in_the_status_is_told_once_and_costs_no_byte() {
    let (driver, _) = ft232r_that_sends(&[b"\x01\x62a", b"\x01\x64b", b"\x01\x64c", b"\x01", b"\x01\x60d"]);
    let (out, notes) = run(&driver, "", once(b"e")).unwrap();
    assert_eq!(out, b"abcde");
    let faults = [
        "received more than it could hold",
        "received a byte with the wrong parity",
        "sent a packet that is too short",
    ];
    assert!(notes.len() == 3 && notes.iter().zip(faults).all(|(note, fault)| note.contains(fault)), "{notes:?}");
}

#[test]
fn the_lines_do_not_drop_before_the_last_byte_has_left_the_chip() {
    let bus = Emulator::new();
    bus.plug(Adapter::ch340());
    let host = TestHost::new(&bus);
    let mut port = open(&Ch341::new(host.clone()), 10).unwrap();
    port.set_line_coding(coding(100)).unwrap();
    assert_eq!(port.write(b"hello"), Ok(5));
    port.set_control_lines(ControlLines::empty()).unwrap();
    assert_eq!(host.log().time, Duration::from_millis(500));
}

#[test]
fn another_vendors_device_is_neither_listed_nor_opened() {
    let (host, _) = alone(Adapter::ch340());
    let id = Ch341::new(host.clone()).list_ports(&[], 0).unwrap()[0].id;
    assert_eq!(Ftdi::new(host.clone()).list_ports(&[], 0).unwrap(), []);
    assert_eq!(Cp210x::new(host).open(id, 1).err().unwrap().kind, ErrorKind::Disconnected);
}

/// A device with a chip's descriptors, which gives this answer to every request.
struct Impostor(Descriptors, Reply);

impl Model for Impostor {
    fn descriptors(&self) -> Descriptors {
        self.0.clone()
    }

    fn control(&mut self, _: &mut Token, _: Setup, _: &[u8]) -> Reply {
        self.1.clone()
    }
}

#[test]
fn a_chip_that_misbehaves_ends_the_run_with_the_cause() {
    fn error<S: Serial>(driver: fn(Native) -> S, device: impl Model, flags: &str) -> String {
        let Err(Failure::Port(error)) = run(&driver(alone(device).0), flags, once(b"")) else {
            panic!("it should fail")
        };
        error.message
    }
    let ch340 = |reply| Impostor(Adapter::ch340().descriptors(), reply);
    assert_eq!(error(Ch341::new, ch340(Reply::Stall), ""), "1a86:7523 refuses to give the version");
    let short = error(Ch341::new, ch340(Reply::Data(vec![0x31])), "");
    assert_eq!(short, "cannot read the version of 1a86:7523: it sent 1 of 2 bytes");
    let old = error(Ch341::new, ch340(Reply::Data(vec![0x27, 0])), "--framing 7E1");
    assert_eq!(old, "the CH34x of version 27 takes only 8N1");

    let stalling = Impostor(Adapter::ft232r().descriptors(), Reply::Stall);
    assert!(error(Ftdi::new, stalling, "").starts_with("cannot set the framing of 0403:6001"));
    let bare = || Descriptors::new(Speed::Full, 0x0403, 0x6001).interface(0, 0, [0xff; 3]);
    assert_eq!(error(Ftdi::new, Echo::new(bare()), ""), "the port of 0403:6001 lacks two valid bulk endpoints");
    let unknown = error(Ftdi::new, Echo::new(bare().bulk(0x81).bulk(0x02)), "");
    assert_eq!(unknown, "0403:6001 is an FTDI chip of unknown version 0100");
}
