//! Emulated serial ports: [`Echo`] is of the CDC ACM class, and an [`Adapter`] has a vendor's chip.

mod adapter;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use usbstack_backend::{Setup, Speed, TransferKind::Interrupt};

use crate::{Descriptors, Model, Reply, Token};
pub use adapter::{Adapter, Uart};

// CDC 1.2, 4.2 to 4.5: class, subclass and protocol.
const COMMUNICATIONS_DEVICE: [u8; 3] = [0x02, 0, 0];
const ACM_WITH_AT_COMMANDS: [u8; 3] = [0x02, 2, 1];
const DATA_INTERFACE: [u8; 3] = [0x0a, 0, 0];
// CDC 1.2, 5.2.3: functional descriptors.
const CS_INTERFACE: u8 = 0x24;
const HEADER: u8 = 0;
const CALL_MANAGEMENT: u8 = 1;
const ABSTRACT_CONTROL_MANAGEMENT: u8 = 2;
const UNION: u8 = 6;

const NOTIFICATIONS: u8 = 0x83;
/// Far less than a host may write at once, so a host that does not read while it writes gets stuck.
const BUFFER: usize = 4096;

/// As much of `data` as fits a buffer that already holds `held` bytes. Packets arrive whole.
fn take_packets(data: &[u8], held: usize, packet: usize) -> &[u8] {
    let room = BUFFER - held;
    if data.len() <= room { data } else { &data[..room - room % packet] }
}

/// A port that sends back what it is sent.
pub struct Echo {
    descriptors: Descriptors,
    buffer: VecDeque<u8>,
    stall: Option<Stall>,
    /// Sent over and over, in place of the echo.
    message: Option<Vec<u8>>,
    bus_errors: u32,
    takes_settings: bool,
    line_coding: Option<[u8; 7]>,
    control_lines: u16,
}

struct Stall {
    every: usize,
    pause: Duration,
    taken: usize,
    until: Option<Instant>,
}

impl Default for Echo {
    /// A high-speed device with one port.
    fn default() -> Self {
        let descriptors = Descriptors::new(Speed::High, 0x1209, 0x0005)
            .class(COMMUNICATIONS_DEVICE)
            .names("usbstack", "Emulated serial port", "1")
            .interface(0, 0, ACM_WITH_AT_COMMANDS)
            .kernel_driver()
            .extra(&[5, CS_INTERFACE, HEADER, 0x20, 0x01])
            .extra(&[5, CS_INTERFACE, CALL_MANAGEMENT, 0, 1])
            .extra(&[4, CS_INTERFACE, ABSTRACT_CONTROL_MANAGEMENT, 2])
            .extra(&[5, CS_INTERFACE, UNION, 0, 1])
            .endpoint(NOTIFICATIONS, Interrupt, 16, 9)
            .interface(1, 0, DATA_INTERFACE)
            .kernel_driver()
            .bulk(0x81)
            .bulk(0x02);
        Self::new(descriptors)
    }
}

impl Echo {
    /// A port behind other descriptors. All its bulk endpoints share one buffer.
    pub fn new(descriptors: Descriptors) -> Self {
        let (buffer, stall, message, line_coding, control_lines) = Default::default();
        Self { descriptors, buffer, stall, message, bus_errors: 0, takes_settings: true, line_coding, control_lines }
    }

    /// After each `every` bytes, it stops reading from the host for `pause`.
    pub fn stalling(self, every: usize, pause: Duration) -> Self {
        Self { stall: Some(Stall { every, pause, taken: 0, until: None }), ..self }
    }

    /// It answers every read with `message`, at once, and discards what it is sent.
    pub fn repeating(self, message: &[u8]) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    /// It stalls the requests that set the line.
    pub fn without_settings(self) -> Self {
        Self { takes_settings: false, ..self }
    }

    /// Ends the next `count` reads of its data with a bus error. No byte is lost to them.
    pub fn fail_reads(&mut self, count: u32) {
        self.bus_errors = count;
    }

    /// The data of the last SET_LINE_CODING.
    pub fn line_coding(&self) -> Option<[u8; 7]> {
        self.line_coding
    }

    /// DTR in bit 0 and RTS in bit 1.
    pub fn control_lines(&self) -> u16 {
        self.control_lines
    }

    fn packet(&self) -> usize {
        self.descriptors.bulk_packet_size().into()
    }
}

impl Model for Echo {
    fn descriptors(&self) -> Descriptors {
        self.descriptors.clone()
    }

    /// PSTN 1.2, 6.3.
    fn control(&mut self, _: &mut Token, setup: Setup, data: &[u8]) -> Reply {
        const SET_LINE_CODING: (u8, u8) = (0x21, 0x20);
        const SET_CONTROL_LINE_STATE: (u8, u8) = (0x21, 0x22);
        match ((setup.request_type, setup.request), data.try_into()) {
            (SET_LINE_CODING, Ok(coding)) if self.takes_settings => self.line_coding = Some(coding),
            (SET_CONTROL_LINE_STATE, _) if self.takes_settings => self.control_lines = setup.value,
            _ => return Reply::Stall,
        }
        Reply::Ack
    }

    fn read(&mut self, token: &mut Token) -> Reply {
        if token.endpoint == NOTIFICATIONS {
            return Reply::Nak;
        }
        if self.bus_errors > 0 {
            self.bus_errors -= 1;
            return Reply::BusError;
        }
        if let Some(message) = &self.message {
            return Reply::Data(message.clone());
        }
        let bytes: Vec<u8> = self.buffer.drain(..token.length.min(self.buffer.len())).collect();
        match bytes.len() {
            0 => Reply::Nak,
            // Like many devices it sends no empty packet, so a longer read stays open.
            length if length.is_multiple_of(self.packet()) => Reply::Packets(bytes),
            _ => Reply::Data(bytes),
        }
    }

    fn write(&mut self, token: &mut Token, data: &[u8]) -> Reply {
        if self.message.is_some() {
            return Reply::Ack;
        }
        if let Some(until) = self.stall.as_ref().and_then(|stall| stall.until).filter(|until| token.now < *until) {
            return Reply::NakUntil(until);
        }
        let count = take_packets(data, self.buffer.len(), self.packet()).len();
        self.buffer.extend(&data[..count]);
        if let Some(stall) = &mut self.stall {
            stall.taken += count;
            if stall.taken >= stall.every {
                (stall.taken, stall.until) = (0, Some(token.now + stall.pause));
            }
        }
        Reply::Took(count)
    }
}
