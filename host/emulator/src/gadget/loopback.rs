use std::collections::VecDeque;

use usbstack_backend::TransferKind::Interrupt;

use super::{BULK_PACKET, IN, OUT, describe};
use crate::{Descriptors, Event, Model, Reply, Token};

const INTERRUPT_PACKET: u16 = 64;
const MAX_PACKETS_HELD: usize = 64;

/// Sends back each packet that it takes. It holds 64, and then takes no more until some are read.
pub struct Loopback {
    descriptors: Descriptors,
    packet_size: usize,
    held: VecDeque<Vec<u8>>,
}

impl Loopback {
    /// With a high-speed bulk endpoint each way.
    pub fn bulk() -> Self {
        let descriptors = describe(0x000b, "Bulk loopback").bulk(IN).bulk(OUT);
        Self { descriptors, packet_size: BULK_PACKET, held: VecDeque::new() }
    }

    /// Like a HID device, it has a kernel driver.
    pub fn interrupt() -> Self {
        let descriptors = describe(0x000c, "Interrupt loopback")
            .kernel_driver()
            .endpoint(IN, Interrupt, INTERRUPT_PACKET, 1)
            .endpoint(OUT, Interrupt, INTERRUPT_PACKET, 1);
        Self { descriptors, packet_size: INTERRUPT_PACKET.into(), held: VecDeque::new() }
    }
}

impl Model for Loopback {
    fn descriptors(&self) -> Descriptors {
        self.descriptors.clone()
    }

    fn read(&mut self, _: &mut Token) -> Reply {
        match self.held.pop_front() {
            Some(packet) if packet.len() == self.packet_size => Reply::Packets(packet),
            Some(short) => Reply::Data(short),
            None => Reply::Nak,
        }
    }

    fn write(&mut self, _: &mut Token, data: &[u8]) -> Reply {
        if self.held.len() == MAX_PACKETS_HELD {
            return Reply::Nak;
        }
        let packet = &data[..data.len().min(self.packet_size)];
        self.held.push_back(packet.to_vec());
        Reply::Took(packet.len())
    }

    fn accept(&mut self, event: Event) -> bool {
        if !matches!(event, Event::ClearHalt(_)) {
            self.held.clear();
        }
        true
    }
}
