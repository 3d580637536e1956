//! The functions that a stick can have beside its storage. They enumerate, and then stay idle.

use usbstack_backend::{Setup, TransferKind::Interrupt};

use crate::{Descriptors, Reply, Token};

const BOOT_KEYBOARD: [u8; 3] = [0x03, 1, 1];
const ETHERNET_CONTROL: [u8; 3] = [0x02, 6, 0];
const CDC_DATA: [u8; 3] = [0x0a, 0, 0];

const KEYS: u8 = 0x85;
const NOTIFICATIONS: u8 = 0x86;
const FRAMES_IN: u8 = 0x87;
const FRAMES_OUT: u8 = 0x08;

/// The storage is interface 0, and the keyboard comes next.
const FIRST_INTERFACE: u8 = 1;
const GET_DESCRIPTOR: (u8, u8) = (0x81, 6);
const CLASS_TO_INTERFACE: u8 = 0x21;
const HID_DESCRIPTOR: u8 = 0x21;
const REPORT_DESCRIPTOR: u8 = 0x22;

const CS_INTERFACE: u8 = 0x24;
const HEADER: u8 = 0x00;
const UNION: u8 = 0x06;
const ETHERNET_NETWORKING: u8 = 0x0f;
const MAX_SEGMENT_SIZE: u16 = 1514;
/// Locally administered.
const MAC_ADDRESS: &str = "020000000001";

/// HID 1.11, appendix B.1, without the lamps.
#[rustfmt::skip]
const KEYBOARD_REPORT: &[u8] = &[
    0x05, 0x01, 0x09, 0x06, 0xa1, 0x01,                                     // Keyboard
    0x05, 0x07, 0x19, 0xe0, 0x29, 0xe7,                                     // Eight modifiers
    0x15, 0x00, 0x25, 0x01, 0x75, 0x01, 0x95, 0x08, 0x81, 0x02,
    0x75, 0x08, 0x95, 0x01, 0x81, 0x01,                                     // A reserved byte
    0x19, 0x00, 0x29, 0x65, 0x15, 0x00, 0x25, 0x65, 0x95, 0x06, 0x81, 0x00, // Six keys
    0xc0,
];

#[derive(Clone, Copy, Default)]
pub struct Functions {
    pub keyboard: bool,
    pub network: bool,
}

impl Functions {
    /// Appends their interfaces to the storage's.
    pub fn describe(self, mut all: Descriptors) -> Descriptors {
        if self.keyboard {
            all = all
                .interface(FIRST_INTERFACE, 0, BOOT_KEYBOARD)
                .kernel_driver()
                .extra(&[9, HID_DESCRIPTOR, 0x11, 0x01, 0, 1, REPORT_DESCRIPTOR, KEYBOARD_REPORT.len() as u8, 0])
                .endpoint(KEYS, Interrupt, 8, 7);
        }
        if self.network {
            let control = FIRST_INTERFACE + u8::from(self.keyboard);
            let data = control + 1;
            all.strings.push(MAC_ADDRESS.into());
            let (mac_index, [size_low, size_high]) = (all.strings.len() as u8, MAX_SEGMENT_SIZE.to_le_bytes());
            all = all
                .interface(control, 0, ETHERNET_CONTROL)
                .kernel_driver()
                .extra(&[5, CS_INTERFACE, HEADER, 0x20, 0x01])
                .extra(&[5, CS_INTERFACE, UNION, control, data])
                .extra(&[13, CS_INTERFACE, ETHERNET_NETWORKING, mac_index, 0, 0, 0, 0, size_low, size_high, 0, 0, 0])
                .endpoint(NOTIFICATIONS, Interrupt, 16, 9)
                // ECM 1.2, 3.3: the default setting has no endpoints.
                .interface(data, 0, CDC_DATA)
                .kernel_driver()
                .interface(data, 1, CDC_DATA)
                .bulk(FRAMES_IN)
                .bulk(FRAMES_OUT);
        }
        all
    }

    /// `None` for a request that is not to one of their interfaces.
    pub fn control(self, setup: Setup) -> Option<Reply> {
        let count = u16::from(self.keyboard) + 2 * u16::from(self.network);
        let place = setup.index.checked_sub(FIRST_INTERFACE.into()).filter(|&place| place < count)?;
        let asks_for_report = self.keyboard && place == 0 && setup.value.to_be_bytes() == [REPORT_DESCRIPTOR, 0];
        Some(match (setup.request_type, setup.request) {
            GET_DESCRIPTOR if asks_for_report => Reply::Data(KEYBOARD_REPORT.into()),
            (CLASS_TO_INTERFACE, _) => Reply::Ack,
            _ => Reply::Stall,
        })
    }
}

/// No key is ever pressed, and no frame arrives or leaves. `None` for the storage's endpoints.
pub fn transfer(token: &Token) -> Option<Reply> {
    match token.endpoint {
        KEYS | NOTIFICATIONS | FRAMES_IN => Some(Reply::Nak),
        FRAMES_OUT => Some(Reply::Ack),
        _ => None,
    }
}
