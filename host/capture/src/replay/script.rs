//! What one device said and was told, as queues to play from.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use usbstack_backend::descriptor::{CONFIGURATION, DEVICE};
use usbstack_backend::{Configuration, DeviceDescriptor, Setup, Speed, TransferKind};
use usbstack_emulator::{Descriptors, Reply};
use zerocopy::FromBytes;

use super::events::Recorded;
use crate::usbmon::{IN, ISOCHRONOUS};

// USB 2.0, table 9-3: `bmRequestType` and `bRequest`.
pub const GET_DESCRIPTOR: u8 = 6;
const CLEAR_ENDPOINT_FEATURE: (u8, u8) = (0x02, 1);
/// The bits of `bmRequestType` that are 0 in a standard request.
const TYPE: u8 = 0x60;
/// A transfer that was dropped or failed moves no data, so a device has nothing to do for these errnos:
/// ENOENT, ECONNRESET and ETIMEDOUT.
const GIVEN_UP: [i32; 3] = [-2, -104, -110];
/// EREMOTEIO is a short transfer where the driver allowed none.
const SUCCEEDED: [i32; 2] = [0, -121];
/// ENODEV and ESHUTDOWN.
const UNPLUGGED: [i32; 2] = [-19, -108];
const EPIPE: i32 = -32;

/// A setup packet's fields, which can be ordered.
pub type Key = (u8, u8, u16, u16);

pub fn key(Setup { request_type, request, value, index }: Setup) -> Key {
    (request_type, request, value, index)
}

/// One thing that a device does on an endpoint.
pub struct Step {
    /// Where the capture has its data: at the submission of an OUT transfer, and at the end of any other.
    pub frame: usize,
    /// The bytes that are still to be moved, and that the capture has.
    pub data: VecDeque<u8>,
    /// Bytes that followed them, and that the capture did not keep.
    pub missing: usize,
    /// In place of success.
    pub failure: Option<Reply>,
}

pub struct Script {
    pub descriptors: Descriptors,
    /// A descriptor can be asked for at any time, and any number of times. Each is the longest answer.
    pub described: BTreeMap<Key, Step>,
    pub requests: BTreeMap<Key, VecDeque<Step>>,
    pub endpoints: BTreeMap<u8, VecDeque<Step>>,
    pub isochronous: BTreeSet<u8>,
    /// The frame that was played last, or 0.
    pub reached: usize,
    pub departure: Option<String>,
    /// A driver asked for a string that the capture lacks.
    pub lacked_string: bool,
    /// The device has left for want of more to play.
    pub ran_out: bool,
}

fn failure(status: i32) -> Option<Reply> {
    match status {
        _ if SUCCEEDED.contains(&status) => None,
        _ if GIVEN_UP.contains(&status) => Some(Reply::Nak),
        _ if UNPLUGGED.contains(&status) => Some(Reply::Unplug),
        EPIPE => Some(Reply::Stall),
        _ => Some(Reply::BusError),
    }
}

