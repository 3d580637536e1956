//! A device while one client has it.

use std::net::SocketAddr;
use std::sync::Arc;

use usbstack_backend::{Device, DeviceInfo, Error, Handle, Request, Result, Settings, Transfer, TransferKind};

use super::Shared;
use super::zero_packet::WithZeroPacket;
use crate::wire::change::{Change, is_read_only};
use crate::wire::urb::URB_ZERO_PACKET;

/// Until the client does more than read descriptors, the device stays with its kernel driver and is not reset.
pub struct Export<'a> {
    handle: Box<dyn Handle>,
    // Dropped after the handle, so that the next client finds the device closed.
    reservation: Reservation<'a>,
    device: Arc<dyn Device>,
    client: SocketAddr,
    settings: Settings,
    /// The interfaces claimed, once the client has begun to use the device.
    claimed: Option<Vec<u8>>,
}

struct Reservation<'a> {
    server: &'a Shared,
    place: (u8, u8),
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.server.imported.lock().unwrap().remove(&self.place);
    }
}

impl<'a> Export<'a> {
    pub fn open(server: &'a Shared, device: Arc<dyn Device>, client: SocketAddr) -> Result<Self> {
        let place = (device.info().bus, device.info().address);
        if !server.imported.lock().unwrap().insert(place) {
            return Err(Error::Busy);
        }
        let reservation = Reservation { server, place };
        let settings = Settings::new(device.active_configuration().ok());
        Ok(Self { handle: device.open()?, reservation, device, client, settings, claimed: None })
    }

    pub fn info(&self) -> &DeviceInfo {
        self.device.info()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Starts a transfer, or gives `None` for a change, which is made at once.
    pub fn start(&mut self, request: Request, flags: u32) -> Result<Option<Box<dyn Transfer>>> {
        let setup = (request.endpoint == 0).then_some(request.setup);
        if self.claimed.is_none() && !setup.is_some_and(is_read_only) {
            self.log("using");
            self.claim();
        }
        if let Some(change) = setup.and_then(Change::parse) {
            return self.change(change).map(|()| None);
        }
        let zero_packet = (flags & URB_ZERO_PACKET != 0 && self.ends_on_a_full_packet(&request))
            .then(|| Request::write(request.kind, request.endpoint, Vec::new()));
        let transfer = self.handle.submit(request)?;
        Ok(Some(match zero_packet {
            Some(request) => Box::new(WithZeroPacket::new(transfer, self.handle.submit(request)?)),
            None => transfer,
        }))
    }

    fn ends_on_a_full_packet(&self, request: &Request) -> bool {
        let Ok((_, endpoint)) = self.settings.endpoint(request.endpoint) else { return false };
        let packet_size = endpoint.max_packet_size.get() & 0x7ff;
        matches!(request.kind, TransferKind::Bulk | TransferKind::Interrupt)
            && !request.data.is_empty()
            && request.length.is_multiple_of(packet_size.into())
    }

    fn change(&mut self, change: Change) -> Result<()> {
        match change {
            Change::ClearHalt { endpoint } => self.handle.clear_halt(endpoint),
            Change::Alternate { interface, alternate } => self
                .handle
                .set_alternate(interface, alternate)
                .map(|()| self.settings.set_alternate(interface, alternate)),
            Change::Configuration { value } => self.configure(value),
            Change::Reset => self.handle.reset(),
        }
    }

    fn configure(&mut self, value: u8) -> Result<()> {
        for interface in self.claimed.take().unwrap_or_default() {
            // If one is left claimed, setting the configuration says so.
            self.handle.release_interface(interface).ok();
        }
        // Every kernel sets the configuration as it enumerates. Under a grant for part of the device, or
        // beside another program, that is refused, but nothing needed to change.
        let result = match self.handle.set_configuration((value != 0).then_some(value)) {
            Err(Error::Access | Error::Busy) if value == self.settings.configuration_value() => Ok(()),
            result => result,
        };
        self.settings = Settings::new(self.device.active_configuration().ok());
        self.claim();
        result
    }

    /// The protocol has no claims, so the client gets every interface that can be had.
    fn claim(&mut self) {
        let claim = |&interface: &u8| {
            let detached = match self.handle.kernel_driver_active(interface) {
                Ok(true) => self.handle.detach_kernel_driver(interface),
                _ => Ok(()),
            };
            match detached.and_then(|()| self.handle.claim_interface(interface)) {
                Ok(()) => return true,
                Err(Error::Access) => {}
                Err(error) => self.log(&format!("cannot have interface {interface} ({error}) of")),
            }
            false
        };
        let numbers = self.settings.interfaces().map(|interface| interface.descriptor.number);
        self.claimed = Some(numbers.filter(claim).collect());
    }

    fn log(&self, what: &str) {
        self.reservation.server.options.log(format_args!("{}: {what} {}", self.client, self.info().bus_id()));
    }
}

impl Drop for Export<'_> {
    /// The client may have left in the middle of anything.
    fn drop(&mut self) {
        let Some(claimed) = &self.claimed else { return };
        // A reset brings back the alternate settings, and the next client expects the first ones.
        for &interface in claimed.iter().filter(|&&interface| self.settings.alternate(interface) != 0) {
            self.handle.set_alternate(interface, 0).ok();
        }
        match self.handle.reset() {
            Ok(()) | Err(Error::NoDevice | Error::NotFound) => self.log("released"),
            Err(error) => self.log(&format!("released, but could not reset ({error}),")),
        }
    }
}
