use std::time::{Duration, Instant};

use usbstack_backend::TransferKind;

use super::{IN, OUT, VENDOR_CLASS, describe};
use crate::{Descriptors, Event, Model, Reply, Token};

const FRAME: Duration = Duration::from_millis(1);
/// Eight microframes, as an exponent from 1 (USB 2.0, 9.6.6).
const EVERY_FRAME: u8 = 4;

/// One packet a millisecond each way, in alternate setting 1 of interface 0. It counts those that the host misses.
#[derive(Default)]
#[non_exhaustive]
pub struct Isochronous {
    /// IN.
    pub source: Stream,
    /// OUT.
    pub sink: Stream,
}

/// One direction. Its frames start with the first transfer after the setting was chosen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stream {
    /// Packets that crossed.
    pub moved: u64,
    /// Frames before the last such packet for which no transfer was waiting.
    pub missed: u64,
    /// When frame 0 was, and the number of the next.
    clock: Option<(Instant, u32)>,
}

impl Isochronous {
    /// The `wMaxPacketSize` of both endpoints.
    pub const MAX_PACKET: u16 = 192;

    /// What IN sends: the frame's number, little-endian, once for each sample of 44.1 kHz audio in that frame.
    pub fn packet(frame: u32) -> Vec<u8> {
        frame.to_le_bytes().repeat(if frame % 10 == 9 { 45 } else { 44 })
    }
}

impl Stream {
    /// Answers in the first frame for which the packet was in time.
    fn in_next_frame(&mut self, token: &Token, reply: impl FnOnce(u32) -> Reply) -> Reply {
        let (start, next) = *self.clock.get_or_insert((token.submitted, 0));
        let first_in_time = token.submitted.saturating_duration_since(start).as_nanos().div_ceil(FRAME.as_nanos());
        let frame = next.max(first_in_time as u32);
        let due = start + FRAME * frame;
        if token.now < due {
            return Reply::NakUntil(due);
        }
        self.moved += 1;
        self.missed += u64::from(frame - next);
        self.clock = Some((start, frame + 1));
        reply(frame)
    }
}

impl Model for Isochronous {
    fn descriptors(&self) -> Descriptors {
        describe(0x000d, "Isochronous source and sink")
            .interface(0, 1, VENDOR_CLASS)
            .endpoint(IN, TransferKind::Isochronous, Self::MAX_PACKET, EVERY_FRAME)
            .endpoint(OUT, TransferKind::Isochronous, Self::MAX_PACKET, EVERY_FRAME)
    }

    fn read(&mut self, token: &mut Token) -> Reply {
        self.source.in_next_frame(token, |frame| Reply::Data(Self::packet(frame)))
    }

    fn write(&mut self, token: &mut Token, _: &[u8]) -> Reply {
        self.sink.in_next_frame(token, |_| Reply::Ack)
    }

    fn accept(&mut self, _: Event) -> bool {
        (self.source.clock, self.sink.clock) = (None, None);
        true
    }
}
