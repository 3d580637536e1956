//! Writes that can time out without losing or repeating a byte.
//!
//! WASI USB does not say how much of an OUT transfer had gone when it timed out. Nor may a write block, since
//! the device may be waiting for us to read. So all but the last packet go in a *body* that has no timeout, and
//! the last packet follows with one. A packet goes whole or not at all, and transfers finish in order: if it
//! went, the body is done too; if not, the body stays queued and the packet is offered again.

use usbstack_serial::MAX_CHUNK;
use usbstack_usb::{EndpointDescriptor, Error, Handle, Host, Request, Result, Transfer, TransferType};

pub struct Writer<H: Host> {
    endpoint: u8,
    packet: usize,
    timeout_ms: u32,
    /// Bytes that were taken from the caller and may not have reached the device.
    body: Option<H::Transfer>,
}

impl<H: Host> Writer<H> {
    pub fn new(endpoint: &EndpointDescriptor, timeout_ms: u32) -> Self {
        let packet = usbstack_class::packet_size(endpoint) as usize;
        Self { endpoint: endpoint.endpoint_address, packet, timeout_ms, body: None }
    }

    pub fn write(&mut self, handle: &H::Handle, data: &[u8]) -> Result<usize> {
        let taken = self.take(handle, &data[..data.len().min(MAX_CHUNK)]);
        if let Err(error) = taken {
            self.body = None;
            if error == Error::Pipe {
                handle.clear_halt(self.endpoint)?;
            }
        }
        taken
    }

    fn take(&mut self, handle: &H::Handle, data: &[u8]) -> Result<usize> {
        let Some(last_byte) = data.len().checked_sub(1) else { return Ok(0) };
        // One body at a time bounds what is held for a device that takes nothing.
        let body_length = if self.body.is_some() { 0 } else { last_byte - last_byte % self.packet };
        let (body, rest) = data.split_at(body_length);
        if !body.is_empty() {
            self.body = Some(handle.submit(Request::write(TransferType::Bulk, self.endpoint, body))?);
        }
        let packet = &rest[..rest.len().min(self.packet)];
        match handle.transfer(Request::write(TransferType::Bulk, self.endpoint, packet).timeout_ms(self.timeout_ms)) {
            Ok(_) => self.body.take().map(Transfer::wait).transpose().map(|_| body.len() + packet.len()),
            Err(Error::Timeout) => Ok(body.len()),
            Err(error) => Err(error),
        }
    }
}
