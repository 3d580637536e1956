//! libusb's three kinds of error code, as the back-end trait's one.

use std::ffi::c_int;

use rusb::constants::*;
use usbstack_backend::{Error, Result};

pub fn from_rusb(error: rusb::Error) -> Error {
    match error {
        rusb::Error::Io | rusb::Error::BadDescriptor => Error::Io,
        rusb::Error::InvalidParam => Error::InvalidParam,
        rusb::Error::Access => Error::Access,
        rusb::Error::NoDevice => Error::NoDevice,
        rusb::Error::NotFound => Error::NotFound,
        rusb::Error::Busy => Error::Busy,
        rusb::Error::Timeout => Error::Timeout,
        rusb::Error::Overflow => Error::Overflow,
        rusb::Error::Pipe => Error::Pipe,
        rusb::Error::Interrupted => Error::Interrupted,
        rusb::Error::NoMem => Error::NoMem,
        rusb::Error::NotSupported => Error::NotSupported,
        rusb::Error::Other => Error::Other,
    }
}

/// What an `ffi` function returned: a count, or a negative error.
pub fn from_code(code: c_int) -> Result<u32> {
    u32::try_from(code).map_err(|_| match code {
        LIBUSB_ERROR_IO => Error::Io,
        LIBUSB_ERROR_INVALID_PARAM => Error::InvalidParam,
        LIBUSB_ERROR_ACCESS => Error::Access,
        LIBUSB_ERROR_NO_DEVICE => Error::NoDevice,
        LIBUSB_ERROR_NOT_FOUND => Error::NotFound,
        LIBUSB_ERROR_BUSY => Error::Busy,
        LIBUSB_ERROR_TIMEOUT => Error::Timeout,
        LIBUSB_ERROR_OVERFLOW => Error::Overflow,
        LIBUSB_ERROR_PIPE => Error::Pipe,
        LIBUSB_ERROR_INTERRUPTED => Error::Interrupted,
        LIBUSB_ERROR_NO_MEM => Error::NoMem,
        LIBUSB_ERROR_NOT_SUPPORTED => Error::NotSupported,
        _ => Error::Other,
    })
}

/// How a transfer or an isochronous packet ended.
pub fn from_status(status: c_int) -> Result<()> {
    match status {
        LIBUSB_TRANSFER_COMPLETED => Ok(()),
        LIBUSB_TRANSFER_TIMED_OUT => Err(Error::Timeout),
        LIBUSB_TRANSFER_CANCELLED => Err(Error::Interrupted),
        LIBUSB_TRANSFER_STALL => Err(Error::Pipe),
        LIBUSB_TRANSFER_NO_DEVICE => Err(Error::NoDevice),
        LIBUSB_TRANSFER_OVERFLOW => Err(Error::Overflow),
        _ => Err(Error::Io),
    }
}
