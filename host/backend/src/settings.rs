//! The rules that every back end applies before a call reaches the device. They are those of Linux's usbfs,
//! except that an interface is never claimed unasked, and a stream id is never ignored.

use std::collections::{BTreeMap, BTreeSet};

use crate::descriptor::EndpointDescriptor;
use crate::{Configuration, Error, Interface, Request, Result, TransferKind};

/// USB 2.0, 9.6.6: the direction bit of `bEndpointAddress`.
const DIRECTION_IN: u8 = 0x80;

/// An open device's configuration, alternate settings, claims and streams.
///
/// A back end checks a call here, carries it out, and then records the change here.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    configuration: Option<Configuration>,
    /// By interface. One that is missing is at setting 0.
    alternates: BTreeMap<u8, u8>,
    claimed: BTreeSet<u8>,
    /// How many streams each endpoint was given.
    streams: BTreeMap<u8, u32>,
}

fn require(condition: bool, otherwise: Error) -> Result<()> {
    condition.then_some(()).ok_or(otherwise)
}

impl Settings {
    /// With nothing claimed, and every interface at setting 0. `None` is an unconfigured device.
    pub fn new(configuration: Option<Configuration>) -> Self {
        Self { configuration, ..Self::default() }
    }

    /// The active configuration.
    pub fn configuration(&self) -> Option<&Configuration> {
        self.configuration.as_ref()
    }

    /// Its `bConfigurationValue`, or 0.
    pub fn configuration_value(&self) -> u8 {
        self.configuration().map_or(0, |configuration| configuration.descriptor.value)
    }

    /// The selected `bAlternateSetting` of an interface.
    pub fn alternate(&self, interface: u8) -> u8 {
        self.alternates.get(&interface).copied().unwrap_or(0)
    }

    fn all(&self) -> impl Iterator<Item = &Interface> {
        self.configuration.iter().flat_map(|configuration| &configuration.interfaces)
    }

    /// The selected setting of each interface.
    pub fn interfaces(&self) -> impl Iterator<Item = &Interface> {
        self.all().filter(|Interface { descriptor, .. }| descriptor.alternate == self.alternate(descriptor.number))
    }

    /// One setting of an interface, selected or not.
    pub fn interface(&self, number: u8, alternate: u8) -> Result<&Interface> {
        let is_it = |it: &&Interface| (it.descriptor.number, it.descriptor.alternate) == (number, alternate);
        self.all().find(is_it).ok_or(Error::NotFound)
    }

    /// An endpoint of a selected setting, with the number of its interface. A control endpoint goes both ways.
    pub fn endpoint(&self, address: u8) -> Result<(u8, &EndpointDescriptor)> {
        let is_it = |endpoint: &&EndpointDescriptor| {
            let ignored = if endpoint.kind() == TransferKind::Control { DIRECTION_IN } else { 0 };
            endpoint.address | ignored == address | ignored
        };
        let found = self.interfaces().find_map(|it| Some((it.descriptor.number, it.endpoints.iter().find(is_it)?)));
        found.ok_or(Error::NotFound)
    }

    /// Whether an endpoint is in the selected setting of this interface.
    pub fn owns(&self, interface: u8, endpoint: u8) -> bool {
        self.endpoint(endpoint).is_ok_and(|(owner, _)| owner == interface)
    }

    /// The claimed interfaces.
    pub fn claimed(&self) -> &BTreeSet<u8> {
        &self.claimed
    }

    /// The configuration can change only while nothing is claimed.
    pub fn check_set_configuration(&self) -> Result<()> {
        require(self.claimed.is_empty(), Error::Busy)
    }

    /// An interface must be claimed before it is used or released.
    pub fn check_claimed(&self, interface: u8) -> Result<()> {
        require(self.claimed.contains(&interface), Error::NotFound)
    }

    /// The interface must be claimed, and have that setting.
    pub fn check_set_alternate(&self, interface: u8, alternate: u8) -> Result<()> {
        self.interface(interface, alternate).and(self.check_claimed(interface))
    }

