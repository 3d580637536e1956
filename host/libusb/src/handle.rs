//! An open device, and what must be undone when it closes.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::c_int;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Instant;

use rusb::ffi::{libusb_alloc_streams, libusb_free_streams};
use usbstack_backend::{self as backend, Error, Request, Result, Settings};

use crate::descriptor;
use crate::device::was_unplugged;
use crate::error::{from_code, from_rusb};
use crate::events::Events;
use crate::transfer::{Submission, Transfer};

/// Linux refuses to allocate fewer.
const MIN_STREAMS: u32 = 2;

pub struct Handle {
    usb: rusb::DeviceHandle<rusb::Context>,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    bus_id: String,
    state: Mutex<State>,
    _events: Arc<Events>,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    submissions: Vec<Weak<Submission>>,
    settings: Settings,
    detached: BTreeSet<u8>,
}

impl State {
    fn track(&mut self, submission: &Arc<Submission>) {
        if self.submissions.len() == self.submissions.capacity() {
            self.submissions.retain(|submission| submission.strong_count() > 0);
            self.submissions.reserve(self.submissions.len());
        }
        self.submissions.push(Arc::downgrade(submission));
    }

    /// Cancels the transfers on some endpoints and waits for them. Those that Linux itself has to remove,
    /// libusb reports as empty successes.
    fn cancel_where(&self, is_affected: impl Fn(u8) -> bool) {
        // Newest first, so that none takes the data that was meant for an earlier one.
        let submissions = self.submissions.iter().rev().filter_map(Weak::upgrade);
        let submissions: Vec<_> = submissions.filter(|submission| is_affected(submission.endpoint)).collect();
        submissions.iter().for_each(|submission| submission.expect_cancel());
        submissions.iter().for_each(|submission| submission.cancel());
        submissions.iter().for_each(|submission| submission.wait_for_callback());
    }

    fn cancel_on_interface(&self, interface: u8) {
        self.cancel_where(|endpoint| self.settings.owns(interface, endpoint));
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

    fn free_streams_of(&self, endpoints: &[u8]) -> Result<()> {
        let (list, length) = as_list(endpoints)?;
        // SAFETY: the handle is open, and libusb only reads the list.
        from_code(unsafe { libusb_free_streams(self.usb.as_raw(), list, length) }).map(drop)
    }
}

/// As libusb takes it.
fn as_list(endpoints: &[u8]) -> Result<(*mut u8, c_int)> {
    Ok((endpoints.as_ptr().cast_mut(), endpoints.len().try_into().map_err(|_| Error::InvalidParam)?))
}

impl backend::Handle for Handle {
    fn configuration(&self) -> Result<u8> {
        self.usb.active_configuration().map_err(|error| self.explain(error))
    }

    fn set_configuration(&self, value: Option<u8>) -> Result<()> {
        self.state().settings.check_set_configuration()?;
        let result = value.map_or_else(|| self.usb.unconfigure(), |value| self.usb.set_active_configuration(value));
        result.map_err(|error| self.explain(error))
    }

    fn claim_interface(&self, interface: u8) -> Result<()> {
        let mut state = self.state();
        let mut settings = state.settings.clone();
        // Until something is claimed, another program may change the configuration.
        if settings.claimed().is_empty() {
            settings.set_configuration(Some(descriptor::configuration(&self.usb.device(), None)?));
        }
        settings.claim(interface)?;
        self.usb.claim_interface(interface).map_err(from_rusb)?;
        state.settings = settings;
        Ok(())
    }

    fn release_interface(&self, interface: u8) -> Result<()> {
        let mut state = self.state();
        state.settings.check_claimed(interface)?;
        state.cancel_on_interface(interface);
        state.settings.release(interface);
        self.usb.release_interface(interface).map_err(from_rusb)
    }

    fn set_alternate(&self, interface: u8, alternate: u8) -> Result<()> {
        let mut state = self.state();
        state.settings.check_set_alternate(interface, alternate)?;
        state.cancel_on_interface(interface);
        self.usb.set_alternate_setting(interface, alternate).map_err(|error| self.explain(error))?;
        state.settings.set_alternate(interface, alternate);
        Ok(())
    }

    fn clear_halt(&self, endpoint: u8) -> Result<()> {
        self.state().settings.claimed_endpoint(endpoint)?;
        self.usb.clear_halt(endpoint).map_err(|error| self.explain(error))
    }

    fn reset(&self) -> Result<()> {
        let mut state = self.state();
        state.cancel_where(|_| true);
        self.usb.reset().map_err(|error| match error {
            // It is gone, or came back as another device.
            rusb::Error::NotFound => Error::NoDevice,
            error => self.explain(error),
        })?;
        // libusb reports success, though WinUSB resets only the pipes, and macOS nothing of a device that was detached.
        if cfg!(windows) || cfg!(target_vendor = "apple") && !state.detached.is_empty() {
            return Err(Error::NotSupported);
        }
        // On Linux libusb releases each interface around the reset, which leaves it at setting 0.
        state.settings.reset().into_iter().try_for_each(|(interface, alternate)| {
            self.usb.set_alternate_setting(interface, alternate).map_err(|error| self.explain(error))
        })
    }

    fn alloc_streams(&self, count: u32, endpoints: &[u8]) -> Result<()> {
        let mut state = self.state();
        state.settings.check_alloc_streams(count, endpoints)?;
        let (list, length) = as_list(endpoints)?;
        // SAFETY: the handle is open, and libusb only reads the list.
        let granted =
            from_code(unsafe { libusb_alloc_streams(self.usb.as_raw(), count.max(MIN_STREAMS), list, length) })?;
        if granted < count {
            self.free_streams_of(endpoints)?;
            return Err(Error::NotSupported);
        }
        state.settings.alloc_streams(count, endpoints);
        Ok(())
    }

    fn free_streams(&self, endpoints: &[u8]) -> Result<()> {
        let mut state = self.state();
        state.settings.check_free_streams(endpoints)?;
        state.cancel_where(|endpoint| endpoints.contains(&endpoint));
        state.settings.free_streams(endpoints);
        self.free_streams_of(endpoints)
    }

    fn kernel_driver_active(&self, interface: u8) -> Result<bool> {
        match self.usb.kernel_driver_active(interface) {
            // On Windows a device that opens at all has no other driver to detach.
            Err(rusb::Error::NotSupported) => Ok(false),
            result => result.map_err(from_rusb),
        }
    }

    fn detach_kernel_driver(&self, interface: u8) -> Result<()> {
        #[cfg(target_os = "linux")]
        if crate::mounts::is_in_use(&format!("{}:{}.{interface}", self.bus_id, self.configuration()?)) {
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
        let request = state.settings.check_request(request)?;
        // SAFETY: the submission is tracked, and `drop` waits for every tracked submission before the handle closes.
        let transfer = unsafe { Transfer::submit(&self.usb, request) }?;
        state.track(&transfer.0);
        Ok(Box::new(transfer))
    }
}

impl Drop for Handle {
    /// Errors are passed over: they mean that the device is gone, or that the step is not needed.
    fn drop(&mut self) {
        let state = self.state();
        state.cancel_where(|_| true);
        for &interface in state.settings.claimed().iter().chain(&state.detached) {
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
