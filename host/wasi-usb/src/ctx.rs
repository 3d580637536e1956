use std::sync::Arc;

use usbstack_backend::{Backend, Device, Error, Result};
use wasmtime::component::{Resource, ResourceTable};

use crate::{Granted, Grants, UsbControl};

/// One store's USB state. Dropping the store cancels its transfers and gives its devices back.
pub struct UsbCtx {
    pub(crate) backend: Granted,
    pub(crate) limits: UsbLimits,
    pub(crate) control: UsbControl,
    pub(crate) traffic: Traffic,
    /// What the guest has been told is plugged in, once it has enabled hotplug.
    pub(crate) announced: Option<Vec<Arc<dyn Device>>>,
    pub(crate) held_bytes: u64,
    held_handles: u32,
}

/// Past any of these a guest gets `no-mem`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct UsbLimits {
    /// The size of one transfer.
    pub transfer_bytes: u32,
    /// The sizes of all the transfers that a guest holds.
    pub held_bytes: u64,
    /// Devices, open handles and transfers together.
    pub handles: u32,
}

impl UsbLimits {
    /// 16 MiB in one transfer, 64 MiB in all, and 4,096 handles.
    pub const DEFAULT: Self = Self { transfer_bytes: 16 << 20, held_bytes: 64 << 20, handles: 4096 };
}

impl Default for UsbLimits {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// What has crossed between the host and the guest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Calls of any WASI USB function.
    pub calls: u64,
    /// Transfers that were awaited.
    pub transfers: u64,
    /// Transfer data copied into guest memory.
    pub bytes_to_guest: u64,
    /// Transfer data copied out of guest memory.
    pub bytes_from_guest: u64,
}

impl UsbCtx {
    /// The guest sees only what `grants` allow of `backend`.
    pub fn new(backend: Arc<dyn Backend>, grants: Grants) -> Self {
        Self {
            backend: Granted::new(backend, grants),
            limits: UsbLimits::DEFAULT,
            control: UsbControl::default(),
            traffic: Traffic::default(),
            announced: None,
            held_bytes: 0,
            held_handles: 0,
        }
    }

    /// Replaces the default limits.
    pub fn with_limits(self, limits: UsbLimits) -> Self {
        Self { limits, ..self }
    }

    /// The limits in force.
    pub fn limits(&self) -> UsbLimits {
        self.limits
    }

    /// A handle through which another thread can interrupt the guest, or close its devices.
    pub fn control(&self) -> UsbControl {
        self.control.clone()
    }

    /// What has crossed the interface so far.
    pub fn traffic(&self) -> Traffic {
        self.traffic
    }
}

/// Implemented by a store's data.
pub trait UsbView: Send {
    /// Lends out the USB state and the resource table.
    fn usb(&mut self) -> UsbCtxView<'_>;
}

/// The parts of a store's data that WASI USB works on.
pub struct UsbCtxView<'a> {
    /// The store's USB state.
    pub ctx: &'a mut UsbCtx,
    /// The table that holds the guest's devices, handles and transfers. It may be shared with `wasmtime-wasi`.
    pub table: &'a mut ResourceTable,
}

impl UsbCtxView<'_> {
    pub(crate) fn room_for(&self, handles: usize) -> Result<()> {
        let room = self.ctx.limits.handles.saturating_sub(self.ctx.held_handles);
        if handles <= room as usize { Ok(()) } else { Err(Error::NoMem) }
    }

    /// Gives the guest a handle, within its limit.
    pub(crate) fn lend<T: Send + 'static>(&mut self, value: T) -> Result<Resource<T>> {
        self.room_for(1)?;
        let resource = self.table.push(value).map_err(|_| Error::NoMem)?;
        self.ctx.held_handles += 1;
        Ok(resource)
    }

    pub(crate) fn take_back<T: 'static>(&mut self, resource: Resource<T>) -> wasmtime::Result<T> {
        let value = self.table.delete(resource)?;
        self.ctx.held_handles -= 1;
        Ok(value)
    }
}
