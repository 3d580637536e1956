use usbstack_usb::bindings::wasi::usb::{device as below, hotplug as below_hotplug};
use usbstack_usb::{ConfigValue, ConfigurationDescriptor, DeviceDescriptor, Result};

use crate::bindings::exports::wasi::usb::device::{self, DeviceHandle, DeviceLocation, UsbDevice, UsbSpeed};
use crate::bindings::exports::wasi::usb::hotplug::{self, Event, Info};
use crate::bindings::exports::wasi::usb::transfers::{Transfer, TransferOptions, TransferSetup, TransferType};
use crate::transfers::TracedTransfer;
use crate::{Tracer, print, traced};

/// Methods that need only be printed, under their WIT names.
macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $type),*) -> Result<$result> {
            let call = [stringify!($name).replace('_', "-"), $(format!("{:?}", $argument)),*].join(" ");
            traced(format_args!("{call}"), Self::$name(self, $($argument),*))
        }
    )*};
}

impl device::Guest for Tracer {
    type UsbDevice = below::UsbDevice;
    type DeviceHandle = below::DeviceHandle;

    fn init() -> Result<()> {
        traced(format_args!("init"), below::init())
    }

    fn list_devices() -> Result<Vec<(UsbDevice, DeviceDescriptor, DeviceLocation)>> {
        let devices = traced(format_args!("list-devices"), below::list_devices())?.into_iter();
        let wrap = |(device, descriptor, location): (_, DeviceDescriptor, _)| {
            let below::DeviceLocation { bus_number, device_address, port_number, speed } = location;
            print(format_args!("  bus {bus_number} device {device_address}: {}", descriptor.id()));
            let speed = match speed {
                below::UsbSpeed::Unknown => UsbSpeed::Unknown,
                below::UsbSpeed::Low => UsbSpeed::Low,
                below::UsbSpeed::Full => UsbSpeed::Full,
                below::UsbSpeed::High => UsbSpeed::High,
                below::UsbSpeed::Super => UsbSpeed::Super,
                below::UsbSpeed::SuperPlus => UsbSpeed::SuperPlus,
                below::UsbSpeed::SuperPlusX2 => UsbSpeed::SuperPlusX2,
            };
            (
                UsbDevice::new::<below::UsbDevice>(device),
                descriptor,
                DeviceLocation { bus_number, device_address, port_number, speed },
            )
        };
        Ok(devices.map(wrap).collect())
    }
}

impl device::GuestUsbDevice for below::UsbDevice {
    fn open(&self) -> Result<DeviceHandle> {
        traced(format_args!("open"), Self::open(self)).map(DeviceHandle::new)
    }

    forward! {
        get_configuration_descriptor(index: u8) -> ConfigurationDescriptor;
        get_configuration_descriptor_by_value(value: u8) -> ConfigurationDescriptor;
        get_active_configuration_descriptor() -> ConfigurationDescriptor;
    }
}

impl device::GuestDeviceHandle for below::DeviceHandle {
    forward! {
        get_configuration() -> u8;
        set_configuration(value: ConfigValue) -> ();
        claim_interface(interface: u8) -> ();
        release_interface(interface: u8) -> ();
        set_interface_altsetting(interface: u8, alternate: u8) -> ();
        reset_device() -> ();
        kernel_driver_active(interface: u8) -> bool;
        detach_kernel_driver(interface: u8) -> ();
        attach_kernel_driver(interface: u8) -> ();
    }

    fn clear_halt(&self, endpoint: u8) -> Result<()> {
        traced(format_args!("clear-halt {endpoint:#04x}"), Self::clear_halt(self, endpoint))
    }

    fn alloc_streams(&self, count: u32, endpoints: Vec<u8>) -> Result<()> {
        traced(format_args!("alloc-streams {count} {endpoints:02x?}"), Self::alloc_streams(self, count, &endpoints))
    }

    fn free_streams(&self, endpoints: Vec<u8>) -> Result<()> {
        traced(format_args!("free-streams {endpoints:02x?}"), Self::free_streams(self, &endpoints))
    }

    fn new_transfer(
        &self,
        kind: TransferType,
        setup: TransferSetup,
        size: u32,
        options: TransferOptions,
    ) -> Result<Transfer> {
        TracedTransfer::create(self, kind, setup, size, options)
    }

    fn close(&self) {
        print(format_args!("close"));
        Self::close(self);
    }
}

impl hotplug::Guest for Tracer {
    fn enable_hotplug() -> Result<()> {
        traced(format_args!("enable-hotplug"), below_hotplug::enable_hotplug())
    }

    fn poll_events() -> Vec<(Event, Info, UsbDevice)> {
        let wrap = |(event, info, device): (below_hotplug::Event, _, below::UsbDevice)| {
            let below_hotplug::Info { bus, address, vendor, product } = info;
            let change = if event.contains(below_hotplug::Event::ARRIVED) { "arrived" } else { "left" };
            print(format_args!("bus {bus} device {address}: {vendor:04x}:{product:04x} {change}"));
            (Event::from_bits_retain(event.bits()), Info { bus, address, vendor, product }, UsbDevice::new(device))
        };
        below_hotplug::poll_events().into_iter().map(wrap).collect()
    }
}
