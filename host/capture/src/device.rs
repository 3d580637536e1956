//! Devices and handles that pass each call on, and record those that reach the wire.

use std::sync::Arc;

use usbstack_backend::descriptor::{self, ConfigurationDescriptor, EndpointDescriptor, InterfaceDescriptor};
use usbstack_backend::{Configuration, Device, DeviceInfo, Handle, Request, Result, Setup, Transfer};
use zerocopy::IntoBytes;

use crate::recorder::Recorder;

// USB 2.0, table 9-3: `bmRequestType` and `bRequest`.
const GET_DESCRIPTOR: [u8; 2] = [0x80, 6];
const SET_CONFIGURATION: [u8; 2] = [0x00, 9];
const SET_INTERFACE: [u8; 2] = [0x01, 11];
const CLEAR_ENDPOINT_FEATURE: [u8; 2] = [0x02, 1];
const ENDPOINT_HALT: u8 = 0;

#[derive(Clone)]
pub struct CapturedDevice {
    pub device: Arc<dyn Device>,
    pub recorder: Arc<Recorder>,
}

struct CapturedHandle {
    handle: Box<dyn Handle>,
    device: CapturedDevice,
}

fn setup([request_type, request]: [u8; 2], value: [u8; 2], index: u8) -> Setup {
    Setup { request_type, request, value: u16::from_le_bytes(value), index: index.into() }
}

impl CapturedDevice {
    /// Wireshark picks its decoders from descriptors, which the system fetched before we began. They are
    /// written from its copy, since asking again would change the traffic that is being studied.
    fn note_descriptor(&self, kind: u8, bytes: Vec<u8>) {
        let request = Request::control_in(setup(GET_DESCRIPTOR, [0, kind], 0), bytes.len() as u16);
        self.recorder.note(self.info(), &request, Ok(bytes));
    }

    fn note_configuration(&self) {
        if let Ok(configuration) = self.active_configuration() {
            self.note_descriptor(descriptor::CONFIGURATION, encode(configuration));
        }
    }

    fn note_request(&self, request: [u8; 2], value: u8, index: u8, result: Result<()>) -> Result<()> {
        let request = Request::control_out(setup(request, [value, 0], index), Vec::new());
        self.recorder.note(self.info(), &request, result.map(|()| Vec::new()));
        result
    }
}

/// The standard descriptors alone, with lengths to match.
fn encode(Configuration { descriptor, interfaces }: Configuration) -> Vec<u8> {
    let mut body = Vec::new();
    for interface in interfaces {
        let length = size_of::<InterfaceDescriptor>() as u8;
        body.extend(InterfaceDescriptor { length, ..interface.descriptor }.as_bytes());
        for endpoint in interface.endpoints {
            let length = endpoint.length.min(size_of::<EndpointDescriptor>() as u8);
            body.extend(&EndpointDescriptor { length, ..endpoint }.as_bytes()[..length.into()]);
        }
    }
    let length = size_of::<ConfigurationDescriptor>();
    let total_length = ((length + body.len()) as u16).into();
    [ConfigurationDescriptor { length: length as u8, total_length, ..descriptor }.as_bytes(), &body].concat()
}

impl Device for CapturedDevice {
    fn info(&self) -> &DeviceInfo {
        self.device.info()
    }

    fn configuration(&self, index: u8) -> Result<Configuration> {
        self.device.configuration(index)
    }

    fn active_configuration(&self) -> Result<Configuration> {
        self.device.active_configuration()
    }

    fn open(&self) -> Result<Box<dyn Handle>> {
        let handle = self.device.open()?;
        self.note_descriptor(descriptor::DEVICE, self.info().descriptor.as_bytes().to_vec());
        self.note_configuration();
        Ok(Box::new(CapturedHandle { handle, device: self.clone() }))
    }
}

impl Handle for CapturedHandle {
    fn configuration(&self) -> Result<u8> {
        self.handle.configuration()
    }

    fn set_configuration(&self, value: Option<u8>) -> Result<()> {
        self.device.note_request(SET_CONFIGURATION, value.unwrap_or(0), 0, self.handle.set_configuration(value))?;
        self.device.note_configuration();
        Ok(())
    }

    fn claim_interface(&self, interface: u8) -> Result<()> {
        self.handle.claim_interface(interface)
    }

    fn release_interface(&self, interface: u8) -> Result<()> {
        self.handle.release_interface(interface)
    }

    fn set_alternate(&self, interface: u8, alternate: u8) -> Result<()> {
        self.device.note_request(SET_INTERFACE, alternate, interface, self.handle.set_alternate(interface, alternate))
    }

    fn clear_halt(&self, endpoint: u8) -> Result<()> {
        self.device.note_request(CLEAR_ENDPOINT_FEATURE, ENDPOINT_HALT, endpoint, self.handle.clear_halt(endpoint))
    }

    fn reset(&self) -> Result<()> {
        self.handle.reset()
    }

    fn alloc_streams(&self, count: u32, endpoints: &[u8]) -> Result<()> {
        self.handle.alloc_streams(count, endpoints)
    }

    fn free_streams(&self, endpoints: &[u8]) -> Result<()> {
        self.handle.free_streams(endpoints)
    }

    fn kernel_driver_active(&self, interface: u8) -> Result<bool> {
        self.handle.kernel_driver_active(interface)
    }

    fn detach_kernel_driver(&self, interface: u8) -> Result<()> {
        self.handle.detach_kernel_driver(interface)
    }

    fn attach_kernel_driver(&self, interface: u8) -> Result<()> {
        self.handle.attach_kernel_driver(interface)
    }

    fn submit(&self, request: Request) -> Result<Box<dyn Transfer>> {
        self.device.recorder.submit(self.device.info(), self.handle.as_ref(), request)
    }
}