impl Script {
    pub fn new(transfers: Vec<Recorded>) -> Result<Self, &'static str> {
        let (described, requests, endpoints, isochronous, reached, departure, lacked_string, ran_out) =
            Default::default();
        let descriptors = Descriptors::new(Speed::Full, 0, 0);
        let mut script = Self {
            descriptors,
            described,
            requests,
            endpoints,
            isochronous,
            reached,
            departure,
            lacked_string,
            ran_out,
        };
        let mut halted = BTreeSet::new();
        transfers.into_iter().for_each(|transfer| script.add(transfer, &mut halted));
        let missing = "its descriptors are not in the capture; start capturing before it is plugged in";
        script.descriptors = script.describe().ok_or(missing)?;
        Ok(script)
    }

    fn add(&mut self, transfer: Recorded, halted: &mut BTreeSet<u8>) {
        let Recorded { submitted, completed, transfer_type, endpoint, setup, status, length, data } = transfer;
        let frame = if endpoint & IN == 0 { submitted } else { completed };
        let mut step = Step { frame, missing: length - data.len(), data: data.into(), failure: failure(status) };
        match setup {
            Some(setup) if setup.request_type & TYPE != 0 => {
                self.requests.entry(key(setup)).or_default().push_back(step)
            }
            Some(setup) if setup.request == GET_DESCRIPTOR => {
                if self.described.get(&key(setup)).is_none_or(|known| known.data.len() < step.data.len()) {
                    self.described.insert(key(setup), step);
                }
            }
            Some(setup) if (setup.request_type, setup.request) == CLEAR_ENDPOINT_FEATURE => {
                halted.remove(&(setup.index as u8));
            }
            // The emulated bus answers the other standard requests.
            Some(_) => {}
            None if transfer_type == ISOCHRONOUS => _ = self.isochronous.insert(endpoint),
            None => {
                let (queue, failure) = (self.endpoints.entry(endpoint).or_default(), step.failure.take());
                if failure.is_none() || length > 0 {
                    halted.remove(&endpoint);
                    queue.push_back(step);
                }
                // Each transfer that waits on a halted endpoint fails, but the device stalled only once.
                let is_news =
                    |reply: &Reply| *reply != Reply::Nak && (*reply != Reply::Stall || halted.insert(endpoint));
                // Likewise, a pulled plug fails each transfer that waits with a bus error.
                let failure = failure.filter(|reply| {
                    queue.back().is_none_or(|last| last.failure.as_ref() != Some(reply)) || *reply != Reply::BusError
                });
                if let failure @ Some(_) = failure.filter(is_news) {
                    queue.push_back(Step { frame: completed, data: VecDeque::new(), missing: 0, failure });
                }
            }
        }
    }

    fn descriptor(&self, kind: u8, index: u8) -> Option<Vec<u8>> {
        let step = self.described.get(&(IN, GET_DESCRIPTOR, u16::from_be_bytes([kind, index]), 0))?;
        Some(step.data.clone().into())
    }

    /// It has no strings, so that the bus passes requests for them on.
    fn describe(&self) -> Option<Descriptors> {
        let (device, _) = DeviceDescriptor::read_from_prefix(&self.descriptor(DEVICE, 0)?).ok()?;
        let configurations = (0..device.num_configurations).map_while(|index| self.descriptor(CONFIGURATION, index));
        let configurations = Vec::from_iter(configurations);
        let first = Configuration::parse(configurations.first()?).ok()?;
        // usbmon does not record the speed, but the size of a bulk packet tells it.
        let mut endpoints = first.interfaces.iter().flat_map(|interface| &interface.endpoints);
        let speed = match endpoints.find(|it| it.kind() == TransferKind::Bulk).map(|it| it.max_packet_size.get()) {
            Some(1024) => Speed::Super,
            Some(512) => Speed::High,
            _ => Speed::Full,
        };
        let mut descriptors = Descriptors::new(speed, 0, 0);
        (descriptors.device, descriptors.configurations) = (device, configurations);
        Some(descriptors)
    }

    /// Such as `0781:5581`.
    pub fn id(&self) -> String {
        let DeviceDescriptor { vendor_id, product_id, .. } = self.descriptors.device;
        format!("{:04x}:{:04x}", vendor_id.get(), product_id.get())
    }

    pub fn remarks(&self) -> impl Iterator<Item = String> + use<> {
        let strings =
            self.lacked_string.then(|| format!("it lacks strings of {}, so requests for them stalled", self.id()));
        strings.into_iter().chain(self.leftover())
    }

    fn leftover(&self) -> Option<String> {
        let steps = self.endpoints.values().chain(self.requests.values()).flatten();
        let frames = steps.filter(|step| step.failure != Some(Reply::Unplug)).map(|step| step.frame);
        let (count, first) = (frames.clone().count(), frames.min().filter(|_| self.reached > 0)?);
        Some(format!(
            "the driver of {} did not ask for {count} of its transfers, the first in frame {first}",
            self.id()
        ))
    }
}
