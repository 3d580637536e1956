//! The data of GET_FLOW and SET_FLOW.

use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes};

// In `control_handshake`.
const DTR_HANDSHAKE: u32 = 1 << 1;
/// CTS, DSR and DCD hold up sending, and DSR receiving.
const INPUT_HANDSHAKES: u32 = 0b1111 << 3;
// In `flow_replace`.
/// XON and XOFF in each direction, and the three ways to put in or take out bytes.
const CHANGES_TO_THE_BYTES: u32 = 0b1_1111;
const RTS_MODE: u32 = 0b11 << 6;
const RTS_HANDSHAKE: u32 = 0b10 << 6;

#[derive(Clone, Copy, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Flow {
    control_handshake: U32,
    flow_replace: U32,
    xon_limit: U32,
    xoff_limit: U32,
}

impl Flow {
    /// The same, with nothing that holds up or changes bytes.
    pub fn turned_off(self) -> Self {
        let rts = if self.flow_replace.get() & RTS_MODE == RTS_HANDSHAKE { RTS_MODE } else { 0 };
        Self {
            control_handshake: self.control_handshake & !(DTR_HANDSHAKE | INPUT_HANDSHAKES),
            flow_replace: self.flow_replace & !(CHANGES_TO_THE_BYTES | rts),
            ..self
        }
    }
}
