use usbstack_backend::Setup;

use super::{BULK_PACKET, IN, OUT, describe};
use crate::{Descriptors, Model, Reply, Token};

/// Endless bulk IN and OUT, as Linux's SourceSink with `pattern=1`. OUT stalls on any other bytes.
#[derive(Default)]
pub struct SourceSink {
    stored: Vec<u8>,
}

impl SourceSink {
    /// Its data stage is kept.
    pub const STORE: Setup = Setup { request_type: 0x40, request: 0x5b, value: 0, index: 0 };
    /// Gives back what was kept.
    pub const FETCH: Setup = Setup { request_type: 0xc0, request: 0x5c, value: 0, index: 0 };

    /// Bytes count from 0 to 62 and round again, starting afresh in each packet.
    pub fn pattern(length: usize, packet_size: usize) -> Vec<u8> {
        (0..length).map(|at| (at % packet_size % 63) as u8).collect()
    }
}

impl Model for SourceSink {
    fn descriptors(&self) -> Descriptors {
        describe(0x000a, "Source and sink").bulk(IN).bulk(OUT)
    }

    fn control(&mut self, _: &mut Token, setup: Setup, data: &[u8]) -> Reply {
        match setup {
            Self::STORE => {
                self.stored = data.to_vec();
                Reply::Ack
            }
            Self::FETCH => Reply::Data(self.stored.clone()),
            _ => Reply::Stall,
        }
    }

    fn read(&mut self, token: &mut Token) -> Reply {
        Reply::Data(Self::pattern(token.length.next_multiple_of(BULK_PACKET), BULK_PACKET))
    }

    fn write(&mut self, _: &mut Token, data: &[u8]) -> Reply {
        if data == Self::pattern(data.len(), BULK_PACKET) { Reply::Ack } else { Reply::Stall }
    }
}
