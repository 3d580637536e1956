//! One transport after another on a device that stays open, as between a probe and the run that follows it.

use std::sync::Arc;

use usbstack_backend::{Backend, Configuration, Device, DeviceInfo, Handle, Result, Speed, forward_handle};
use usbstack_emulator::Emulator;
use usbstack_emulator::storage::Stick;
use usbstack_native::Native;
use usbstack_native_tests::scsi::{open, read_all, stick};
use usbstack_native_tests::usbip::serve;
use usbstack_scsi_bot::ScsiBot;
use usbstack_storage::{Block, Disk, Extent, Form, Payload};
use usbstack_testkit::noise;
use usbstack_uas::Uas;
use usbstack_usbip::{Options, Remote};

const SIZE: usize = 64 << 10;

/// A back end's first device, whose one handle is lent to each opener in turn.
#[derive(Clone)]
struct KeptOpen {
    device: Arc<dyn Device>,
    handle: Arc<dyn Handle>,
}

struct Loan(Arc<dyn Handle>);

impl Backend for KeptOpen {
    fn devices(&self) -> Result<Vec<Arc<dyn Device>>> {
        Ok(vec![Arc::new(self.clone())])
    }
}

impl Device for KeptOpen {
    fn info(&self) -> &DeviceInfo {
        self.device.info()
    }

    fn configuration(&self, index: u8) -> Result<Configuration> {
        self.device.configuration(index)
    }

    fn active_configuration(&self) -> Result<Configuration> {
        self.device.active_configuration()
    }

    fn open(&self) -> Result<Box<dyn Handle>> {
        Ok(Box::new(Loan(self.handle.clone())))
    }
}

impl Handle for Loan {
    forward_handle!(|this| this.0);
    forward_handle!(|this| this.0; submit);
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.0.release_interface(0).unwrap();
    }
}

/// Finds what the last turn wrote, writes its own, and leaves with a hinted read that it never asks for.
fn take_turn(driver: &impl Block, turn: u64) {
    let mut disk = open(driver, None).unwrap();
    assert!(read_all(&mut disk, SIZE, SIZE / 4, Form::Held).unwrap() == noise(turn, SIZE), "turn {turn}");
    disk.write(0, &Payload::Bytes(noise(turn + 1, SIZE))).and_then(|()| disk.flush()).unwrap();
    disk.read_data(0, 512, Form::Held, &[Extent { offset: 512, length: 4096 }]).unwrap();
}

fn each_form_is_taken_over(speed: Speed, connect: impl Fn(Emulator, &mut dyn FnMut(&dyn Backend))) {
    type Shape = fn(Stick) -> Stick;
    let forms: [(Shape, &[&str]); 4] = [
        (|stick| stick, &["bot", "bot"]),
        (|stick| stick.uas().with_network(), &["uas", "uas", "bot", "uas"]),
        (|stick| stick.uas_only(), &["uas", "uas"]),
        (|stick| stick.with_keyboard().with_network(), &["bot", "bot"]),
    ];
    for (shape, transports) in forms {
        let bus = Emulator::new();
        let port = bus.plug(shape(stick(&noise(0, SIZE)).speed(speed)));
        connect(bus, &mut |backend| {
            let device = backend.devices().unwrap().remove(0);
            let host = Native::new(Arc::new(KeptOpen { handle: device.open().unwrap().into(), device }));
            for (turn, &transport) in (0..).zip(transports) {
                match transport {
                    "bot" => take_turn(&ScsiBot::new(host.clone()), turn),
                    _ => take_turn(&Uas::new(host.clone()), turn),
                }
            }
            assert_eq!(port.with(|stick| stick.counts().resets), 0, "{transports:?}");
        });
    }
}

#[test]
fn a_second_transport_takes_over_an_emulated_stick_without_a_reset() {
    for speed in [Speed::High, Speed::Super] {
        each_form_is_taken_over(speed, |bus, run| run(&bus));
    }
}

/// At high speed, since USB/IP has no streams.
#[test]
fn a_second_transport_takes_over_a_remote_stick_without_a_reset() {
    each_form_is_taken_over(Speed::High, |bus, run| {
        let server = serve(bus, Options::default());
        run(&Remote::connect(&server.address().to_string()).unwrap());
    });
}
