use std::fmt;

use crate::ErrorKind;

/// The WIT's `error`. It is declared here so that it displays as its message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

impl ErrorKind {
    pub fn because(self, message: impl Into<String>) -> Error {
        Error { kind: self, message: message.into() }
    }
}

impl Error {
    /// Puts what was being done in front of the cause.
    pub fn context(self, doing: impl fmt::Display) -> Self {
        self.kind.because(format!("{doing}: {}", self.message))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<usbstack_usb::Error> for Error {
    fn from(error: usbstack_usb::Error) -> Self {
        use usbstack_usb::Error as Usb;
        let kind = match error {
            Usb::Access => ErrorKind::Access,
            Usb::NoDevice => ErrorKind::Disconnected,
            Usb::Busy => ErrorKind::Busy,
            Usb::Timeout => ErrorKind::Timeout,
            Usb::Pipe => ErrorKind::Stall,
            Usb::Io | Usb::Overflow => ErrorKind::Protocol,
            Usb::Interrupted => ErrorKind::Interrupted,
            Usb::NoMem => ErrorKind::Limit,
            Usb::NotSupported => ErrorKind::Unsupported,
            Usb::InvalidParam | Usb::NotFound | Usb::Other => ErrorKind::Other,
        };
        kind.because(error.cause())
    }
}
