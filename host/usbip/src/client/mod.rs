//! The client: a back end whose devices are on a server.

mod connection;
mod device;
mod device_list;
mod handle;
mod peer;
mod pending;
mod reply;

use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use usbstack_backend::{Backend, Device, Result};

use crate::Options;
use crate::error::{Cause, ConnectError};
use device::RemoteDevice;
use device_list::DeviceList;
use peer::Peer;

/// However often the devices are polled, the server is asked no more often than this.
const FRESH_FOR: Duration = Duration::from_millis(50);
/// How long a poll waits for the server. A slower answer shows in a later poll.
const POLL_WAIT: Duration = Duration::from_millis(250);

/// The devices that one USB/IP server exports.
///
/// A device is imported while it is open, and for a moment when it is first seen, to read its descriptors.
/// A lost connection is an unplug: the device comes back under a new address once the server offers it again.
pub struct Remote(Arc<Shared>);

struct Shared {
    listing: Mutex<Listing>,
    refreshed: Condvar,
}

struct Listing {
    devices: Vec<Arc<RemoteDevice>>,
    /// Away while a thread refreshes it.
    list: Option<DeviceList>,
    /// When the last refresh ended, or when the one under way began.
    since: Instant,
}

impl Remote {
    /// Lists the devices at `HOST[:PORT]`.
    pub fn connect(address: &str) -> std::result::Result<Self, ConnectError> {
        Self::connect_with(address, Options::default())
    }

    /// As [`connect`](Self::connect), with a timeout and a log of your own.
    pub fn connect_with(address: &str, options: Options) -> std::result::Result<Self, ConnectError> {
        let mut list = DeviceList::new(Peer::new(address, options)?);
        list.refresh().map_err(|fault| ConnectError::new(address, Cause::Peer(fault)))?;
        let listing = Listing { devices: list.devices(), list: Some(list), since: Instant::now() };
        Ok(Self(Arc::new(Shared { listing: Mutex::new(listing), refreshed: Condvar::new() })))
    }
}

impl Backend for Remote {
    fn devices(&self) -> Result<Vec<Arc<dyn Device>>> {
        let mut listing = self.0.listing.lock().unwrap();
        if listing.since.elapsed() >= FRESH_FOR
            && let Some(mut list) = listing.list.take()
        {
            listing.since = Instant::now();
            let shared = self.0.clone();
            thread::spawn(move || {
                list.poll();
                let listing = Listing { devices: list.devices(), list: Some(list), since: Instant::now() };
                *shared.listing.lock().unwrap() = listing;
                shared.refreshed.notify_all();
            });
        }
        let wait = POLL_WAIT.saturating_sub(listing.since.elapsed());
        let (listing, _) = self.0.refreshed.wait_timeout_while(listing, wait, |now| now.list.is_none()).unwrap();
        Ok(listing.devices.iter().filter(|device| !device.is_gone()).map(|device| device.clone() as _).collect())
    }
}
