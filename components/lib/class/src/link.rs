use crate::usb::{self, ConfigValue, ConfigurationDescriptor, Device, Handle, Host, InterfaceDescriptor, Request};
use crate::{Doing, Failure, Filter, Found, Place, descriptors_of, scan};

/// An open device with one interface claimed. Dropping it gives the interface back to the system.
pub struct Link<H: Host> {
    /// The open device.
    pub handle: H::Handle,
    /// Where the interface is, and the device's ids.
    pub found: Found,
    /// The configuration in use.
    pub configuration: ConfigurationDescriptor,
    /// The interface that was claimed.
    pub interface: InterfaceDescriptor,
    pub(crate) host: H,
    device: H::Device,
}

impl<H: Host> Link<H> {
    /// Claims the interface at `place`, if it passes `filter`.
    pub fn open(host: H, filter: Filter, place: Place) -> Result<Self, Failure> {
        let doing = format!("cannot open device {} on bus {}", place.address, place.bus);
        let mut devices = host.devices().doing(&doing)?.into_iter();
        let device = devices.find(|device| Found::new(device, place.interface).place == place);
        let device = device.ok_or(usb::Error::NoDevice).doing(&doing)?;
        let opening = |error: usb::Error| Failure { error, message: error.opening(device.descriptor()) };

        let configuration = scan::configuration(&device).map_err(opening)?;
        let mut accepted = configuration.interfaces.iter().filter(|interface| scan::accepts(filter, interface));
        let interface = accepted.find(|interface| interface.interface_number == place.interface).cloned();
        let interface = interface.ok_or_else(|| opening(usb::Error::NotFound))?;

        let handle = device.open().map_err(opening)?;
        // Setting the configuration that a device already has can cost it a packet.
        if device.active_configuration() == Err(usb::Error::NotFound) {
            handle.set_configuration(ConfigValue::Value(configuration.configuration_value)).map_err(opening)?;
        }
        handle.take_interface(place.interface).map_err(opening)?;
        Ok(Self { handle, found: Found::new(&device, place.interface), configuration, interface, host, device })
    }

    /// The device descriptor.
    pub fn descriptor(&self) -> &usb::DeviceDescriptor {
        self.device.descriptor()
    }

    /// `VID:PID`.
    pub fn id(&self) -> String {
        self.device.descriptor().id()
    }

    /// Claims one more interface.
    pub fn take(&self, interface: u8) -> Result<(), Failure> {
        let taken = self.handle.take_interface(interface);
        taken.map_err(|error| Failure { error, message: error.opening(self.device.descriptor()) })
    }

    /// The product string, or empty.
    pub fn name(&self) -> Result<String, Failure> {
        let name = match self.device.descriptor().product_index {
            0 => Ok(String::new()),
            index => usb::Strings::new(&self.handle).and_then(|strings| strings.get(index)),
        };
        optional(name).doing("cannot read the device's name")
    }

    /// Sends a request that the device is free to refuse or ignore.
    pub fn offer(&self, request: Request<'_>) -> usb::Result<()> {
        optional(self.handle.transfer(request)).map(drop)
    }

    /// Sends a message that does no harm if it arrives twice. A stall is cleared, once.
    pub fn send(&self, endpoint: &usb::EndpointDescriptor, data: &[u8], timeout_ms: u32) -> usb::Result<()> {
        let request = Request::write(endpoint.transfer_type(), endpoint.endpoint_address, data).timeout_ms(timeout_ms);
        match self.handle.transfer(request) {
            Err(usb::Error::Pipe) => self.handle.clear_halt(endpoint.endpoint_address)?,
            sent => return sent.map(drop),
        }
        self.handle.transfer(request).map(drop)
    }

    /// The class descriptors of this type that follow the interface's own.
    pub fn class_descriptors(&self, kind: u8) -> Result<Vec<Vec<u8>>, Failure> {
        let all = descriptors_of(&self.device, &self.handle, &self.configuration, &self.interface);
        let all = optional(all).doing("cannot read the device's configuration")?;
        Ok(all.into_iter().filter(|descriptor| descriptor[1] == kind).collect())
    }
}

/// For what a driver can do without. Only an unplug or the user's wish to stop is still an error.
fn optional<T: Default>(result: usb::Result<T>) -> usb::Result<T> {
    match result {
        Err(usb::Error::NoDevice | usb::Error::Interrupted) | Ok(_) => result,
        Err(_) => Ok(T::default()),
    }
}
