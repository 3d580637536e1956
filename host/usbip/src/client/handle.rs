//! An open device. The protocol has no claims, and Linux's server hangs up on a request that it can't submit,
//! so the checks that a kernel would make are made here.

use std::sync::{Arc, MutexGuard};

use usbstack_backend::descriptor::EndpointDescriptor;
use usbstack_backend::{Configuration, Error, Handle, Request, Result, Speed, Transfer, TransferKind};

use super::connection::Connection;
use super::device::{Lease, State};
use crate::wire::change::Change;
use crate::wire::urb::MAX_PACKETS;

pub struct RemoteHandle {
    // Dropped first: the device counts as open until the server has it back.
    connection: Connection,
    lease: Lease,
    configurations: Arc<[Configuration]>,
    speed: Speed,
}

impl RemoteHandle {
    pub fn new(connection: Connection, lease: Lease, configurations: Arc<[Configuration]>, speed: Speed) -> Self {
        Self { connection, lease, configurations, speed }
    }

    fn state(&self) -> Result<MutexGuard<'_, State>> {
        if self.connection.is_lost() { Err(Error::NoDevice) } else { Ok(self.lease.0.lock().unwrap()) }
    }

    fn change(&self, change: Change) -> Result<()> {
        self.connection.control(Request::control_out(change.setup(), Vec::new()))?.wait().status
    }

    /// Comes before a change that would end them: Linux never answers a transfer that it has killed.
    fn cancel_on(&self, interface: u8) -> Result<()> {
        let settings = &self.state()?.settings;
        self.connection.cancel_where(|address| settings.owns(interface, address));
        Ok(())
    }

    /// In frames or microframes, as a URB has it (USB 2.0, table 9-13).
    fn interval(&self, endpoint: &EndpointDescriptor) -> u32 {
        match endpoint.kind() {
            TransferKind::Control | TransferKind::Bulk => 0,
            TransferKind::Interrupt if self.speed < Speed::High => endpoint.interval.max(1).into(),
            TransferKind::Interrupt | TransferKind::Isochronous => 1 << (endpoint.interval.clamp(1, 16) - 1),
        }
    }
}

impl Handle for RemoteHandle {
    fn configuration(&self) -> Result<u8> {
        Ok(self.state()?.settings.configuration_value())
    }

    fn set_configuration(&self, value: Option<u8>) -> Result<()> {
        self.state()?.settings.check_set_configuration()?;
        let value = value.unwrap_or(0);
        let chosen = self.configurations.iter().find(|each| each.descriptor.value == value);
        if chosen.is_none() && value != 0 {
            return Err(Error::NotFound);
        }
        self.change(Change::Configuration { value })?;
        self.state()?.settings.set_configuration(chosen.cloned());
        Ok(())
    }

    fn claim_interface(&self, interface: u8) -> Result<()> {
        self.state()?.settings.claim(interface)
    }

    fn release_interface(&self, interface: u8) -> Result<()> {
        self.state()?.settings.check_claimed(interface)?;
        self.cancel_on(interface)?;
        if self.state()?.settings.alternate(interface) != 0 {
            // As in Linux, the interface is released even if the device refuses.
            _ = self.set_alternate(interface, 0);
        }
        self.state()?.settings.release(interface);
        Ok(())
    }

    fn set_alternate(&self, interface: u8, alternate: u8) -> Result<()> {
        self.state()?.settings.check_set_alternate(interface, alternate)?;
        self.cancel_on(interface)?;
        self.change(Change::Alternate { interface, alternate })?;
        self.state()?.settings.set_alternate(interface, alternate);
        Ok(())
    }

    fn clear_halt(&self, endpoint: u8) -> Result<()> {
        self.state()?.settings.claimed_endpoint(endpoint)?;
        self.change(Change::ClearHalt { endpoint })
    }

    fn reset(&self) -> Result<()> {
        self.connection.cancel_where(|_| true);
        match self.change(Change::Reset) {
            // Older kernels reset the device and then pass it the hub's request too, which it stalls.
            Err(Error::Pipe) => Ok(()),
            result => result,
        }
    }

    fn alloc_streams(&self, _count: u32, _endpoints: &[u8]) -> Result<()> {
        Err(Error::NotSupported)
    }

    fn free_streams(&self, _endpoints: &[u8]) -> Result<()> {
        Err(Error::NotSupported)
    }

    // The server deals with its own kernel's drivers, and this machine's kernel never sees the device.
    fn kernel_driver_active(&self, _interface: u8) -> Result<bool> {
        self.state().map(|_| false)
    }

    fn detach_kernel_driver(&self, _interface: u8) -> Result<()> {
        self.state().and(Err(Error::NotFound))
    }

    fn attach_kernel_driver(&self, _interface: u8) -> Result<()> {
        self.state().and(Err(Error::NotFound))
    }

    fn submit(&self, request: Request) -> Result<Box<dyn Transfer>> {
        if request.stream != 0 {
            return Err(Error::NotSupported);
        }
        let state = self.state()?;
        let request = state.settings.check_request(request)?;
        if request.packets.len() > MAX_PACKETS as usize {
            return Err(Error::InvalidParam);
        }
        let interval = state.settings.endpoint(request.endpoint).map_or(0, |(_, endpoint)| self.interval(endpoint));
        drop(state);
        self.connection.submit(request, interval)
    }
}
