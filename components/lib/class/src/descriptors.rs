//! The class descriptors that WASI USB's records leave out.

use crate::usb::{ConfigurationDescriptor, Device, Handle, InterfaceDescriptor, Request, Result, TransferSetup};

// USB 2.0, tables 9-4 and 9-5.
const GET_DESCRIPTOR: u8 = 6;
const CONFIGURATION: u8 = 2;
const INTERFACE: u8 = 4;

/// Fetches the descriptors between this interface's own and the next. Each has a length and a type at least.
pub fn descriptors_of<D: Device>(
    device: &D,
    handle: &D::Handle,
    configuration: &ConfigurationDescriptor,
    interface: &InterfaceDescriptor,
) -> Result<Vec<Vec<u8>>> {
    let value = configuration.configuration_value;
    let is_ours = |index: &u8| device.configuration(*index).is_ok_and(|it| it.configuration_value == value);
    let index = (0..device.descriptor().num_configurations).find(is_ours).unwrap_or(0);
    let setup = TransferSetup::new(0x80, GET_DESCRIPTOR, u16::from_be_bytes([CONFIGURATION, index]), 0);
    let bytes = handle.transfer(Request::control_in(setup, configuration.total_length))?;

    let ours = (interface.interface_number, interface.alternate_setting);
    let (mut rest, mut inside, mut found) = (bytes.as_slice(), false, Vec::new());
    while let [length @ 2..=255, ..] = *rest
        && let Some(descriptor) = rest.split_off(..length.into())
    {
        match *descriptor {
            [_, INTERFACE, number, alternate, ..] => inside = (number, alternate) == ours,
            _ if inside => found.push(descriptor.to_vec()),
            _ => {}
        }
    }
    Ok(found)
}
