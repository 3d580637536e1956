//! An open device, and what must be undone when it closes.
#![allow(unsafe_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_int;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Instant;

use rusb::ffi::{libusb_alloc_streams, libusb_free_streams};
use usbstack_backend::{self as backend, Error, Request, Result, TransferKind};

use crate::descriptor;
use crate::device::was_unplugged;
use crate::error::{from_code, from_rusb};
use crate::events::Events;
use crate::flight::{Flight, Transfer};
use crate::mounts;

/// Linux refuses to allocate fewer.
const MIN_STREAMS: u32 = 2;

pub struct Handle {
    usb: rusb::DeviceHandle<rusb::Context>,
    bus_id: String,
    state: Mutex<State>,
    _events: Arc<Events>,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    flights: Vec<Weak<Flight>>,
    /// Each claimed interface, with the endpoints of all its settings.
    claimed: BTreeMap<u8, Vec<u8>>,
    detached: BTreeSet<u8>,
}

impl State {
    fn track(&mut self, flight: &Arc<Flight>) {
        if self.flights.len() == self.flights.capacity() {
            self.flights.retain(|flight| flight.strong_count() > 0);
            self.flights.reserve(self.flights.len());
        }
        self.flights.push(Arc::downgrade(flight));
    }

    /// Cancels the transfers on some endpoints and waits for them. Those that Linux itself has to remove,
    /// libusb reports as empty successes.
    fn ground(&self, is_affected: impl Fn(u8) -> bool) {
        // Newest first, so that none takes the data that was meant for an earlier one.
        let flights = self.flights.iter().rev().filter_map(Weak::upgrade);
        let flights: Vec<_> = flights.filter(|flight| is_affected(flight.endpoint)).collect();
        flights.iter().for_each(|flight| flight.cancel());
        flights.iter().for_each(|flight| flight.await_landing());
    }

    fn ground_interface(&self, interface: u8) -> Result<()> {
        let endpoints = self.claimed.get(&interface).ok_or(Error::NotFound)?;
        self.ground(|endpoint| endpoints.contains(&endpoint));
        Ok(())
    }

    /// Linux would claim the interface unasked, where other systems refuse.
    fn check_claimed(&self, endpoint: u8) -> Result<()> {
        self.claimed.values().any(|endpoints| endpoints.contains(&endpoint)).then_some(()).ok_or(Error::NotFound)
    }
}

impl Handle {
    pub fn new(usb: rusb::DeviceHandle<rusb::Context>, bus_id: String, events: Arc<Events>) -> Self {
        Self { usb, bus_id, state: Mutex::default(), _events: events }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// For calls that reach the device, and so fail vaguely when it has just been unplugged.
    fn explain(&self, error: rusb::Error) -> Error {
        match from_rusb(error) {
            Error::Io | Error::Other if was_unplugged(&self.usb.device(), Instant::now()) => Error::NoDevice,
            error => error,
        }
    }

    /// The list as libusb takes it, once every endpoint is known to be ours.
    fn stream_endpoints(&self, endpoints: &[u8]) -> Result<(*mut u8, c_int)> {
        let state = self.state();
        endpoints.iter().try_for_each(|&endpoint| state.check_claimed(endpoint))?;
        Ok((endpoints.as_ptr().cast_mut(), endpoints.len().try_into().map_err(|_| Error::InvalidParam)?))
    }
}

impl backend::Handle for Handle {
    fn configuration(&self) -> Result<u8> {
        self.usb.active_configuration().map_err(|error| self.explain(error))
    }

    fn set_configuration(&self, value: Option<u8>) -> Result<()> {
        if !self.state().claimed.is_empty() {
            return Err(Error::Busy);
        }
        let result = value.map_or_else(|| self.usb.unconfigure(), |value| self.usb.set_active_configuration(value));
        result.map_err(|error| self.explain(error))
    }

    fn claim_interface(&self, interface: u8) -> Result<()> {
        let mut settings = descriptor::configuration(&self.usb.device(), None)?.interfaces;
        settings.retain(|setting| setting.descriptor.number == interface);
        if settings.is_empty() {
            return Err(Error::NotFound);
        }
        self.usb.claim_interface(interface).map_err(from_rusb)?;
        let endpoints = settings.iter().flat_map(|setting| &setting.endpoints).map(|endpoint| endpoint.address);
        self.state().claimed.insert(interface, endpoints.collect());
        Ok(())
    }

