//! Drives USB serial ports of the Abstract Control Model. Sections are those of CDC 1.2 and its PSTN subclass.

mod data;
mod settings;

use usbstack_class::Link;
use usbstack_serial::{ControlLines, LineCoding, Port, PortId, PortInfo, Result, Serial};
use usbstack_serial_transport::Pipes;
use usbstack_usb::Host;

/// CDC 4.2.
pub const CONTROL_CLASS: u8 = 0x02;
/// CDC 4.5.
pub const DATA_CLASS: u8 = 0x0a;
/// CDC 4.3: a subclass.
const ABSTRACT_CONTROL_MODEL: u8 = 0x02;
/// CDC 4.4: a protocol.
const VENDOR_SPECIFIC: u8 = 0xff;

/// Whether an interface with this class, subclass and protocol heads a port (CDC 4.3, 4.4).
/// The vendor-specific protocol is RNDIS, a network adapter.
pub fn drives(interface: [u8; 3]) -> bool {
    matches!(interface, [CONTROL_CLASS, ABSTRACT_CONTROL_MODEL, protocol] if protocol != VENDOR_SPECIFIC)
}

#[derive(Clone, Default)]
pub struct CdcAcm<H>(pub H);

pub struct AcmPort<H: Host>(Pipes<H>);

impl<H: Host + Clone> Serial for CdcAcm<H> {
    type Port = AcmPort<H>;

    fn list_ports(&self, seen: &[PortId], wait_ms: u32) -> Result<Vec<PortInfo>> {
        Ok(usbstack_class::list(&self.0, drives, seen, wait_ms)?)
    }

    fn open(&self, id: PortId, timeout_ms: u32) -> Result<AcmPort<H>> {
        let link = Link::open(self.0.clone(), drives, id.into())?;
        let (input, output) = data::claim(&link)?;
        Ok(AcmPort(Pipes::new(self.0.clone(), link, &input, &output, timeout_ms)))
    }
}

impl<H: Host> Port for AcmPort<H> {
    fn info(&self) -> PortInfo {
        self.0.link.found.into()
    }

    fn set_line_coding(&mut self, coding: LineCoding) -> Result<()> {
        settings::set_line_coding(&self.0.link, coding)
    }

    fn set_control_lines(&mut self, lines: ControlLines) -> Result<()> {
        settings::set_control_lines(&self.0.link, lines)
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        self.0.read()
    }

    fn write(&mut self, data: &[u8]) -> Result<usize> {
        self.0.write(data)
    }
}
