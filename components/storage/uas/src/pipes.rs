//! Which endpoint is which pipe. Only the pipe usage descriptors say, and WASI USB leaves those out.

use usbstack_storage::{ErrorKind, Result};
use usbstack_usb::{ConfigurationDescriptor, Device, InterfaceDescriptor};

const ENDPOINT: u8 = 5;
const PIPE_USAGE: u8 = 0x24;

// 5.3.3.5: pipe ids.
const COMMAND: u8 = 1;
const STATUS: u8 = 2;
const DATA_IN: u8 = 3;
const DATA_OUT: u8 = 4;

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
        let descriptors = usbstack_class::descriptors_of(device, handle, configuration, interface)?;
        Self::parse(&descriptors, interface)
            .ok_or_else(|| ErrorKind::Protocol.because("its UAS interface does not describe its four pipes"))
    }

    fn parse(descriptors: &[Vec<u8>], interface: &InterfaceDescriptor) -> Option<Self> {
        let (mut endpoint, mut by_id) = (None, [None; 4]);
        for descriptor in descriptors {
            match descriptor[1..] {
                [ENDPOINT, address, ..] => endpoint = Some(address),
                [PIPE_USAGE, id @ COMMAND..=DATA_OUT, ..] => by_id[usize::from(id - COMMAND)] = endpoint,
                _ => {}
            }
        }
        let pipe = |id: u8, is_in: bool| {
            let mut endpoints = interface.endpoints.iter().filter(|endpoint| endpoint.is_in() == is_in);
            by_id[usize::from(id - COMMAND)]
                .filter(|&address| endpoints.any(|endpoint| endpoint.endpoint_address == address))
        };
        Some(Self {
            command: pipe(COMMAND, false)?,
            status: pipe(STATUS, true)?,
            data_in: pipe(DATA_IN, true)?,
            data_out: pipe(DATA_OUT, false)?,
        })
    }

    /// Those that have streams at SuperSpeed.
    pub fn streamed(&self) -> [u8; 3] {
        [self.status, self.data_in, self.data_out]
    }
}
