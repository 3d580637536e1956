use usbstack_serial::{ControlLines, LineCoding, Port, PortId, PortInfo, Result, Serial};

use crate::{Counted, call, copied, received};

impl<S: Serial> Serial for Counted<S> {
    type Port = Counted<S::Port>;

    fn list_ports(&self, seen: &[PortId], wait_ms: u32) -> Result<Vec<PortInfo>> {
        call(|| self.0.list_ports(seen, wait_ms))
    }

    fn open(&self, id: PortId, timeout_ms: u32) -> Result<Self::Port> {
        call(|| self.0.open(id, timeout_ms).map(Counted))
    }
}

impl<P: Port> Port for Counted<P> {
    fn info(&self) -> PortInfo {
        call(|| self.0.info())
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        received(|| self.0.read())
    }

    fn write(&mut self, data: &[u8]) -> Result<usize> {
        copied(data.len());
        call(|| self.0.write(data))
    }

    calls! {
        set_line_coding(coding: LineCoding) -> ();
        set_control_lines(lines: ControlLines) -> ();
    }
}
