//! The serial driver and application, built natively, on emulated ports.

use std::io;
use std::time::Duration;

use clap::Parser;
use usbstack_backend::Speed;
use usbstack_cdc_acm::CdcAcm;
use usbstack_emulator::{Descriptors, Emulator, System, serial::Echo};
use usbstack_native_tests::input::{alone, alone_on};
use usbstack_native_tests::scsi::{SYSTEMS, TestHost};
use usbstack_serial::{ErrorKind, Port, Result, Serial};
use usbstack_serial_app::{Arguments, Failure, Input, Source};
use usbstack_testkit::noise;

const ACM: [u8; 3] = [2, 2, 1];
const DATA: [u8; 3] = [0x0a, 0, 0];

pub fn open<S: Serial>(driver: &S, timeout_ms: u32) -> Result<S::Port> {
    driver.open(driver.list_ports(&[], 0)?[0].id, timeout_ms)
}

struct Polled<F>(F);

impl<F: FnMut() -> Input> Source for Polled<F> {
    fn poll(&mut self) -> io::Result<Input> {
        Ok(self.0())
    }
}

/// Gives what the application printed, and its remarks.
pub fn run(
    driver: &impl Serial,
    flags: &str,
    poll: impl FnMut() -> Input,
) -> std::result::Result<(Vec<u8>, Vec<String>), Failure> {
    let arguments = Arguments::parse_from(format!("serial --linger 0 {flags}").split_whitespace());
    let (mut out, mut notes) = (Vec::new(), Vec::new());
    usbstack_serial_app::run(driver, &arguments, Polled(poll), &mut out, |note| notes.push(note.into()))?;
    Ok((out, notes))
}

pub fn once(bytes: &[u8]) -> impl FnMut() -> Input {
    let mut bytes = Some(bytes.to_vec());
    move || bytes.take().map_or(Input::End, Input::Bytes)
}

#[test]
fn timeouts_in_both_directions_lose_and_repeat_no_byte() {
    SYSTEMS.into_iter().for_each(echo_with_timeouts);
}

// T5
fn echo_with_timeouts(system: System) {
    let sent = noise(1, 600_000);
    let (host, _) = alone_on(system, Echo::default().stalling(20_000, Duration::from_millis(3)));
    let mut port = open(&CdcAcm(host), 1).unwrap();
    let mut random = fastrand::Rng::with_seed(2);
    let (mut rest, mut received, mut refusals) = (sent.as_slice(), Vec::new(), 0);
    while received.len() < sent.len() {
        for _ in 0..random.usize(..8) {
            let length = random.choice([1, 511, 512, 513, 1024, 9000, 100_000]).unwrap().min(rest.len());
            let taken = port.write(&rest[..length]).unwrap();
            refusals += usize::from(taken == 0 && length > 0);
            rest = &rest[taken..];
        }
        (0..random.usize(..12)).for_each(|_| received.extend(port.read().unwrap()));
    }
    assert!(received == sent && refusals > 0);
    assert_eq!(port.read().unwrap(), b"");
}

#[test]
fn a_device_that_takes_nothing_more_never_blocks_a_write() {
    let (host, _) = alone(Echo::default().stalling(1, Duration::from_secs(3600)));
    let mut port = open(&CdcAcm(host), 1).unwrap();
    assert_eq!(port.write(b"a"), Ok(1));
    assert_eq!([(); 3].map(|()| port.write(&[0; 2000]).unwrap()), [1536, 0, 0]);
    assert_eq!(port.read().unwrap(), b"a");
}

#[test]
fn whole_packets_arrive_with_or_without_a_timeout() {
    for timeout_ms in [0, 1] {
        let (host, _) = alone(Echo::default());
        let mut port = open(&CdcAcm(host), timeout_ms).unwrap();
        assert_eq!(port.write(&[7; 512]), Ok(512));
        assert_eq!(port.read().unwrap(), [7; 512]);
    }
}

#[test]
fn the_data_interface_is_found_however_the_device_lays_it_out() {
    let start = || Descriptors::new(Speed::Full, 0x1209, 5).interface(0, 0, ACM);
    let union = |subordinate| start().extra(&[5, 0x24, 6, 0, subordinate]);
    for (name, descriptors) in [
        ("by its union", union(2).interface(1, 0, [8, 6, 0x50]).interface(2, 0, DATA)),
        ("with no union", start().interface(1, 0, DATA)),
        ("with a wrong union", union(9).interface(1, 0, DATA)),
        ("on the control interface", start()),
        ("in another setting", union(1).interface(1, 0, DATA).interface(1, 1, DATA)),
    ] {
        let (host, _) = alone(Echo::new(descriptors.bulk(0x81).bulk(0x02)));
        assert_eq!(run(&CdcAcm(host), "", once(b"hello")).unwrap().0, b"hello", "{name}");
    }
    let (host, _) = alone(Echo::new(start().interface(1, 0, [8, 6, 0x50]).bulk(0x81).bulk(0x02)));
    assert_eq!(open(&CdcAcm(host), 1).err().unwrap().kind, ErrorKind::Protocol, "a stick is no data interface");
}

