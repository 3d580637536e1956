//! What the commands for files and `mount` share.

use anyhow::Result;
use usbstack_backend::DeviceInfo;
use usbstack_wasi_usb::Rule;

use crate::devices::{DeviceArgs, Devices};
use crate::emulate::Access;

const MASS_STORAGE: u8 = 0x08;

/// The storage interfaces of the only stick that the flags leave.
pub fn choose(flags: &DeviceArgs, write: bool) -> Result<(Devices, DeviceInfo)> {
    let access = if write { Access::Write } else { Access::Read };
    flags.open(access)?.only([Rule::Classes(vec![MASS_STORAGE])]).the_one("stick", flags)
}

/// The local zone now, in minutes east of UTC.
pub fn utc_offset() -> i16 {
    (jiff::tz::TimeZone::system().to_offset(jiff::Timestamp::now()).seconds() / 60) as i16
}
