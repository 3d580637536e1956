//! lsusb's line, and the descriptor tree.

use usbstack_app::printable;

use crate::survey::{Survey, type_name, version};

pub fn device(event: Option<&str>, survey: &Survey, with_tree: bool) -> String {
    let Survey { descriptor, location, .. } = survey;
    let names = [descriptor.manufacturer_index, descriptor.product_index].map(|index| survey.string(index));
    let mut lines = vec![format!(
        "{}Bus {:03} Device {:03}: ID {} {}",
        event.map_or(String::new(), |event| format!("{event}: ")),
        location.bus_number,
        location.device_address,
        descriptor.id(),
        names.into_iter().flatten().collect::<Vec<_>>().join(" "),
    )];
    if with_tree {
        tree(survey, &mut lines);
    }
    lines.iter().map(|line| format!("{}\n", printable(line.trim_end()))).collect()
}

fn class(class: u8, subclass: u8, protocol: u8) -> String {
    let name = usbstack_classes::name(class).map_or(String::new(), |name| format!(" ({name})"));
    format!("class {class:02x}/{subclass:02x}/{protocol:02x}{name}")
}

fn tree(survey: &Survey, lines: &mut Vec<String>) {
    let device = &survey.descriptor;
    let named = |label, index| survey.string(index).map_or(String::new(), |text| format!(", {label}\"{text}\""));
    lines.push(format!(
        "  USB {}, {} speed, port {}, {}, release {}{}",
        version(device.usb_version_bcd),
        survey.speed(),
        survey.location.port_number,
        class(device.device_class, device.device_subclass, device.device_protocol),
        version(device.device_version_bcd),
        named("serial ", device.serial_number_index),
    ));
    lines.extend(survey.bus_id.iter().map(|id| format!("  Bus id {id}")));
    for configuration in &survey.configurations {
        lines.push(format!(
            "  Configuration {}: attributes 0x{:02x}, {} mA{}",
            configuration.configuration_value,
            configuration.attributes,
            survey.milliamps(configuration),
            named("", configuration.configuration_index),
        ));
        for interface in &configuration.interfaces {
            lines.push(format!(
                "    Interface {}, alternate {}: {}{}",
                interface.interface_number,
                interface.alternate_setting,
                class(interface.interface_class, interface.interface_subclass, interface.interface_protocol),
                named("", interface.interface_index),
            ));
            lines.extend(interface.endpoints.iter().map(|endpoint| {
                format!(
                    "      Endpoint 0x{:02x}: {} {}, max packet {}, interval {}",
                    endpoint.endpoint_address,
                    type_name(endpoint.transfer_type()),
                    if endpoint.is_in() { "IN" } else { "OUT" },
                    endpoint.max_packet_size,
                    endpoint.interval,
                )
            }));
        }
    }
}
