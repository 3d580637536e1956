//! What the checks share: finding a device, opening it, and short ways to use its endpoints.

use std::sync::Arc;
use std::time::{Duration, Instant};

use usbstack_backend::descriptor::EndpointDescriptor;
use usbstack_backend::{Completion, Device, Error, Handle, Interface, Request, Result, Setup, Transfer};

use crate::conformance::{Rig, Role};

/// For what must happen. It is long, since the guest's processor is emulated.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// For what must not.
pub const MOMENT: Duration = Duration::from_millis(300);

pub const GET_DESCRIPTOR: [u8; 2] = [0x80, 6];

pub fn eventually<T>(what: &str, attempt: impl Fn() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn listed(rig: &dyn Rig, role: Role) -> Option<Arc<dyn Device>> {
    let bus_id = rig.bus_id(role);
    rig.backend().devices().unwrap().into_iter().find(|device| device.info().bus_id() == bus_id)
}

/// Bytes that differ from packet to packet and from seed to seed.
pub fn bytes(seed: usize, length: usize) -> Vec<u8> {
    (0..length).map(|at| ((seed * 7 + at) % 251) as u8).collect()
}

pub struct Opened {
    pub device: Arc<dyn Device>,
    pub handle: Box<dyn Handle>,
    /// The device's last alternate setting, which is the one that has its endpoints.
    pub setting: Interface,
}

impl Opened {
    pub fn unclaimed(rig: &dyn Rig, role: Role) -> Self {
        let device = eventually("the device", || listed(rig, role));
        let setting = device.active_configuration().unwrap().interfaces.pop().unwrap();
        // A server may still be freeing it after its last client.
        let handle = eventually("the device to be free", || Some(device.open()).filter(|open| !is_busy(open)));
        Self { handle: handle.unwrap(), device, setting }
    }

    pub fn claimed(rig: &dyn Rig, role: Role) -> Self {
        let this = Self::unclaimed(rig, role);
        if this.handle.kernel_driver_active(this.interface()).unwrap() {
            this.handle.detach_kernel_driver(this.interface()).unwrap();
        }
        this.handle.claim_interface(this.interface()).unwrap();
        this
    }

    pub fn interface(&self) -> u8 {
        self.setting.descriptor.number
    }

    pub fn input(&self) -> &EndpointDescriptor {
        self.setting.endpoints.iter().find(|endpoint| endpoint.address & 0x80 != 0).unwrap()
    }

    pub fn output(&self) -> &EndpointDescriptor {
        self.setting.endpoints.iter().find(|endpoint| endpoint.address & 0x80 == 0).unwrap()
    }

    pub fn packet_size(&self) -> usize {
        self.output().max_packet_size.get().into()
    }

    pub fn reading(&self, length: usize) -> Request {
        Request::read(self.input().kind(), self.input().address, length as u32).timeout(PATIENCE)
    }

    pub fn writing(&self, data: &[u8]) -> Request {
        Request::write(self.output().kind(), self.output().address, data.to_vec()).timeout(PATIENCE)
    }

    pub fn submit(&self, request: Request) -> Box<dyn Transfer> {
        self.handle.submit(request).unwrap()
    }

    pub fn run(&self, request: Request) -> Completion {
        self.handle.submit(request).map_or_else(Completion::failed, |transfer| transfer.wait())
    }

    /// Reads of one packet each, left pending.
    pub fn queue_reads(&self, count: usize) -> Vec<Box<dyn Transfer>> {
        (0..count).map(|_| self.submit(self.reading(self.packet_size()))).collect()
    }

    pub fn read(&self, length: usize) -> Result<Vec<u8>> {
        let completion = self.run(self.reading(length));
        assert_eq!(completion.moved as usize, completion.data.len());
        completion.status.map(|()| completion.data)
    }

    pub fn write(&self, data: &[u8]) {
        let whole = Completion { status: Ok(()), moved: data.len() as u32, data: Vec::new(), packets: Vec::new() };
        assert_eq!(self.run(self.writing(data)), whole);
    }

    /// `[request_type, request]`, as in table 9-3 of USB 2.0.
    pub fn control(&self, [request_type, request]: [u8; 2], value: u16, index: u8, length: u16) -> Result<Vec<u8>> {
        let setup = Setup { request_type, request, value, index: index.into() };
        self.run(Request::control_in(setup, length).timeout(PATIENCE)).into_result()
    }

    /// On a loopback: it works, and holds nothing from before.
    pub fn assert_echoes(&self) {
        self.write(b"echo");
        assert_eq!(self.read(self.packet_size()).unwrap(), b"echo");
    }
}

fn is_busy<T>(result: &Result<T>) -> bool {
    matches!(result, Err(Error::Busy))
}

pub fn assert_all_fail(transfers: Vec<Box<dyn Transfer>>, error: Error) {
    for transfer in transfers {
        assert_eq!(transfer.wait(), Completion::failed(error));
    }
}
