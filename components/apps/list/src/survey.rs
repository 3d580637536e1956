use std::collections::{BTreeMap, BTreeSet};

use usbstack_app::wasip2::cli::environment::get_environment;
use usbstack_usb::{
    ConfigurationDescriptor, Device, DeviceDescriptor, DeviceLocation, Error, Strings, TransferType, UsbSpeed,
};

/// All that is shown of one device.
pub struct Survey {
    pub descriptor: DeviceDescriptor,
    pub location: DeviceLocation,
    pub configurations: Vec<ConfigurationDescriptor>,
    /// If the host has said.
    pub bus_id: Option<String>,
    /// What else it can act as, if it is a stick.
    pub other_roles: Vec<&'static str>,
    strings: BTreeMap<u8, String>,
}

impl Survey {
    /// Strings need the device open. One that cannot be opened is listed without them, as lsusb does.
    pub fn of(device: &impl Device, in_depth: bool) -> Self {
        let descriptor = *device.descriptor();
        let mut configurations: Vec<_> =
            (0..descriptor.num_configurations).flat_map(|index| device.configuration(index)).collect();
        let interfaces = configurations.iter().flat_map(|configuration| &configuration.interfaces);
        let codes: Vec<_> =
            interfaces.map(|each| [each.interface_class, each.interface_subclass, each.interface_protocol]).collect();
        let other_roles = usbstack_classes::other_roles_of_stick(&codes);
        configurations.retain(|_| in_depth);

        let mut wanted = BTreeSet::from([descriptor.manufacturer_index, descriptor.product_index]);
        wanted.extend(in_depth.then_some(descriptor.serial_number_index));
        for configuration in &configurations {
            wanted.insert(configuration.configuration_index);
            wanted.extend(configuration.interfaces.iter().map(|interface| interface.interface_index));
        }
        wanted.remove(&0);
        let strings = if wanted.is_empty() { BTreeMap::new() } else { fetch(device, wanted).unwrap_or_default() };
        Self {
            descriptor,
            location: *device.location(),
            configurations,
            bus_id: bus_id(device.location()),
            other_roles,
            strings,
        }
    }

    pub fn string(&self, index: u8) -> Option<&str> {
        self.strings.get(&index).map(String::as_str)
    }

    pub fn speed(&self) -> &'static str {
        match self.location.speed {
            UsbSpeed::Unknown => "unknown",
            UsbSpeed::Low => "low",
            UsbSpeed::Full => "full",
            UsbSpeed::High => "high",
            UsbSpeed::Super => "super",
            UsbSpeed::SuperPlus => "super-plus",
            UsbSpeed::SuperPlusX2 => "super-plus-x2",
        }
    }

    /// `bMaxPower` counts 8 mA at SuperSpeed, and 2 mA below it.
    pub fn milliamps(&self, configuration: &ConfigurationDescriptor) -> u32 {
        u32::from(configuration.max_power) * if self.location.speed >= UsbSpeed::Super { 8 } else { 2 }
    }
}

fn bus_id(at: &DeviceLocation) -> Option<String> {
    let (_, all) = get_environment().into_iter().find(|(name, _)| name == crate::BUS_IDS)?;
    let key = format!("{}:{}=", at.bus_number, at.device_address);
    all.split(' ').find_map(|word| word.strip_prefix(&key)).map(String::from)
}

fn fetch(device: &impl Device, wanted: BTreeSet<u8>) -> Result<BTreeMap<u8, String>, Error> {
    let handle = device.open()?;
    let strings = Strings::new(&handle)?;
    // One timeout is all that a silent device may cost.
    let replies = wanted.into_iter().map(|index| (index, strings.get(index)));
    let answered = replies.take_while(|(_, reply)| *reply != Err(Error::Timeout));
    Ok(answered.filter_map(|(index, reply)| Some((index, reply.ok()?))).collect())
}

pub fn version(bcd: u16) -> String {
    format!("{:x}.{:02x}", bcd >> 8, bcd & 0xff)
}

pub fn type_name(kind: TransferType) -> &'static str {
    match kind {
        TransferType::Control => "control",
        TransferType::Bulk => "bulk",
        TransferType::Interrupt => "interrupt",
        TransferType::Isochronous => "isochronous",
    }
}
