use serde_json::{Value, json};
use usbstack_usb::{ConfigurationDescriptor, EndpointDescriptor, InterfaceDescriptor};

use crate::survey::{Survey, type_name, version};

pub fn device(event: Option<&str>, survey: &Survey) -> Value {
    let Survey { descriptor, location, configurations, .. } = survey;
    json!({
        "event": event.unwrap_or("present"),
        "bus": location.bus_number,
        "address": location.device_address,
        "port": location.port_number,
        "bus_id": survey.bus_id,
        "also": survey.other_roles,
        "speed": survey.speed(),
        "id": descriptor.id(),
        "manufacturer": survey.string(descriptor.manufacturer_index),
        "product": survey.string(descriptor.product_index),
        "serial": survey.string(descriptor.serial_number_index),
        "usb_version": version(descriptor.usb_version_bcd),
        "release": version(descriptor.device_version_bcd),
        "class": descriptor.device_class,
        "subclass": descriptor.device_subclass,
        "protocol": descriptor.device_protocol,
        "configurations": configurations.iter().map(|each| configuration(survey, each)).collect::<Value>(),
    })
}

fn configuration(survey: &Survey, configuration: &ConfigurationDescriptor) -> Value {
    json!({
        "value": configuration.configuration_value,
        "name": survey.string(configuration.configuration_index),
        "attributes": configuration.attributes,
        "max_power_ma": survey.milliamps(configuration),
        "interfaces": configuration.interfaces.iter().map(|each| interface(survey, each)).collect::<Value>(),
    })
}

fn interface(survey: &Survey, interface: &InterfaceDescriptor) -> Value {
    json!({
        "number": interface.interface_number,
        "alternate": interface.alternate_setting,
        "name": survey.string(interface.interface_index),
        "class": interface.interface_class,
        "subclass": interface.interface_subclass,
        "protocol": interface.interface_protocol,
        "endpoints": interface.endpoints.iter().map(endpoint).collect::<Value>(),
    })
}

fn endpoint(endpoint: &EndpointDescriptor) -> Value {
    json!({
        "address": endpoint.endpoint_address,
        "type": type_name(endpoint.transfer_type()),
        "max_packet_size": endpoint.max_packet_size,
        "interval": endpoint.interval,
    })
}
