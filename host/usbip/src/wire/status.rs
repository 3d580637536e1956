//! A transfer's status is a negated Linux error number, whatever system the peers run.
//! Their meanings are in Linux's `Documentation/driver-api/usb/error-codes.rst`.

use usbstack_backend::{Error, Result};

const ENOENT: i32 = -2;
const EPROTO: i32 = -71;
const ESHUTDOWN: i32 = -108;
/// An unlink ended the transfer.
pub const ECONNRESET: i32 = -104;
/// The transfer was short, and its flags forbade that.
pub const EREMOTEIO: i32 = -121;

/// The first match counts, in either direction.
const ERRORS: [(Error, i32); 14] = [
    (Error::Io, EPROTO),
    (Error::NotFound, -6),      // ENXIO
    (Error::NoMem, -12),        // ENOMEM
    (Error::Access, -13),       // EACCES
    (Error::Busy, -16),         // EBUSY
    (Error::NoDevice, -19),     // ENODEV
    (Error::InvalidParam, -22), // EINVAL
    (Error::Pipe, -32),         // EPIPE
    (Error::Overflow, -75),     // EOVERFLOW
    (Error::NotSupported, -95), // EOPNOTSUPP
    (Error::Timeout, -110),     // ETIMEDOUT
    (Error::Interrupted, ECONNRESET),
    (Error::Interrupted, ENOENT),
    (Error::NoDevice, ESHUTDOWN),
];

pub fn encode(status: Result<()>) -> i32 {
    let Err(error) = status else { return 0 };
    ERRORS.iter().find(|(known, _)| *known == error).map_or(EPROTO, |(_, number)| *number)
}

pub fn decode(status: i32) -> Result<()> {
    match status {
        0 | EREMOTEIO => Ok(()),
        _ => Err(ERRORS.iter().find(|(_, known)| *known == status).map_or(Error::Io, |(error, _)| *error)),
    }
}
