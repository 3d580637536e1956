//! The `reports` and `gamepad` interfaces for drivers and applications. `wit/input` is their contract.
//!
//! A driver implements [`Reports`] or [`Gamepad`] over the trait of the layer below, so it builds natively too.
//! [`ImportedReports`], [`export_reports!`] and their `gamepad` twins make it a component.
//!
//! This waits until a button is pressed, on any driver's pad:
//!
//! ```
//! use usbstack_input::{Buttons, DeviceId, Gamepad, Pad, Result};
//!
//! fn wait_for_button(driver: &impl Gamepad, id: DeviceId) -> Result<Buttons> {
//!     let mut pad = driver.open(id, 0)?;
//!     loop {
//!         if let Some(state) = pad.read()?.filter(|state| !state.buttons.is_empty()) {
//!             return Ok(state.buttons);
//!         }
//!     }
//! }
//! ```

#![deny(missing_docs)]

/// Generates bindings for one side of one interface, over this crate's types.
macro_rules! bind {
    ($world:literal, $interface:literal $(, $($option:tt)+)?) => {
        wit_bindgen::generate!({
            path: ["../../../wit/usb", "../../../wit/input"],
            inline: $world,
            type_section_suffix: $world,
            with: { "usbstack:input/types@0.1.0": crate::types, $interface: generate },
            $($($option)+)?
        });
    };
}

pub mod gamepad;
pub mod reports;
mod state;

#[allow(unsafe_code, missing_docs)]
mod bindings {
    wit_bindgen::generate!({
        path: ["../../../wit/usb", "../../../wit/input"],
        inline: "package usbstack:bindings; world input-types { import usbstack:input/types@0.1.0; }",
        with: { "usbstack:input/types@0.1.0": generate, "usbstack:input/types@0.1.0/error": crate::Error },
        generate_unused_types: true,
        additional_derives: [PartialEq, Eq],
    });
}

/// The generated `types` interface, for components that name it in their own WIT.
pub mod types {
    pub use crate::Error;
    pub use crate::bindings::usbstack::input::types::*;
}

use usbstack_class::{Found, Place};

pub use gamepad::{Gamepad, ImportedGamepad, Pad};
pub use reports::{HidDevice, ImportedReports, Reports};
pub use types::{Buttons, Candidate, DeviceId, DeviceInfo, ErrorKind, Motors, PadInfo, ReportKind, State, Stick};

usbstack_class::declare_error!();

/// The result of a call on a HID device or a gamepad.
pub type Result<T> = std::result::Result<T, Error>;

/// The longest report, with its id. Linux has the same limit.
pub const MAX_REPORT: u32 = 16 << 10;

impl DeviceInfo {
    /// `VID:PID`, as lsusb writes it.
    pub fn vid_pid(&self) -> String {
        format!("{:04x}:{:04x}", self.vendor, self.product)
    }
}

impl From<DeviceId> for Place {
    fn from(id: DeviceId) -> Self {
        Self { bus: id.bus, address: id.address, interface: id.interface_number }
    }
}

impl From<Found> for DeviceInfo {
    fn from(Found { place, vendor, product }: Found) -> Self {
        let id = DeviceId { bus: place.bus, address: place.address, interface_number: place.interface };
        Self { id, vendor, product }
    }
}
