//! Why a command failed (SPC-4, 4.5).

use usbstack_storage::{Error, ErrorKind};

use crate::reply::padded;

// Response codes: the format, and whether the error is about this command or an earlier one.
const FIXED_CURRENT: u8 = 0x70;
const FIXED_DEFERRED: u8 = 0x71;
const DESCRIPTOR_CURRENT: u8 = 0x72;
const DESCRIPTOR_DEFERRED: u8 = 0x73;

// Sense keys.
const RECOVERED_ERROR: u8 = 0x1;
const NOT_READY: u8 = 0x2;
const MEDIUM_ERROR: u8 = 0x3;
const HARDWARE_ERROR: u8 = 0x4;
const ILLEGAL_REQUEST: u8 = 0x5;
const UNIT_ATTENTION: u8 = 0x6;
const DATA_PROTECT: u8 = 0x7;
const ABORTED_COMMAND: u8 = 0xb;

// Additional sense codes.
const UNIT_NOT_READY: u8 = 0x04;
const UNKNOWN_COMMAND: u8 = 0x20;
const WRITE_PROTECTED: u8 = 0x27;
const MEDIUM_CHANGED: u8 = 0x28;
const NO_MEDIUM: u8 = 0x3a;
// Qualifiers of UNIT_NOT_READY.
const NEEDS_START: u8 = 2;
const NEEDS_OPERATOR: u8 = 3;
// A qualifier of WRITE_PROTECTED.
const SPACE_ALLOCATION_FAILED: u8 = 7;

/// A sense key, with its additional code and qualifier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sense {
    key: u8,
    code: u8,
    qualifier: u8,
    /// It is about an earlier command that had passed, and the present one was not run.
    deferred: bool,
}

/// What might make a failed command work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Remedy {
    None,
    /// It may have been bad luck.
    Retry,
    /// The unit is on its way: ask again, after a pause.
    Wait,
    Start,
}

impl Sense {
    /// Stands for a status that says "later", which has no sense data.
    pub const BUSY: Self = Self { key: NOT_READY, code: UNIT_NOT_READY, qualifier: 0, deferred: false };

    /// Reads either format. Anything else gives no reason.
    pub fn parse(data: &[u8]) -> Self {
        let data: [u8; 14] = padded(data);
        let response_code = data[0] & 0x7f;
        let [key, code, qualifier] = match response_code {
            FIXED_CURRENT | FIXED_DEFERRED => [data[2], data[12], data[13]],
            DESCRIPTOR_CURRENT | DESCRIPTOR_DEFERRED => [data[1], data[2], data[3]],
            _ => [0; 3],
        };
        Self {
            key: key & 0xf,
            code,
            qualifier,
            deferred: matches!(response_code, FIXED_DEFERRED | DESCRIPTOR_DEFERRED),
        }
    }

    /// The command did succeed, with some effort.
    pub fn is_recovered(self) -> bool {
        !self.deferred && self.key == RECOVERED_ERROR
    }

    /// A write that the drive had accepted did not reach the medium.
    pub(crate) fn is_lost_write(self) -> bool {
        self.deferred && self.key != RECOVERED_ERROR
    }

    /// The drive tried, and could not.
    pub(crate) fn is_fault(self) -> bool {
        !self.deferred && !self.is_refusal() && matches!(self.key, MEDIUM_ERROR | HARDWARE_ERROR)
    }

    /// Some bridges name an unknown command under the wrong key.
    pub(crate) fn is_refusal(self) -> bool {
        !self.deferred && (self.key == ILLEGAL_REQUEST || self.code == UNKNOWN_COMMAND)
    }

    pub(crate) fn is_medium_change(self) -> bool {
        matches!((self.key, self.code), (UNIT_ATTENTION, MEDIUM_CHANGED) | (NOT_READY | UNIT_ATTENTION, NO_MEDIUM))
    }

    pub(crate) fn remedy(self) -> Remedy {
        match (self.key, self.code, self.qualifier) {
            _ if self.deferred => Remedy::Retry,
            _ if self.is_refusal() => Remedy::None,
            (NOT_READY, UNIT_NOT_READY, NEEDS_START) => Remedy::Start,
            (NOT_READY, UNIT_NOT_READY, NEEDS_OPERATOR) | (NOT_READY | UNIT_ATTENTION, NO_MEDIUM, _) => Remedy::None,
            (NOT_READY | UNIT_ATTENTION, ..) => Remedy::Wait,
            (DATA_PROTECT, ..) => Remedy::None,
            _ => Remedy::Retry,
        }
    }
}

impl From<Sense> for Error {
    fn from(Sense { key, code, qualifier, deferred }: Sense) -> Self {
        let (kind, cause) = match (key, code) {
            (NOT_READY | UNIT_ATTENTION, NO_MEDIUM) => (ErrorKind::NoMedium, "there is no medium in the drive"),
            (NOT_READY, _) => (ErrorKind::NotReady, "the drive did not become ready"),
            (UNIT_ATTENTION, _) => (ErrorKind::NotReady, "the drive keeps reporting a reset or a change"),
            (DATA_PROTECT, WRITE_PROTECTED) if qualifier == SPACE_ALLOCATION_FAILED => {
                (ErrorKind::NoSpace, "no space is left on the disk that holds this drive's data")
            }
            (DATA_PROTECT, _) => (ErrorKind::ReadOnly, "the medium is write-protected"),
            (MEDIUM_ERROR, _) => (ErrorKind::Device, "the medium is damaged"),
            (HARDWARE_ERROR, _) => (ErrorKind::Device, "the drive reports a hardware fault"),
            (ILLEGAL_REQUEST, _) => (ErrorKind::Device, "the drive refused the command"),
            (ABORTED_COMMAND, _) => (ErrorKind::Device, "the drive aborted the command"),
            _ => (ErrorKind::Device, "the drive failed the command"),
        };
        let earlier = if deferred { "an earlier write failed: " } else { "" };
        kind.because(format!("{earlier}{cause} (sense {key:02X}/{code:02X}/{qualifier:02X})"))
    }
}
