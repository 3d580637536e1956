//! What the bus remembers about a device: its settings, and who holds it.

use std::collections::{BTreeMap, BTreeSet};

use usbstack_backend::{Configuration, Error, Result, Settings};

use super::transfer::Transfers;
use crate::{Descriptors, Event, Model, System};

pub struct State {
    pub model: Box<dyn Model>,
    pub descriptors: Descriptors,
    /// Counts the times that the device was plugged in or unplugged, which tells a stale handle from a live one.
    pub generation: u64,
    /// `None` while unplugged.
    pub address: Option<u8>,
    pub settings: Settings,
    pub halted: BTreeSet<u8>,
    pub open: bool,
    /// The interfaces whose kernel drivers are detached.
    pub detached: BTreeSet<u8>,
    pub transfers: Transfers,
    pub system: System,
    /// What overflowed a read of each endpoint, on Windows.
    pub surplus: BTreeMap<u8, Vec<u8>>,
}

impl State {
    pub fn new(model: Box<dyn Model>, system: System) -> Self {
        let (settings, halted, open, detached, transfers, surplus) = Default::default();
        let descriptors = model.descriptors();
        Self {
            descriptors,
            model,
            generation: 0,
            address: None,
            settings,
            halted,
            open,
            detached,
            transfers,
            system,
            surplus,
        }
    }

    pub fn plug(&mut self, address: u8) {
        self.unplug();
        self.address = Some(address);
        self.model.accept(Event::Reset);
        self.descriptors = self.model.descriptors();
        self.settings = Settings::new(self.configuration(0).ok());
    }

    pub fn unplug(&mut self) {
        self.generation += 1;
        self.address = None;
        (self.settings, self.halted, self.open, self.detached, self.surplus) = Default::default();
        self.transfers.end_where(Error::NoDevice, |_| true);
    }

    pub fn configuration(&self, index: u8) -> Result<Configuration> {
        Configuration::parse(self.descriptors.configurations.get(usize::from(index)).ok_or(Error::NotFound)?)
    }

    pub fn kernel_driver_active(&self, interface: u8) -> bool {
        let is_detached = match self.system {
            System::Linux => self.detached.contains(&interface),
            System::Windows => true,
            System::MacOs => !self.detached.is_empty(),
        };
        self.descriptors.kernel_drivers.contains(&interface)
            && self.settings.interface(interface, 0).is_ok()
            && !is_detached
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
        self.settings.set_configuration(configuration);
        self.reset_endpoints(|endpoint| endpoint != 0);
        Ok(())
    }

    pub fn set_alternate(&mut self, interface: u8, alternate: u8) -> Result<()> {
        self.settings.interface(interface, alternate)?;
        self.ask(Event::Alternate { interface, alternate })?;
        let old = self.endpoints_of(interface);
        self.reset_endpoints(|endpoint| old.contains(&endpoint));
        self.settings.set_alternate(interface, alternate);
        Ok(())
    }

    pub fn clear_halt(&mut self, endpoint: u8) -> Result<()> {
        self.settings.endpoint(endpoint)?;
        self.ask(Event::ClearHalt(endpoint))?;
        self.halted.remove(&endpoint);
        Ok(())
    }

    /// As libusb does, it puts the alternate settings back afterwards.
    pub fn reset(&mut self) -> Result<()> {
        if self.system == System::Windows {
            self.surplus.clear();
            let endpoints = self.settings.claimed().iter().flat_map(|&interface| self.endpoints_of(interface));
            Vec::from_iter(endpoints).into_iter().for_each(|endpoint| _ = self.clear_halt(endpoint));
        }
        if self.system == System::Windows || self.system == System::MacOs && !self.detached.is_empty() {
            self.transfers.end_where(Error::Interrupted, |_| true);
            return Err(Error::NotSupported);
        }
        self.model.accept(Event::Reset);
        self.reset_endpoints(|_| true);
        self.settings
            .reset()
            .into_iter()
            .try_for_each(|(interface, alternate)| self.set_alternate(interface, alternate))
    }

    /// As Linux does, it ends the interface's transfers and goes back to setting 0.
    pub fn release(&mut self, interface: u8) {
        let endpoints = self.endpoints_of(interface);
        self.transfers.end_where(Error::Interrupted, |endpoint| endpoints.contains(&endpoint));
        if self.settings.alternate(interface) != 0 {
            // The interface is released even if the device refuses.
            let _ = self.set_alternate(interface, 0);
        }
        self.settings.release(interface);
    }

    fn endpoints_of(&self, interface: u8) -> Vec<u8> {
        let setting = self.settings.interface(interface, self.settings.alternate(interface));
        setting.iter().flat_map(|setting| &setting.endpoints).map(|endpoint| endpoint.address).collect()
    }

    fn reset_endpoints(&mut self, chosen: impl Fn(u8) -> bool) {
        self.surplus.retain(|&endpoint, _| !chosen(endpoint));
        self.halted.retain(|&endpoint| !chosen(endpoint));
        self.transfers.end_where(Error::Interrupted, chosen);
    }
}
