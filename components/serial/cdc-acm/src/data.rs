//! Finds the interface that carries a port's bytes.

use usbstack_class::{Doing, Link};
use usbstack_serial::{ErrorKind, Result};
use usbstack_usb::{EndpointDescriptor, Handle, Host, TransferType::Bulk};

// CDC 5.2.3.
const CS_INTERFACE: u8 = 0x24;
const UNION: u8 = 6;

/// Claims the data interface, and gives its IN and OUT endpoints.
pub fn claim<H: Host>(link: &Link<H>) -> Result<(EndpointDescriptor, EndpointDescriptor)> {
    let control = link.found.place.interface;
    let functional = link.class_descriptors(CS_INTERFACE)?;
    let in_union = functional.iter().find_map(|descriptor| match descriptor[2..] {
        [UNION, _, subordinate, ..] => Some(subordinate),
        _ => None,
    });
    // CDC 5.2.3.2 has the union name it. Devices whose union is missing or wrong have the endpoints on the
    // control interface itself, or on the next one.
    let numbers = in_union.into_iter().chain([control]).chain(control.checked_add(1));
    let interfaces = &link.configuration.interfaces;
    let mut settings = numbers.flat_map(|number| interfaces.iter().filter(move |it| it.interface_number == number));
    let found = settings.find_map(|setting| {
        let ours = setting.interface_number == control || setting.interface_class == crate::DATA_CLASS;
        Some((ours.then_some(setting)?, *setting.endpoint_in(Bulk)?, *setting.endpoint_out(Bulk)?))
    });
    let Some((setting, input, output)) = found else {
        return Err(ErrorKind::Protocol.because(format!("{} has no data interface with two bulk endpoints", link.id())));
    };
    if setting.interface_number != control {
        link.take(setting.interface_number)?;
    }
    if setting.alternate_setting != 0 {
        let selected = link.handle.set_alternate(setting.interface_number, setting.alternate_setting);
        selected.doing("cannot select the port's data interface")?;
    }
    Ok((input, output))
}
