//! WASI USB for Wasmtime, with grants and limits. It knows no device class.
//!
//! It embeds as `wasmtime-wasi` does: keep a [`UsbCtx`] in the store, implement [`UsbView`], and call
//! [`add_to_linker`]. Awaiting a transfer suspends the guest, so call into it with Wasmtime's `_async` functions.

#![deny(missing_docs)]

mod control;
mod ctx;
mod device;
mod grants;
mod handle;
mod hotplug;
mod transfer;

use wasmtime::component::{HasData, Linker};

pub use control::UsbControl;
pub use ctx::{Traffic, UsbCtx, UsbCtxView, UsbLimits, UsbView};
pub use grants::{Granted, Grants, Rule, RuleError};
pub use usbstack_backend as backend;

#[allow(missing_docs)]
mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit/usb",
        world: "imports",
        imports: { "wasi:usb/transfers.await-transfer": async | trappable, default: trappable },
        with: {
            "wasi:usb/device.usb-device": crate::device::UsbDevice,
            "wasi:usb/device.device-handle": crate::handle::DeviceHandle,
            "wasi:usb/transfers.transfer": crate::transfer::Transfer,
        },
    });
}

use bindings::wasi::usb as wit;

mod convert {
    use crate::wit::{
        configuration::*,
        descriptors::*,
        device::{DeviceLocation, UsbSpeed},
        errors::LibusbError,
        transfers::{TransferOptions, TransferSetup, TransferType},
    };
    usbstack_backend::wit_conversions!();
}

/// A guest's mistake is the inner error. The outer one traps, and is for broken invariants.
type Reply<T> = wasmtime::Result<Result<T, wit::errors::LibusbError>>;

fn reply<T>(result: backend::Result<T>) -> Reply<T> {
    Ok(result.map_err(convert::error))
}

struct WasiUsb;

impl HasData for WasiUsb {
    type Data<'a> = UsbCtxView<'a>;
}

/// Defines every interface, under both of the package names that are in use.
pub fn add_to_linker<T: UsbView + 'static>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    for (package, hotplug) in [("wasi:usb", "hotplug"), ("component:usb", "usb-hotplug")] {
        let name = |interface| format!("{package}/{interface}@0.2.1");
        for types_only in ["errors", "configuration", "descriptors"] {
            linker.instance(&name(types_only))?;
        }
        transfer::link(&mut linker.instance(&name("transfers"))?)?;
        wit::device::add_to_linker_instance::<T, WasiUsb>(&mut linker.instance(&name("device"))?, view)?;
        wit::hotplug::add_to_linker_instance::<T, WasiUsb>(&mut linker.instance(&name(hotplug))?, view)?;
    }
    Ok(())
}

fn view<T: UsbView>(state: &mut T) -> UsbCtxView<'_> {
    let view = state.usb();
    view.ctx.traffic.calls += 1;
    view
}
