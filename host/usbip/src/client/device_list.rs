//! Turns the server's device lists into arrivals and departures.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use usbstack_backend::Device;

use super::device::{Descriptors, RemoteDevice};
use super::peer::{MAX_DEVICES, Peer};
use crate::error::Fault;
use crate::wire::operation::{DeviceRecord, Identity};

const RETRY_BUSY: Duration = Duration::from_millis(250);
/// Long, because Linux resets a device after every attempt.
const RETRY_BROKEN: Duration = Duration::from_secs(5);

pub struct DeviceList {
    peer: Arc<Peer>,
    devices: Vec<Arc<RemoteDevice>>,
    /// Listed devices that could not be read, and when to try again.
    unread: HashMap<Identity, Instant>,
    /// The buses and addresses given out last, which no arrival may get.
    recent: VecDeque<(u8, u8)>,
    is_reachable: bool,
}

impl DeviceList {
    pub fn new(peer: Peer) -> Self {
        let (devices, unread, recent) = Default::default();
        Self { peer: Arc::new(peer), devices, unread, recent, is_reachable: true }
    }

    pub fn devices(&self) -> Vec<Arc<RemoteDevice>> {
        self.devices.clone()
    }

    /// Refreshes, and reports a server that has gone only once.
    pub fn poll(&mut self) {
        let result = self.refresh();
        if let Err(fault) = &result
            && self.is_reachable
        {
            self.peer.options.log(format_args!("{}: {fault}", self.peer.name));
        }
        self.is_reachable = result.is_ok();
    }

    pub fn refresh(&mut self) -> Result<(), Fault> {
        let marks: Vec<_> = self.devices.iter().map(|device| device.mark()).collect();
        let records = self.peer.list();
        let listed: HashSet<_> = records.iter().flatten().map(DeviceRecord::identity).collect();
        // Linux lists no device that is imported, not even to its importer.
        for (device, mark) in self.devices.iter().zip(marks) {
            if !listed.contains(&device.identity()) && !device.was_open_since(mark) {
                device.unplug();
            }
        }
        self.devices.retain(|device| !device.is_gone());
        self.unread.retain(|identity, _| listed.contains(identity));

        let mut known: HashSet<_> = self.devices.iter().map(|device| device.identity()).collect();
        known.extend(self.unread.iter().filter(|(_, retry)| Instant::now() < **retry).map(|(key, _)| key.clone()));
        let arrivals = records?.into_iter().filter(|record| known.insert(record.identity()));
        self.admit(arrivals.take(MAX_DEVICES as usize - self.devices.len()).collect());
        Ok(())
    }

    fn admit(&mut self, arrivals: Vec<DeviceRecord>) {
        let peer = self.peer.clone();
        // Together, since each waits for a few round trips and perhaps a reset.
        thread::scope(|scope| {
            let reads: Vec<_> = arrivals.iter().map(|each| scope.spawn(|| Descriptors::read(&peer, each))).collect();
            for (record, read) in arrivals.iter().zip(reads) {
                match read.join().unwrap() {
                    Ok(descriptors) => self.add(record, descriptors),
                    Err(fault) => self.postpone(record, &fault),
                }
            }
        });
        self.devices.sort_by_cached_key(|device| (device.info().bus, device.info().ports.clone()));
    }

    fn add(&mut self, record: &DeviceRecord, descriptors: Descriptors) {
        self.unread.remove(&record.identity());
        let (bus, wanted) = (record.bus.get() as u8, (record.address.get() as u8).max(1));
        let is_free = |address: &u8| {
            let present = self.devices.iter().map(|device| (device.info().bus, device.info().address));
            !present.chain(self.recent.iter().copied()).any(|taken| taken == (bus, *address))
        };
        // The server's own address if it can be. At most 254 of the 255 are taken.
        let address = (wanted..=u8::MAX).chain(1..wanted).find(is_free).unwrap_or(wanted);
        self.recent.push_front((bus, address));
        self.recent.truncate(MAX_DEVICES as usize);
        self.devices.push(Arc::new(RemoteDevice::new(self.peer.clone(), *record, descriptors, (bus, address))));
    }

    fn postpone(&mut self, record: &DeviceRecord, fault: &Fault) {
        let pause = if matches!(fault, Fault::Busy) { RETRY_BUSY } else { RETRY_BROKEN };
        if self.unread.insert(record.identity(), Instant::now() + pause).is_none() {
            self.peer.options.log(format_args!("cannot use {} on {}: {fault}", record.bus_id.get(), self.peer.name));
        }
    }
}
