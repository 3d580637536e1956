use usbstack_input::{
    Candidate, DeviceId, DeviceInfo, Gamepad, HidDevice, Motors, Pad, PadInfo, ReportKind, Reports, Result, State,
};

use crate::{Counted, call, copied, received};

impl<R: Reports> Reports for Counted<R> {
    type Device = Counted<R::Device>;

    fn list_devices(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<DeviceInfo>> {
        call(|| self.0.list_devices(seen, wait_ms))
    }

    fn open(&self, id: DeviceId) -> Result<Self::Device> {
        call(|| self.0.open(id).map(Counted))
    }
}

impl<D: HidDevice> HidDevice for Counted<D> {
    fn info(&self) -> DeviceInfo {
        call(|| self.0.info())
    }

    fn descriptor(&mut self) -> Result<Vec<u8>> {
        received(|| self.0.descriptor())
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        received(|| self.0.read())
    }

    fn get_report(&mut self, kind: ReportKind, id: u8, length: u32) -> Result<Vec<u8>> {
        received(|| self.0.get_report(kind, id, length))
    }

    fn set_report(&mut self, kind: ReportKind, id: u8, report: &[u8]) -> Result<()> {
        copied(report.len());
        call(|| self.0.set_report(kind, id, report))
    }

    calls! {
        name() -> String;
        listen(length: u32, timeout_ms: u32) -> ();
    }
}

impl<G: Gamepad> Gamepad for Counted<G> {
    type Pad = Counted<G::Pad>;

    fn list_pads(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<Candidate>> {
        call(|| self.0.list_pads(seen, wait_ms))
    }

    fn open(&self, id: DeviceId, timeout_ms: u32) -> Result<Self::Pad> {
        call(|| self.0.open(id, timeout_ms).map(Counted))
    }
}

impl<P: Pad> Pad for Counted<P> {
    fn info(&self) -> PadInfo {
        call(|| self.0.info())
    }

    calls! {
        read() -> Option<State>;
        rumble(motors: Motors) -> ();
    }
}
