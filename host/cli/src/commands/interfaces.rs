use usbstack_backend::Device;

/// The class, subclass and protocol of each interface that a driver would find. It does not disturb the device.
pub fn of(device: &dyn Device) -> Vec<[u8; 3]> {
    let configuration = device.active_configuration().or_else(|_| device.configuration(0));
    let settings = configuration.into_iter().flat_map(|configuration| configuration.interfaces);
    let first_settings = settings.map(|setting| setting.descriptor).filter(|setting| setting.alternate == 0);
    first_settings.map(|setting| [setting.class, setting.subclass, setting.protocol]).collect()
}
