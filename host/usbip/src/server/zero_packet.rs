use std::task::{Context, Poll, ready};

use usbstack_backend::{Completion, Transfer};

/// An OUT transfer and the empty packet that ends it, as one transfer.
pub struct WithZeroPacket {
    // Dropped first, so that it never moves up and is sent alone.
    zero_packet: Box<dyn Transfer>,
    data: Box<dyn Transfer>,
    sent: Option<Completion>,
}

impl WithZeroPacket {
    pub fn new(data: Box<dyn Transfer>, zero_packet: Box<dyn Transfer>) -> Self {
        Self { zero_packet, data, sent: None }
    }
}

impl Transfer for WithZeroPacket {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Completion> {
        let sent = match &self.sent {
            Some(sent) => sent,
            None => self.sent.insert(ready!(self.data.poll(context))),
        };
        let status = if sent.status.is_ok() { ready!(self.zero_packet.poll(context)).status } else { sent.status };
        Poll::Ready(Completion { status, ..sent.clone() })
    }

    fn cancel(&self) {
        self.zero_packet.cancel();
        self.data.cancel();
    }
}