    /// An endpoint that may be used, for a transfer or to clear its halt.
    pub fn claimed_endpoint(&self, address: u8) -> Result<&EndpointDescriptor> {
        let (interface, endpoint) = self.endpoint(address)?;
        self.check_claimed(interface).map(|()| endpoint)
    }

    /// Streams go to claimed bulk endpoints that have none yet.
    pub fn check_alloc_streams(&self, count: u32, endpoints: &[u8]) -> Result<()> {
        require(count > 0, Error::InvalidParam)?;
        self.check_streams(endpoints, false)
    }

    /// Only streams that were allocated can be freed.
    pub fn check_free_streams(&self, endpoints: &[u8]) -> Result<()> {
        self.check_streams(endpoints, true)
    }

    fn check_streams(&self, endpoints: &[u8], allocated: bool) -> Result<()> {
        require(!endpoints.is_empty(), Error::InvalidParam)?;
        endpoints.iter().try_for_each(|address| {
            let is_bulk = self.claimed_endpoint(*address)?.kind() == TransferKind::Bulk;
            require(is_bulk && self.streams.contains_key(address) == allocated, Error::InvalidParam)
        })
    }

    /// Checks a request, and gives it back as it must be sent. As in Linux, a bulk request to an interrupt endpoint
    /// becomes an interrupt transfer.
    pub fn check_request(&self, mut request: Request) -> Result<Request> {
        require(request.is_well_formed(), Error::InvalidParam)?;
        if (request.kind, request.endpoint) != (TransferKind::Control, 0) {
            let kind = self.claimed_endpoint(request.endpoint)?.kind();
            let converts = (request.kind, kind) == (TransferKind::Bulk, TransferKind::Interrupt);
            require(request.kind == kind || converts, Error::InvalidParam)?;
            request.kind = kind;
        }
        let streams = self.streams.get(&request.endpoint).map_or(0..=0, |&count| 1..=count);
        require(streams.contains(&request.stream), Error::InvalidParam).map(|()| request)
    }

    /// Records SET_CONFIGURATION.
    pub fn set_configuration(&mut self, configuration: Option<Configuration>) {
        *self = Self { claimed: std::mem::take(&mut self.claimed), ..Self::new(configuration) };
    }

    /// Records a claim, if there is such an interface.
    pub fn claim(&mut self, interface: u8) -> Result<()> {
        require(self.all().any(|it| it.descriptor.number == interface), Error::NotFound)?;
        self.claimed.insert(interface);
        Ok(())
    }

    /// Records a release, which puts the interface back at setting 0.
    pub fn release(&mut self, interface: u8) {
        self.set_alternate(interface, 0);
        self.claimed.remove(&interface);
    }

    /// Records SET_INTERFACE, which frees the interface's streams.
    pub fn set_alternate(&mut self, interface: u8, alternate: u8) {
        let streamed: Vec<_> =
            self.streams.keys().copied().filter(|&endpoint| self.owns(interface, endpoint)).collect();
        self.free_streams(&streamed);
        self.alternates.insert(interface, alternate);
    }

    /// Records that these endpoints have streams 1 to `count`.
    pub fn alloc_streams(&mut self, count: u32, endpoints: &[u8]) {
        self.streams.extend(endpoints.iter().map(|&endpoint| (endpoint, count)));
    }

    /// Records that these endpoints have no streams.
    pub fn free_streams(&mut self, endpoints: &[u8]) {
        self.streams.retain(|endpoint, _| !endpoints.contains(endpoint));
    }

    /// Records a port reset, which frees all streams. It gives each interface and alternate setting that the device
    /// has forgotten, and that must be selected again.
    pub fn reset(&mut self) -> Vec<(u8, u8)> {
        self.streams.clear();
        self.alternates.clone().into_iter().filter(|&(_, alternate)| alternate != 0).collect()
    }
}
