//! The class, subclass and protocol of a device's interfaces. Reading them does not disturb it.

use usbstack_backend::{Device, Interface};

fn code(setting: Interface) -> [u8; 3] {
    [setting.descriptor.class, setting.descriptor.subclass, setting.descriptor.protocol]
}

/// Those that the device offers as it is.
pub fn current(device: &dyn Device) -> Vec<[u8; 3]> {
    let configuration = device.active_configuration().or_else(|_| device.configuration(0));
    let settings = configuration.into_iter().flat_map(|configuration| configuration.interfaces);
    settings.filter(|setting| setting.descriptor.alternate == 0).map(code).collect()
}

/// Those of every configuration and alternate setting.
pub fn all(device: &dyn Device) -> Vec<[u8; 3]> {
    let configurations = (0..device.info().descriptor.num_configurations).flat_map(|index| device.configuration(index));
    configurations.flat_map(|configuration| configuration.interfaces).map(code).collect()
}
