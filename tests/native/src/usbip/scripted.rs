//! A device that does what a test tells it, and remembers what it was sent.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use usbstack_backend::{Setup, Speed, TransferKind};
use usbstack_emulator::{Descriptors, Event, Model, Reply, Token};

pub const BULK_IN: u8 = 0x81;
pub const BULK_OUT: u8 = 0x02;
pub const INTERRUPT_IN: u8 = 0x83;
/// In setting 1 of interface 1. It has a packet each millisecond: the frame's number, in four bytes.
pub const ISOCHRONOUS_IN: u8 = 0x84;
pub const ISOCHRONOUS_OUT: u8 = 0x05;
/// It fills every request with zeros.
pub const ENDLESS_IN: u8 = 0x86;

#[derive(Default)]
pub struct Scripted {
    /// What the next reads get. After them, reads wait.
    pub replies: VecDeque<Reply>,
    pub received: Vec<Vec<u8>>,
    pub events: Vec<Event>,
    /// How often a read was offered and had to wait.
    pub waits: usize,
    /// When frame 0 was, and the next one to send.
    stream: Option<(Instant, u32)>,
}

impl Scripted {
    /// A frame that begins while no transfer waits is lost, as on a real bus.
    fn next_frame(&mut self, token: &Token) -> Reply {
        let (start, next) = self.stream.get_or_insert((token.submitted, 0));
        let frame = (*next).max(token.submitted.saturating_duration_since(*start).as_micros().div_ceil(1000) as u32);
        let due = *start + Duration::from_millis(frame.into());
        if token.now < due {
            return Reply::NakUntil(due);
        }
        *next = frame + 1;
        Reply::Data(frame.to_le_bytes().into())
    }
}

impl Model for Scripted {
    fn descriptors(&self) -> Descriptors {
        Descriptors::new(Speed::High, 0x1209, 0x0001)
            .names("usbstack", "Scripted", "1")
            .interface(0, 0, [0xff, 1, 2])
            .kernel_driver()
            .bulk(BULK_IN)
            .bulk(BULK_OUT)
            .bulk(ENDLESS_IN)
            .endpoint(INTERRUPT_IN, TransferKind::Interrupt, 64, 4)
            .interface(1, 0, [1, 2, 0])
            .interface(1, 1, [1, 2, 0])
            .endpoint(ISOCHRONOUS_IN, TransferKind::Isochronous, 64, 4)
            .endpoint(ISOCHRONOUS_OUT, TransferKind::Isochronous, 64, 4)
    }

    fn control(&mut self, token: &mut Token, setup: Setup, data: &[u8]) -> Reply {
        if setup.request_type & 0x80 == 0 { self.write(token, data) } else { self.read(token) }
    }

    fn read(&mut self, token: &mut Token) -> Reply {
        self.replies.pop_front().unwrap_or_else(|| match token.endpoint {
            ISOCHRONOUS_IN => self.next_frame(token),
            ENDLESS_IN => Reply::Data(vec![0; token.length]),
            _ => {
                self.waits += 1;
                Reply::Nak
            }
        })
    }

    fn write(&mut self, _: &mut Token, data: &[u8]) -> Reply {
        self.received.push(data.into());
        Reply::Ack
    }

    fn accept(&mut self, event: Event) -> bool {
        self.events.push(event);
        true
    }
}
