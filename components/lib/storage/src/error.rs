use std::fmt;

use crate::ErrorKind;

usbstack_class::declare_error!(usbstack_usb::Error, |error: usbstack_usb::Error| (error, error.cause().into()));

impl Error {
    /// Puts what was being done in front of the cause.
    pub fn context(self, doing: impl fmt::Display) -> Self {
        self.kind.because(format!("{doing}: {}", self.message))
    }
}
