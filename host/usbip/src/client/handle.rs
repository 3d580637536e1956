//! An open device. The protocol has no claims, and Linux's server hangs up on a request that it can't submit,
//! so the checks that a kernel would make are made here.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};

use usbstack_backend::descriptor::EndpointDescriptor;
use usbstack_backend::{Configuration, Error, Handle, Request, Result, Speed, Transfer, TransferKind};

use super::connection::Connection;
use super::device::{Lease, State};
use crate::settings::Settings;
use crate::wire::change::Change;
use crate::wire::urb::MAX_PACKETS;

pub struct RemoteHandle {
    // Dropped first: the device counts as open until the server has it back.
    connection: Connection,
    lease: Lease,
    configurations: Arc<[Configuration]>,
    speed: Speed,
    claimed: Mutex<HashSet<u8>>,
}

impl RemoteHandle {
    pub fn new(connection: Connection, lease: Lease, configurations: Arc<[Configuration]>, speed: Speed) -> Self {
        Self { connection, lease, configurations, speed, claimed: Mutex::default() }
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
        self.connection.cancel_where(|address| settings.endpoint(address).is_some_and(|(owner, _)| owner == interface));
        Ok(())
    }

    fn require_claim(&self, interface: u8) -> Result<()> {
        if self.claimed.lock().unwrap().contains(&interface) { Ok(()) } else { Err(Error::NotFound) }
    }

    fn require_setting(&self, interface: u8, alternate: u8) -> Result<()> {
        if self.state()?.settings.offers(interface, alternate) { Ok(()) } else { Err(Error::NotFound) }
    }

    fn endpoint(&self, address: u8) -> Result<EndpointDescriptor> {
        let (interface, endpoint) = self.state()?.settings.endpoint(address).ok_or(Error::NotFound)?;
        self.require_claim(interface).map(|()| endpoint)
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

fn is_well_formed(request: &Request) -> bool {
    let data = if request.is_in() { 0 } else { request.length as usize };
    let fits_its_kind = match request.kind {
        TransferKind::Control => request.length <= u16::MAX.into(),
        TransferKind::Isochronous => {
            (1..=MAX_PACKETS as usize).contains(&request.packets.len())
                && request.packets.iter().map(|&length| u64::from(length)).sum::<u64>() == request.length.into()
        }
        TransferKind::Bulk | TransferKind::Interrupt => true,
    };
    request.data.len() == data && fits_its_kind
}

impl Handle for RemoteHandle {
    fn configuration(&self) -> Result<u8> {
        Ok(self.state()?.settings.value())
    }

    fn set_configuration(&self, value: Option<u8>) -> Result<()> {
        let value = value.unwrap_or(0);
        let chosen = self.configurations.iter().find(|each| each.descriptor.value == value);
        if chosen.is_none() && value != 0 {
            return Err(Error::NotFound);
        }
        if !self.claimed.lock().unwrap().is_empty() {
            return Err(Error::Busy);
        }
        self.change(Change::Configuration { value })?;
        self.state()?.settings = Settings::new(chosen.cloned());
        Ok(())
    }

    fn claim_interface(&self, interface: u8) -> Result<()> {
        self.require_setting(interface, 0)?;
        self.claimed.lock().unwrap().insert(interface);
        Ok(())
    }

    fn release_interface(&self, interface: u8) -> Result<()> {
        self.require_claim(interface)?;
        self.cancel_on(interface)?;
        if self.state()?.settings.alternate(interface) != 0 {
            self.set_alternate(interface, 0)?;
        }
        self.claimed.lock().unwrap().remove(&interface);
        Ok(())
    }

    fn set_alternate(&self, interface: u8, alternate: u8) -> Result<()> {
        self.require_setting(interface, alternate)?;
        self.require_claim(interface)?;
        self.cancel_on(interface)?;
        self.change(Change::Alternate { interface, alternate })?;
        self.state()?.settings.select(interface, alternate);
        Ok(())
    }

    fn clear_halt(&self, endpoint: u8) -> Result<()> {
        self.endpoint(endpoint)?;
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
        if !is_well_formed(&request) {
            return Err(Error::InvalidParam);
        }
        if (request.kind, request.endpoint) == (TransferKind::Control, 0) {
            return self.connection.submit(request, 0);
        }
        let endpoint = self.endpoint(request.endpoint)?;
        // As in Linux, a bulk request may go to an interrupt endpoint.
        if request.kind != endpoint.kind()
            && (request.kind, endpoint.kind()) != (TransferKind::Bulk, TransferKind::Interrupt)
        {
            return Err(Error::InvalidParam);
        }
        self.connection.submit(request, self.interval(&endpoint))
    }
}
