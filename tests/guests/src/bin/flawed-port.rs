//! A serial layer that passes each call on, with one flaw or none.

#![no_main]

#[path = "../flaw.rs"]
mod flaw;

use flaw::has;
use usbstack_serial::*;

#[derive(Default)]
struct Flawed<T>(T);

impl<S: Serial> Serial for Flawed<S> {
    type Port = Flawed<S::Port>;

    fn list_ports(&self, seen: &[PortId], wait_ms: u32) -> Result<Vec<PortInfo>> {
        self.0.list_ports(seen, wait_ms)
    }

    fn open(&self, id: PortId, timeout_ms: u32) -> Result<Self::Port> {
        self.0.open(id, timeout_ms).map(Flawed)
    }
}

impl<P: Port> Port for Flawed<P> {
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
        self.0.write(data).map(|taken| if has("drops-on-timeout") && taken == 0 { data.len().min(1) } else { taken })
    }
}

export_serial!(Flawed<ImportedSerial>);
