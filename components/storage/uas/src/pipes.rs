//! Which endpoint is which pipe. Only the pipe usage descriptors say, and WASI USB leaves those out.

use usbstack_storage::{ErrorKind, Result};
use usbstack_usb::{ConfigurationDescriptor, Device, Handle, InterfaceDescriptor, Request, TransferSetup};

const GET_DESCRIPTOR: u8 = 6;
const CONFIGURATION: u8 = 2;
const INTERFACE: u8 = 4;
const ENDPOINT: u8 = 5;
const PIPE_USAGE: u8 = 0x24;

/// Endpoint addresses.
#[derive(Clone, Copy)]
pub struct Pipes {
    pub command: u8,
    pub status: u8,
    pub data_in: u8,
    pub data_out: u8,
}

impl Pipes {
    pub fn fetch<D: Device>(
        device: &D,
        handle: &D::Handle,
        configuration: &ConfigurationDescriptor,
        interface: &InterfaceDescriptor,
    ) -> Result<Self> {
        let is_active = |&index: &u8| {
            device
                .configuration(index)
                .is_ok_and(|other| other.configuration_value == configuration.configuration_value)
        };
        let index = (0..device.descriptor().num_configurations).find(is_active).unwrap_or(0);
        let setup = TransferSetup::new(0x80, GET_DESCRIPTOR, u16::from_be_bytes([CONFIGURATION, index]), 0);
        let descriptors = handle.transfer(Request::control_in(setup, configuration.total_length))?;
        Self::parse(&descriptors, interface)
            .ok_or_else(|| ErrorKind::Protocol.because("its UAS interface does not describe its four pipes"))
    }

    fn parse(mut descriptors: &[u8], interface: &InterfaceDescriptor) -> Option<Self> {
        let ours = (interface.interface_number, interface.alternate_setting);
        let (mut inside, mut endpoint, mut by_id) = (false, None, [None; 4]);
        while let [length @ 2..=255, ..] = *descriptors
            && let Some(descriptor) = descriptors.split_off(..length.into())
        {
            match descriptor[1..] {
                [INTERFACE, number, alternate, ..] => (inside, endpoint) = ((number, alternate) == ours, None),
                [ENDPOINT, address, ..] => endpoint = Some(address),
                [PIPE_USAGE, id @ 1..=4, ..] if inside => by_id[usize::from(id - 1)] = endpoint,
                _ => {}
            }
        }
        let pipe = |index: usize, is_in: bool| {
            let mut endpoints = interface.endpoints.iter().filter(|endpoint| endpoint.is_in() == is_in);
            by_id[index].filter(|&address| endpoints.any(|endpoint| endpoint.endpoint_address == address))
        };
        Some(Self {
            command: pipe(0, false)?,
            status: pipe(1, true)?,
            data_in: pipe(2, true)?,
            data_out: pipe(3, false)?,
        })
    }

    /// Those that have streams at SuperSpeed.
    pub fn streamed(&self) -> [u8; 3] {
        [self.status, self.data_in, self.data_out]
    }
}
