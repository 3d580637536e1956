//! The control requests that a server carries out through its own USB stack, since that must know of them.

use usbstack_backend::Setup;

// Recipients and requests of USB 2.0, 9.4 and 11.24.2.
const DEVICE: u8 = 0x00;
const INTERFACE: u8 = 0x01;
const ENDPOINT: u8 = 0x02;
const HUB_PORT: u8 = 0x23;
const CLEAR_FEATURE: u8 = 1;
const SET_FEATURE: u8 = 3;
const GET_DESCRIPTOR: u8 = 6;
const SET_CONFIGURATION: u8 = 9;
const SET_INTERFACE: u8 = 11;
const ENDPOINT_HALT: u16 = 0;
const PORT_RESET: u16 = 4;

#[derive(Clone, Copy)]
pub enum Change {
    ClearHalt { endpoint: u8 },
    Alternate { interface: u8, alternate: u8 },
    Configuration { value: u8 },
    Reset,
}

impl Change {
    pub fn parse(setup: Setup) -> Option<Self> {
        let (value, index) = (setup.value as u8, setup.index as u8);
        match (setup.request_type, setup.request, setup.value) {
            (ENDPOINT, CLEAR_FEATURE, ENDPOINT_HALT) => Some(Self::ClearHalt { endpoint: index }),
            (INTERFACE, SET_INTERFACE, _) => Some(Self::Alternate { interface: index, alternate: value }),
            (DEVICE, SET_CONFIGURATION, _) => Some(Self::Configuration { value }),
            (HUB_PORT, SET_FEATURE, PORT_RESET) => Some(Self::Reset),
            _ => None,
        }
    }

    pub fn setup(self) -> Setup {
        let (request_type, request, value, index) = match self {
            Self::ClearHalt { endpoint } => (ENDPOINT, CLEAR_FEATURE, ENDPOINT_HALT, endpoint),
            Self::Alternate { interface, alternate } => (INTERFACE, SET_INTERFACE, alternate.into(), interface),
            Self::Configuration { value } => (DEVICE, SET_CONFIGURATION, value.into(), 0),
            Self::Reset => (HUB_PORT, SET_FEATURE, PORT_RESET, 0),
        };
        Setup { request_type, request, value, index: index.into() }
    }
}

pub fn get_descriptor(kind: u8, index: u8) -> Setup {
    Setup { request_type: 0x80 | DEVICE, request: GET_DESCRIPTOR, value: u16::from_be_bytes([kind, index]), index: 0 }
}

/// Whether this is a standard read from the device as a whole, which changes nothing and needs no claim.
pub fn is_read_only(setup: Setup) -> bool {
    setup.request_type == 0x80 | DEVICE
}
