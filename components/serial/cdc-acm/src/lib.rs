//! Drives USB serial ports of the Abstract Control Model. Sections are those of CDC 1.2 and its PSTN subclass.

mod data;
mod settings;
mod writer;

use std::time::Duration;

use usbstack_class::{Doing, Link, Reader};
use usbstack_serial::{ControlLines, LineCoding, Port, PortId, PortInfo, Result, Serial};
use usbstack_usb::{Error, Host};

use writer::Writer;

/// CDC 4.2.
pub const CONTROL_CLASS: u8 = 0x02;
/// CDC 4.5.
pub const DATA_CLASS: u8 = 0x0a;
/// CDC 4.3: a subclass.
const ABSTRACT_CONTROL_MODEL: u8 = 0x02;
/// CDC 4.4: a protocol.
const VENDOR_SPECIFIC: u8 = 0xff;

/// Keeps a bus that fails every transfer at once from being asked without rest.
const BUS_ERROR_PAUSE: Duration = Duration::from_millis(20);

/// Whether an interface with this class, subclass and protocol heads a port (CDC 4.3, 4.4).
/// The vendor-specific protocol is RNDIS, a network adapter.
pub fn drives(interface: [u8; 3]) -> bool {
    matches!(interface, [CONTROL_CLASS, ABSTRACT_CONTROL_MODEL, protocol] if protocol != VENDOR_SPECIFIC)
}

#[derive(Clone, Default)]
pub struct CdcAcm<H>(pub H);

pub struct AcmPort<H: Host> {
    reader: Reader<H>,
    writer: Writer<H>,
    link: Link<H>,
    host: H,
}

impl<H: Host + Clone> Serial for CdcAcm<H> {
    type Port = AcmPort<H>;

    fn list_ports(&self, seen: &[PortId], wait_ms: u32) -> Result<Vec<PortInfo>> {
        Ok(usbstack_class::list(&self.0, drives, seen, wait_ms)?)
    }

    fn open(&self, id: PortId, timeout_ms: u32) -> Result<AcmPort<H>> {
        let link = Link::open(self.0.clone(), drives, id.into())?;
        let (input, output) = data::claim(&link)?;
        // A longer read would wait for a short packet, which a device need not send. And if it then timed out,
        // its bytes would be lost behind Linux's usbipd, which returns no data from a transfer that it cancels.
        let reader = Reader::new(&input, usbstack_class::packet_size(&input), timeout_ms);
        Ok(AcmPort { reader, writer: Writer::new(&output, timeout_ms), link, host: self.0.clone() })
    }
}

impl<H: Host> Port for AcmPort<H> {
    fn info(&self) -> PortInfo {
        self.link.found.into()
    }

    fn set_line_coding(&mut self, coding: LineCoding) -> Result<()> {
        settings::set_line_coding(&self.link, coding)
    }

    fn set_control_lines(&mut self, lines: ControlLines) -> Result<()> {
        settings::set_control_lines(&self.link, lines)
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        let read = self.reader.read(&self.link);
        if matches!(read, Err(Error::Io | Error::Overflow)) {
            self.host.pause(BUS_ERROR_PAUSE);
        }
        Ok(read.doing("cannot read from the port")?)
    }

    fn write(&mut self, data: &[u8]) -> Result<usize> {
        // A device that answers may take no more until its answer is collected.
        let taken = self.reader.fill(&self.link).and_then(|()| self.writer.write(&self.link.handle, data));
        Ok(taken.doing("cannot write to the port")?)
    }
}
