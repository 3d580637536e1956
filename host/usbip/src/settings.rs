use std::collections::HashMap;

use usbstack_backend::descriptor::EndpointDescriptor;
use usbstack_backend::{Configuration, Interface, TransferKind};

/// A device's configuration and alternate settings.
///
/// A message does not say its transfer's type, though its layout depends on it. So both sides follow these.
#[derive(Default)]
pub struct Settings {
    configuration: Option<Configuration>,
    /// By interface number. Absent means 0.
    alternates: HashMap<u8, u8>,
}

impl Settings {
    pub fn new(configuration: Option<Configuration>) -> Self {
        Self { configuration, alternates: HashMap::new() }
    }

    pub fn configuration(&self) -> Option<&Configuration> {
        self.configuration.as_ref()
    }

    /// `bConfigurationValue`, or 0.
    pub fn value(&self) -> u8 {
        self.configuration().map_or(0, |configuration| configuration.descriptor.value)
    }

    fn all(&self) -> impl Iterator<Item = &Interface> {
        self.configuration.iter().flat_map(|configuration| &configuration.interfaces)
    }

    /// The selected setting of each interface.
    pub fn interfaces(&self) -> impl Iterator<Item = &Interface> {
        self.all().filter(|Interface { descriptor, .. }| descriptor.alternate == self.alternate(descriptor.number))
    }

    pub fn alternate(&self, interface: u8) -> u8 {
        self.alternates.get(&interface).copied().unwrap_or(0)
    }

    pub fn offers(&self, interface: u8, alternate: u8) -> bool {
        self.all()
            .any(|Interface { descriptor, .. }| (descriptor.number, descriptor.alternate) == (interface, alternate))
    }

    pub fn select(&mut self, interface: u8, alternate: u8) {
        self.alternates.insert(interface, alternate);
    }

    /// An endpoint of the selected settings, with its interface's number. Control endpoints go both ways.
    pub fn endpoint(&self, address: u8) -> Option<(u8, EndpointDescriptor)> {
        self.interfaces().find_map(|interface| {
            let endpoint = interface.endpoints.iter().find(|endpoint| {
                let ignored = if endpoint.kind() == TransferKind::Control { 0x80 } else { 0 };
                endpoint.address | ignored == address | ignored
            })?;
            Some((interface.descriptor.number, *endpoint))
        })
    }
}
