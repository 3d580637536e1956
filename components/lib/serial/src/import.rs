use crate::bindings::usbstack::serial::serial;
use crate::{ControlLines, LineCoding, MAX_CHUNK, Port, PortId, PortInfo, Result, Serial};

/// The `serial` that a component imports.
#[derive(Clone, Copy, Default)]
pub struct ImportedSerial;

/// A port that [`ImportedSerial`] opened.
pub struct ImportedPort(serial::Port);

impl Serial for ImportedSerial {
    type Port = ImportedPort;

    fn list_ports(&self, seen: &[PortId], wait_ms: u32) -> Result<Vec<PortInfo>> {
        serial::list_ports(seen, wait_ms)
    }

    fn open(&self, id: PortId, timeout_ms: u32) -> Result<ImportedPort> {
        serial::open(id, timeout_ms).map(ImportedPort)
    }
}

impl Port for ImportedPort {
    fn info(&self) -> PortInfo {
        self.0.info()
    }

    fn set_line_coding(&mut self, coding: LineCoding) -> Result<()> {
        self.0.set_line_coding(coding)
    }

    fn set_control_lines(&mut self, lines: ControlLines) -> Result<()> {
        self.0.set_control_lines(lines)
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        self.0.read()
    }

    fn write(&mut self, data: &[u8]) -> Result<usize> {
        // What cannot be taken need not cross the link.
        let offered = &data[..data.len().min(MAX_CHUNK)];
        Ok(offered.len().min(self.0.write(offered)? as usize))
    }
}
