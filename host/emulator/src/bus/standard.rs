//! The standard requests (USB 2.0 and 3.2, 9.4).

use usbstack_backend::{Error, Result, Setup, Speed, descriptor};
use zerocopy::IntoBytes;

use super::state::State;
use crate::Reply;

const TO_DEVICE: u8 = 0x00;
const TO_INTERFACE: u8 = 0x01;
const TO_ENDPOINT: u8 = 0x02;
const FROM_DEVICE: u8 = 0x80;
const FROM_INTERFACE: u8 = 0x81;
const FROM_ENDPOINT: u8 = 0x82;

const GET_STATUS: u8 = 0;
const CLEAR_FEATURE: u8 = 1;
const SET_FEATURE: u8 = 3;
const GET_DESCRIPTOR: u8 = 6;
const GET_CONFIGURATION: u8 = 8;
const SET_CONFIGURATION: u8 = 9;
const GET_INTERFACE: u8 = 10;
const SET_INTERFACE: u8 = 11;
const SET_SEL: u8 = 48;
const SET_ISOCH_DELAY: u8 = 49;

const ENDPOINT_HALT: u16 = 0;
const DEVICE_QUALIFIER: u8 = 6;
const BOS: u8 = 15;
const DEVICE_CAPABILITY: u8 = 16;
const USB_2_EXTENSION: u8 = 2;
const SUPERSPEED_USB: u8 = 3;
const US_ENGLISH: u16 = 0x0409;
/// What fits in a descriptor's one-byte length.
const MAX_STRING_UNITS: usize = 126;

/// USB 3.2, 9.6.2: the header, the USB 2.0 extension and the SuperSpeed capability.
const SUPERSPEED_BOS: [&[u8]; 3] = [
    &[5, BOS, 22, 0, 2],
    &[7, DEVICE_CAPABILITY, USB_2_EXTENSION, 2, 0, 0, 0],
    &[10, DEVICE_CAPABILITY, SUPERSPEED_USB, 0, 0x0e, 0, 1, 10, 0xff, 7],
];

impl State {
    /// `None` leaves the request to the model.
    pub fn standard_request(&mut self, setup: Setup) -> Option<Reply> {
        let [value, kind] = setup.value.to_le_bytes();
        let index = setup.index as u8;
        let done = |()| Vec::new();
        let result = match (setup.request_type, setup.request) {
            (FROM_DEVICE, GET_STATUS) => Ok(vec![0, 0]),
            (FROM_INTERFACE, GET_STATUS) => self.settings.interface(index, 0).map(|_| vec![0, 0]),
            (FROM_ENDPOINT, GET_STATUS) if index & 0x7f == 0 => Ok(vec![0, 0]),
            (FROM_ENDPOINT, GET_STATUS) => {
                self.settings.endpoint(index).map(|_| vec![self.halted.contains(&index).into(), 0])
            }
            (TO_ENDPOINT, CLEAR_FEATURE) if setup.value == ENDPOINT_HALT => self.clear_halt(index).map(done),
            (TO_ENDPOINT, SET_FEATURE) if setup.value == ENDPOINT_HALT => self.halt(index).map(done),
            (FROM_DEVICE, GET_DESCRIPTOR) => Ok(self.descriptor(kind, value)?),
            (FROM_DEVICE, GET_CONFIGURATION) => Ok(vec![self.settings.configuration_value()]),
            (TO_DEVICE, SET_CONFIGURATION) => self.set_configuration(value).map(done),
            (FROM_INTERFACE, GET_INTERFACE) => {
                self.settings.interface(index, 0).map(|_| vec![self.settings.alternate(index)])
            }
            (TO_INTERFACE, SET_INTERFACE) => self.set_alternate(index, value).map(done),
            (TO_DEVICE, SET_SEL | SET_ISOCH_DELAY) if self.descriptors.speed >= Speed::Super => Ok(Vec::new()),
            _ => return None,
        };
        Some(result.map_or(Reply::Stall, Reply::Data))
    }

    fn halt(&mut self, endpoint: u8) -> Result<()> {
        self.settings.endpoint(endpoint).or(Err(Error::Pipe))?;
        self.halted.insert(endpoint);
        Ok(())
    }

    fn descriptor(&self, kind: u8, index: u8) -> Option<Vec<u8>> {
        let (all, index) = (&self.descriptors, usize::from(index));
        match kind {
            descriptor::DEVICE => Some(all.device.as_bytes().to_vec()),
            descriptor::CONFIGURATION => all.configurations.get(index).cloned(),
            descriptor::STRING if index == 0 => (!all.strings.is_empty()).then(|| string([US_ENGLISH])),
            descriptor::STRING => all.strings.get(index - 1).map(|text| string(text.encode_utf16())),
            DEVICE_QUALIFIER if all.speed == Speed::High => {
                // It repeats the device descriptor from the version to the packet size.
                let shared = &all.device.as_bytes()[2..8];
                Some([&[10, DEVICE_QUALIFIER], shared, &[all.device.num_configurations, 0]].concat())
            }
            BOS if all.speed >= Speed::Super => Some(SUPERSPEED_BOS.concat()),
            _ => None,
        }
    }
}

fn string(units: impl IntoIterator<Item = u16>) -> Vec<u8> {
    let mut bytes = vec![0, descriptor::STRING];
    bytes.extend(units.into_iter().take(MAX_STRING_UNITS).flat_map(u16::to_le_bytes));
    bytes[0] = bytes.len() as u8;
    bytes
}