    fn release_interface(&self, interface: u8) -> Result<()> {
        let mut state = self.state();
        state.ground_interface(interface)?;
        state.claimed.remove(&interface);
        self.usb.release_interface(interface).map_err(from_rusb)
    }

    fn set_alternate(&self, interface: u8, alternate: u8) -> Result<()> {
        let state = self.state();
        state.ground_interface(interface)?;
        self.usb.set_alternate_setting(interface, alternate).map_err(|error| self.explain(error))
    }

    fn clear_halt(&self, endpoint: u8) -> Result<()> {
        self.state().check_claimed(endpoint)?;
        self.usb.clear_halt(endpoint).map_err(|error| self.explain(error))
    }

    fn reset(&self) -> Result<()> {
        let state = self.state();
        state.ground(|_| true);
        self.usb.reset().map_err(|error| match error {
            // It is gone, or came back as another device.
            rusb::Error::NotFound => Error::NoDevice,
            error => self.explain(error),
        })
    }

    fn alloc_streams(&self, count: u32, endpoints: &[u8]) -> Result<()> {
        if count == 0 {
            return Err(Error::InvalidParam);
        }
        let (list, length) = self.stream_endpoints(endpoints)?;
        // SAFETY: the handle is open, and libusb only reads the list.
        let granted =
            from_code(unsafe { libusb_alloc_streams(self.usb.as_raw(), count.max(MIN_STREAMS), list, length) })?;
        if granted < count {
            self.free_streams(endpoints)?;
            return Err(Error::NotSupported);
        }
        Ok(())
    }

    fn free_streams(&self, endpoints: &[u8]) -> Result<()> {
        let (list, length) = self.stream_endpoints(endpoints)?;
        self.state().ground(|endpoint| endpoints.contains(&endpoint));
        // SAFETY: the handle is open, and libusb only reads the list.
        from_code(unsafe { libusb_free_streams(self.usb.as_raw(), list, length) }).map(drop)
    }

    fn kernel_driver_active(&self, interface: u8) -> Result<bool> {
        match self.usb.kernel_driver_active(interface) {
            // On Windows a device that opens at all has no other driver to detach.
            Err(rusb::Error::NotSupported) => Ok(false),
            result => result.map_err(from_rusb),
        }
    }

    fn detach_kernel_driver(&self, interface: u8) -> Result<()> {
        if mounts::is_in_use(&format!("{}:{}.{interface}", self.bus_id, self.configuration()?)) {
            return Err(Error::Busy);
        }
        self.usb.detach_kernel_driver(interface).map_err(from_rusb)?;
        self.state().detached.insert(interface);
        Ok(())
    }

    fn attach_kernel_driver(&self, interface: u8) -> Result<()> {
        self.usb.attach_kernel_driver(interface).map_err(from_rusb)?;
        self.state().detached.remove(&interface);
        Ok(())
    }

    fn submit(&self, request: Request) -> Result<Box<dyn backend::Transfer>> {
        let mut state = self.state();
        if request.kind != TransferKind::Control {
            state.check_claimed(request.endpoint)?;
        }
        // SAFETY: the flight is tracked, and `drop` waits for every tracked flight before the handle closes.
        let transfer = unsafe { Transfer::submit(&self.usb, request) }?;
        state.track(&transfer.0);
        Ok(Box::new(transfer))
    }
}

impl Drop for Handle {
    /// Errors are passed over: they mean that the device is gone, or that the step is not needed.
    fn drop(&mut self) {
        let state = self.state();
        state.ground(|_| true);
        for &interface in state.claimed.keys().chain(&state.detached) {
            // A control request makes Linux claim its interface behind libusb's back, which only this undoes.
            _ = self.usb.claim_interface(interface);
            _ = self.usb.release_interface(interface);
        }
        // Only now, since a driver such as cdc-acm needs all its interfaces free.
        for &interface in &state.detached {
            _ = self.usb.attach_kernel_driver(interface);
        }
    }
}
