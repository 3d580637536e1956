//! A serial adapter with a vendor's interface and a bulk endpoint each way. It takes no settings.

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use usbstack_class::{Doing, Link, Reader, packet_size};
use usbstack_serial::{ControlLines, ErrorKind, LineCoding, Port, PortId, PortInfo, Result, Serial};
use usbstack_usb::TransferType::Bulk;
use usbstack_usb::{EndpointDescriptor, Error, Handle, Host, Request};

/// Whether an interface with this class, subclass and protocol is a port.
fn drives([class, ..]: [u8; 3]) -> bool {
    class == 0xff
}

#[derive(Default)]
pub struct Driver<H>(pub H);

pub struct OpenPort<H: Host> {
    reader: Reader<H>,
    link: Link<H>,
    output: EndpointDescriptor,
    timeout_ms: u32,
}

impl<H: Host + Clone> Serial for Driver<H> {
    type Port = OpenPort<H>;

    fn list_ports(&self, seen: &[PortId], wait_ms: u32) -> Result<Vec<PortInfo>> {
        Ok(usbstack_class::list(&self.0, drives, seen, wait_ms)?)
    }

    fn open(&self, id: PortId, timeout_ms: u32) -> Result<OpenPort<H>> {
        let link = Link::open(self.0.clone(), drives, id.into())?;
        let endpoints = link.interface.endpoint_in(Bulk).zip(link.interface.endpoint_out(Bulk));
        let (input, &output) = endpoints.ok_or_else(|| ErrorKind::Protocol.because("it lacks a bulk endpoint"))?;
        Ok(OpenPort { reader: Reader::new(input, packet_size(input), timeout_ms), link, output, timeout_ms })
    }
}

impl<H: Host> Port for OpenPort<H> {
    fn info(&self) -> PortInfo {
        self.link.found.into()
    }

    /// A real chip takes its settings in a vendor's request: `self.link.handle.transfer(Request::control_out(..))`.
    fn set_line_coding(&mut self, coding: LineCoding) -> Result<()> {
        log::debug!("asked for {coding:?}");
        Err(ErrorKind::Unsupported.because("this adapter has no baud rate"))
    }

    fn set_control_lines(&mut self, _: ControlLines) -> Result<()> {
        Err(ErrorKind::Unsupported.because("this adapter has no DTR or RTS"))
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        Ok(self.reader.read(&self.link).doing("cannot read from the port")?)
    }

    /// One packet goes whole or not at all, so a timeout loses and repeats no byte.
    fn write(&mut self, data: &[u8]) -> Result<usize> {
        let packet = &data[..data.len().min(packet_size(&self.output) as usize)];
        if packet.is_empty() {
            return Ok(0);
        }
        let request = Request::write(Bulk, self.output.endpoint_address, packet).timeout_ms(self.timeout_ms);
        match self.link.handle.transfer(request) {
            Err(Error::Timeout) => Ok(0),
            sent => Ok(sent.map(|_| packet.len()).doing("cannot write to the port")?),
        }
    }
}