#[test]
fn network_adapters_are_not_ports() {
    for class in [[2, 2, 0xff], [2, 6, 0]] {
        let (host, _) = alone(Echo::new(Descriptors::new(Speed::High, 0x1209, 5).interface(0, 0, class)));
        assert_eq!(CdcAcm(host).list_ports(&[], 0).unwrap(), []);
    }
}

#[test]
fn a_second_port_can_be_chosen() {
    let first = Descriptors::new(Speed::High, 0x1209, 5).interface(0, 0, ACM);
    let (host, _) = alone(Echo::new(first.interface(2, 0, ACM).interface(3, 0, DATA).bulk(0x81).bulk(0x02)));
    let driver = CdcAcm(host);
    assert_eq!(run(&driver, "--port 1", once(b"two")).unwrap().0, b"two");
    let Err(Failure::Port(error)) = run(&driver, "--port 2", once(b"")) else { panic!("there is no third port") };
    assert_eq!(error.message, "there is no port 2; --port takes 0 to 1");
}

#[test]
fn the_line_is_set_as_asked_and_hung_up_at_the_end() {
    for (flags, coding, lines) in [
        ("", [0x00, 0xc2, 0x01, 0, 0, 0, 8], 0b11),
        ("-b 9600 --framing 7e2 --rts off", [0x80, 0x25, 0, 0, 2, 2, 7], 0b01),
        ("-b 300 --framing 5O1.5 --dtr off", [0x2c, 0x01, 0, 0, 1, 1, 5], 0b10),
    ] {
        let (host, port) = alone(Echo::default());
        let mut while_open = None;
        let poll = || {
            while_open = Some(port.with(|echo| (echo.line_coding(), echo.control_lines())));
            Input::Quit
        };
        run(&CdcAcm(host), flags, poll).unwrap();
        assert_eq!(while_open, Some((Some(coding), lines)), "{flags}");
        assert_eq!(port.with(|echo| echo.control_lines()), 0);
    }
}

#[test]
fn a_device_that_refuses_settings_still_moves_bytes() {
    let (host, _) = alone(Echo::default().without_settings());
    let (out, notes) = run(&CdcAcm(host), "", once(b"hello")).unwrap();
    assert_eq!(out, b"hello");
    assert_eq!(notes[0], "1209:0005 refuses to set the baud rate and framing; going on without");
}

#[test]
fn a_device_that_never_falls_silent_does_not_keep_input_waiting() {
    let (host, _) = alone(Echo::default().repeating(&[b'x'; 64]));
    let mut inputs = [Input::Bytes(vec![1; 100_000]), Input::Bytes(vec![]), Input::Quit].into_iter();
    let (out, _) = run(&CdcAcm(host), "", || inputs.next().unwrap()).unwrap();
    assert!(!out.is_empty() && out.iter().all(|byte| *byte == b'x'));
}

#[test]
fn an_unplug_is_named() {
    let (host, port) = alone(Echo::default());
    let poll = || {
        port.unplug();
        Input::Bytes(Vec::new())
    };
    let Err(Failure::Port(error)) = run(&CdcAcm(host), "", poll) else { panic!("it should fail") };
    assert_eq!(error, ErrorKind::Disconnected.because("cannot read from the port: the device was unplugged"));
}

#[test]
fn bus_errors_draw_one_warning_and_the_recording_goes_on() {
    for errors in [1, 3] {
        let (host, port) = alone(Echo::default());
        port.with(|echo| echo.fail_reads(errors));
        let (out, notes) = run(&CdcAcm(host), "", once(b"hello")).unwrap();
        assert_eq!(out, b"hello");
        assert_eq!(notes, ["cannot read from the port: input/output error; going on, but some bytes may be lost"]);
    }
}

#[test]
fn a_bus_that_never_recovers_ends_the_recording() {
    let bus = Emulator::new();
    bus.plug(Echo::default()).with(|echo| echo.fail_reads(u32::MAX));
    let Err(Failure::Port(error)) = run(&CdcAcm(TestHost::new(&bus)), "", || Input::Bytes(Vec::new())) else {
        panic!("it should fail")
    };
    assert_eq!(error.kind, ErrorKind::Protocol);
}
