//! The descriptors that the operating system cached. rusb's own wrappers drop reserved bits and whole fields.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::mem::MaybeUninit;

use rusb::ffi::*;
use usbstack_backend::descriptor::{ConfigurationDescriptor, EndpointDescriptor, InterfaceDescriptor};
use usbstack_backend::{Configuration, DeviceDescriptor, Interface, Result};

use crate::device::Usb;
use crate::error::from_code;

pub fn device(usb: &Usb) -> Result<DeviceDescriptor> {
    let mut raw = MaybeUninit::uninit();
    // SAFETY: `usb` holds a reference to the device, and libusb fills the whole struct when it succeeds.
    let raw = unsafe {
        from_code(libusb_get_device_descriptor(usb.as_raw(), raw.as_mut_ptr()))?;
        raw.assume_init()
    };
    Ok(DeviceDescriptor {
        length: raw.bLength,
        descriptor_type: raw.bDescriptorType,
        usb_version: raw.bcdUSB.into(),
        class: raw.bDeviceClass,
        subclass: raw.bDeviceSubClass,
        protocol: raw.bDeviceProtocol,
        max_packet_size0: raw.bMaxPacketSize0,
        vendor_id: raw.idVendor.into(),
        product_id: raw.idProduct.into(),
        device_version: raw.bcdDevice.into(),
        manufacturer_index: raw.iManufacturer,
        product_index: raw.iProduct,
        serial_number_index: raw.iSerialNumber,
        num_configurations: raw.bNumConfigurations,
    })
}

/// The configuration at `index`, or else the active one.
pub fn configuration(usb: &Usb, index: Option<u8>) -> Result<Configuration> {
    let mut raw = std::ptr::null();
    // SAFETY: `usb` holds a reference to the device. On success `raw` is a tree that libusb parsed, which is
    // copied before it is freed.
    unsafe {
        from_code(match index {
            Some(index) => libusb_get_config_descriptor(usb.as_raw(), index, &mut raw),
            None => libusb_get_active_config_descriptor(usb.as_raw(), &mut raw),
        })?;
        let configuration = copy_configuration(&*raw);
        libusb_free_config_descriptor(raw);
        Ok(configuration)
    }
}

/// # Safety
/// `raw` is part of a tree that libusb parsed.
unsafe fn copy_configuration(raw: &libusb_config_descriptor) -> Configuration {
    let descriptor = ConfigurationDescriptor {
        length: raw.bLength,
        descriptor_type: raw.bDescriptorType,
        total_length: raw.wTotalLength.into(),
        num_interfaces: raw.bNumInterfaces,
        value: raw.bConfigurationValue,
        string_index: raw.iConfiguration,
        attributes: raw.bmAttributes,
        max_power: raw.bMaxPower,
    };
    // SAFETY: libusb lowers each count to the number of entries that it could parse.
    let interfaces = unsafe {
        array(raw.interface, raw.bNumInterfaces.into())
            .iter()
            .flat_map(|interface| array(interface.altsetting, interface.num_altsetting))
            .map(|setting| copy_interface(setting, array(setting.endpoint, setting.bNumEndpoints.into())))
            .collect()
    };
    Configuration { descriptor, interfaces }
}

fn copy_interface(raw: &libusb_interface_descriptor, endpoints: &[libusb_endpoint_descriptor]) -> Interface {
    let descriptor = InterfaceDescriptor {
        length: raw.bLength,
        descriptor_type: raw.bDescriptorType,
        number: raw.bInterfaceNumber,
        alternate: raw.bAlternateSetting,
        num_endpoints: raw.bNumEndpoints,
        class: raw.bInterfaceClass,
        subclass: raw.bInterfaceSubClass,
        protocol: raw.bInterfaceProtocol,
        string_index: raw.iInterface,
    };
    Interface { descriptor, endpoints: endpoints.iter().map(copy_endpoint).collect() }
}

fn copy_endpoint(raw: &libusb_endpoint_descriptor) -> EndpointDescriptor {
    EndpointDescriptor {
        length: raw.bLength,
        descriptor_type: raw.bDescriptorType,
        address: raw.bEndpointAddress,
        attributes: raw.bmAttributes,
        max_packet_size: raw.wMaxPacketSize.into(),
        interval: raw.bInterval,
        refresh: raw.bRefresh,
        synch_address: raw.bSynchAddress,
    }
}

/// A truncated descriptor can leave a count beside a null pointer.
///
/// # Safety
/// `first` is null, or points to `count` values that live for `'a`.
unsafe fn array<'a, T>(first: *const T, count: c_int) -> &'a [T] {
    // SAFETY: the caller's promise.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}
