//! What the bus remembers about a device: its settings, and who holds it.

use std::collections::{BTreeMap, BTreeSet};

use usbstack_backend::descriptor::EndpointDescriptor;
use usbstack_backend::{Configuration, Error, Interface, Result};

use super::transfer::Transfers;
use crate::{Descriptors, Event, Model};

pub struct State {
    pub model: Box<dyn Model>,
    pub descriptors: Descriptors,
    /// Counts the times that the device was plugged in or unplugged, which tells a stale handle from a live one.
    pub generation: u64,
    /// `None` while unplugged.
    pub address: Option<u8>,
    pub settings: Settings,
    pub transfers: Transfers,
}

/// What an unplug forgets.
#[derive(Default)]
pub struct Settings {
    pub configuration: Option<Configuration>,
    /// By interface. One that is missing is at setting 0.
    pub alternates: BTreeMap<u8, u8>,
    pub halted: BTreeSet<u8>,
    /// How many streams each endpoint was given.
    pub streams: BTreeMap<u8, u32>,
    pub open: bool,
    pub claimed: BTreeSet<u8>,
    pub detached: BTreeSet<u8>,
}

impl Settings {
    pub fn configuration_value(&self) -> u8 {
        self.configuration.as_ref().map_or(0, |configuration| configuration.descriptor.value)
    }

    pub fn alternate(&self, interface: u8) -> u8 {
        self.alternates.get(&interface).copied().unwrap_or(0)
    }

    fn interfaces(&self) -> impl Iterator<Item = &Interface> {
        self.configuration.iter().flat_map(|configuration| &configuration.interfaces)
    }

    pub fn interface(&self, number: u8, alternate: u8) -> Result<&Interface> {
        let mut interfaces = self.interfaces();
        interfaces.find(|i| (i.descriptor.number, i.descriptor.alternate) == (number, alternate)).ok_or(Error::NotFound)
    }

    /// An endpoint of a current setting, with the number of its interface.
    pub fn endpoint(&self, address: u8) -> Result<(u8, &EndpointDescriptor)> {
        self.interfaces()
            .filter(|i| i.descriptor.alternate == self.alternate(i.descriptor.number))
            .find_map(|i| Some((i.descriptor.number, i.endpoints.iter().find(|e| e.address == address)?)))
            .ok_or(Error::NotFound)
    }

    pub fn claimed_endpoint(&self, address: u8) -> Result<&EndpointDescriptor> {
        let (interface, endpoint) = self.endpoint(address)?;
        self.claimed.contains(&interface).then_some(endpoint).ok_or(Error::NotFound)
    }
}

impl State {
    pub fn new(model: Box<dyn Model>) -> Self {
        let (settings, transfers) = Default::default();
        Self { descriptors: model.descriptors(), model, generation: 0, address: None, settings, transfers }
    }

    pub fn plug(&mut self, address: u8) {
        self.unplug();
        self.address = Some(address);
        self.model.accept(Event::Reset);
        self.descriptors = self.model.descriptors();
        self.settings.configuration = self.configuration(0).ok();
    }

    pub fn unplug(&mut self) {
        self.generation += 1;
        self.address = None;
        self.settings = Settings::default();
        self.transfers.end_where(Error::NoDevice, |_| true);
    }

    pub fn configuration(&self, index: u8) -> Result<Configuration> {
        Configuration::parse(self.descriptors.configurations.get(usize::from(index)).ok_or(Error::NotFound)?)
    }

    pub fn kernel_driver_active(&self, interface: u8) -> bool {
        self.descriptors.kernel_drivers.contains(&interface)
            && self.settings.interface(interface, 0).is_ok()
            && !self.settings.detached.contains(&interface)
    }

    fn ask(&mut self, event: Event) -> Result<()> {
        self.model.accept(event).then_some(()).ok_or(Error::Pipe)
    }

    pub fn set_configuration(&mut self, value: u8) -> Result<()> {
        let mut all = (0..self.descriptors.device.num_configurations).flat_map(|index| self.configuration(index));
        let configuration = all.find(|configuration| configuration.descriptor.value == value);
        if configuration.is_none() && value != 0 {
            return Err(Error::NotFound);
        }
        self.ask(Event::Configuration(value))?;
        self.settings.configuration = configuration;
        self.settings.alternates.clear();
        self.reset_endpoints(|endpoint| endpoint != 0);
        Ok(())
    }

    pub fn set_alternate(&mut self, interface: u8, alternate: u8) -> Result<()> {
        self.settings.interface(interface, alternate)?;
        self.ask(Event::Alternate { interface, alternate })?;
        let old = self.endpoints_of(interface);
        self.reset_endpoints(|endpoint| old.contains(&endpoint));
        self.settings.alternates.insert(interface, alternate);
        Ok(())
    }

    pub fn clear_halt(&mut self, endpoint: u8) -> Result<()> {
        self.settings.endpoint(endpoint)?;
        self.ask(Event::ClearHalt(endpoint))?;
        self.settings.halted.remove(&endpoint);
        Ok(())
    }

    /// As libusb does, it puts the alternate settings back afterwards.
    pub fn reset(&mut self) -> Result<()> {
        self.model.accept(Event::Reset);
        self.reset_endpoints(|_| true);
        let mut changed = self.settings.alternates.clone().into_iter().filter(|&(_, alternate)| alternate != 0);
        changed.try_for_each(|(interface, alternate)| self.set_alternate(interface, alternate))
    }

    /// As Linux does, it ends the interface's transfers and goes back to setting 0.
    pub fn release(&mut self, interface: u8) {
        let endpoints = self.endpoints_of(interface);
        self.transfers.end_where(Error::Interrupted, |endpoint| endpoints.contains(&endpoint));
        self.settings.streams.retain(|endpoint, _| !endpoints.contains(endpoint));
        if self.settings.alternate(interface) != 0 {
            // The interface is released even if the device refuses.
            let _ = self.set_alternate(interface, 0);
        }
        self.settings.claimed.remove(&interface);
    }

    fn endpoints_of(&self, interface: u8) -> Vec<u8> {
        let setting = self.settings.interface(interface, self.settings.alternate(interface));
        setting.iter().flat_map(|setting| &setting.endpoints).map(|endpoint| endpoint.address).collect()
    }

    fn reset_endpoints(&mut self, chosen: impl Fn(u8) -> bool) {
        self.settings.halted.retain(|&endpoint| !chosen(endpoint));
        self.settings.streams.retain(|&endpoint, _| !chosen(endpoint));
        self.transfers.end_where(Error::Interrupted, chosen);
    }
}
