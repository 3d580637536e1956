//! The two directions of a port.

use std::time::Duration;

use usbstack_class::{Doing, Link, Reader};
use usbstack_serial::Result;
use usbstack_usb::{EndpointDescriptor, Error, Host};

use crate::writer::Writer;

/// Keeps a bus that fails every transfer at once from being asked without rest.
const BUS_ERROR_PAUSE: Duration = Duration::from_millis(20);

/// A port's bulk endpoints. A timeout loses and repeats no byte in either direction.
pub struct Pipes<H: Host> {
    reader: Reader<H>,
    writer: Writer<H>,
    /// The open device. It comes after the transfers, so that they are cancelled before it closes.
    pub link: Link<H>,
    pub(crate) host: H,
}

impl<H: Host> Pipes<H> {
    /// `timeout_ms` is for each read and write, and 0 waits for ever.
    pub fn new(
        host: H,
        link: Link<H>,
        input: &EndpointDescriptor,
        output: &EndpointDescriptor,
        timeout_ms: u32,
    ) -> Self {
        // A longer read would wait for a short packet, which a device need not send. And if it then timed out,
        // its bytes would be lost behind Linux's usbipd, which returns no data from a transfer that it cancels.
        let reader = Reader::new(input, usbstack_class::packet_size(input), timeout_ms);
        Self { reader, writer: Writer::new(output, timeout_ms), link, host }
    }

    /// The next packet. It is empty if none came in time.
    pub fn read(&mut self) -> Result<Vec<u8>> {
        let read = self.reader.read(&self.link);
        if matches!(read, Err(Error::Io | Error::Overflow)) {
            self.host.pause(BUS_ERROR_PAUSE);
        }
        Ok(read.doing("cannot read from the port")?)
    }

    /// As [`Port::write`](usbstack_serial::Port::write).
    pub fn write(&mut self, data: &[u8]) -> Result<usize> {
        // A device that answers may take no more until its answer is collected.
        let taken = self.reader.fill(&self.link).and_then(|()| self.writer.write(&self.link.handle, data));
        Ok(taken.doing("cannot write to the port")?)
    }
}
