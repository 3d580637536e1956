//! The rules of `serial`.

use usbstack_serial::{ControlLines, LineCoding, MAX_CHUNK, Parity, PortId, StopBits};

use super::{Peripheral, Place, TIMEOUT_MS};
use crate::bindings::usbstack::serial::serial;
use crate::{Name, Outcome, Stop, refused, require};

const USUAL: LineCoding = LineCoding { baud: 115_200, data_bits: 8, parity: Parity::None, stop_bits: StopBits::One };
/// More than one write may take, and than a device holds.
const ECHOED: usize = 100_003;
/// Turns in a row in which nothing moves, before the port is taken to have stopped.
const MAX_IDLE_TURNS: u32 = 100;

fn id((bus, address, interface_number): Place) -> PortId {
    PortId { bus, address, interface_number }
}

pub struct OpenPort(serial::Port);

impl OpenPort {
    fn receive(&self) -> Outcome<Vec<u8>> {
        let bytes = self.0.read()?;
        require!(bytes.len() <= MAX_CHUNK, "a read gave {} bytes", bytes.len());
        Ok(bytes)
    }

    fn send(&self, bytes: &[u8]) -> Outcome<usize> {
        let taken = self.0.write(bytes)? as usize;
        require!(taken <= bytes.len().min(MAX_CHUNK), "a write of {} bytes took {taken}", bytes.len());
        Ok(taken)
    }

    fn echo(&self) -> Outcome {
        let (mut sent, mut received) = (vec![0; ECHOED], Vec::new());
        fastrand::Rng::with_seed(0).fill(&mut sent);
        let (mut taken, mut idle) = (0, 0);
        while idle < MAX_IDLE_TURNS && received.len() <= ECHOED {
            let before = taken + received.len();
            // Until the device is full, so that writes time out too.
            while let count @ 1.. = self.send(&sent[taken..])? {
                taken += count;
            }
            received.extend(self.receive()?);
            idle = if taken + received.len() == before { idle + 1 } else { 0 };
        }
        if received.is_empty() {
            return Err(Stop::Skipped("nothing came back".into()));
        }
        let right = received.iter().zip(&sent).take_while(|(received, sent)| received == sent).count();
        require!(received == sent, "of {ECHOED} bytes, {} came back, and the first {right} were right", received.len());
        Ok(())
    }
}

impl Peripheral for OpenPort {
    fn list(seen: &[Place], wait_ms: u32) -> Outcome<Vec<Place>> {
        let ports = serial::list_ports(&Vec::from_iter(seen.iter().copied().map(id)), wait_ms)?;
        Ok(ports.iter().map(|port| (port.id.bus, port.id.address, port.id.interface_number)).collect())
    }

    fn open(at: Place) -> Outcome<Self> {
        let port = serial::open(id(at), TIMEOUT_MS)?;
        require!(port.info().id == id(at), "it was asked for {:?}, and opened {:?}", id(at), port.info().id);
        for setting in [port.set_line_coding(USUAL), port.set_control_lines(ControlLines::all())] {
            setting.or_else(
                |error| if error.kind == usbstack_serial::ErrorKind::Unsupported { Ok(()) } else { Err(error) },
            )?;
        }
        Ok(Self(port))
    }

    fn prompt(&mut self) -> Outcome {
        self.send(b"check").map(drop)
    }

    fn read(&mut self) -> Outcome<bool> {
        Ok(!self.receive()?.is_empty())
    }

    fn check_own(&mut self, rule: Name) -> Outcome {
        let kinds = &["invalid-argument", "unsupported"];
        match rule {
            Name::Echo => self.echo(),
            Name::BadArguments => {
                refused("a baud rate of 0", self.0.set_line_coding(LineCoding { baud: 0, ..USUAL }), kinds)?;
                refused("99 data bits", self.0.set_line_coding(LineCoding { data_bits: 99, ..USUAL }), kinds)?;
                self.send(&[]).map(drop)
            }
            _ => Ok(()),
        }
    }
}
