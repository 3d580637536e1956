//! Listing devices and reading their descriptors.

use std::sync::Arc;

use usbstack_backend::{Backend, Device, Error, Result};
use wasmtime::component::Resource;

use crate::handle::DeviceHandle;
use crate::wit::descriptors::{ConfigurationDescriptor, DeviceDescriptor};
use crate::wit::device::{DeviceLocation, Host, HostUsbDevice};
use crate::{Reply, UsbCtxView, convert, reply};

pub struct UsbDevice(pub(crate) Arc<dyn Device>);

type Listed = (Resource<UsbDevice>, DeviceDescriptor, DeviceLocation);

impl UsbCtxView<'_> {
    fn list(&mut self) -> Result<Vec<Listed>> {
        // A guest that is waiting for a device has no transfer to be interrupted in.
        if self.ctx.control.take_interrupt() {
            return Err(Error::Interrupted);
        }
        let devices = self.ctx.backend.devices()?;
        self.room_for(devices.len())?;
        let listed = devices.into_iter().map(|device| {
            let (descriptor, location) = (convert::device(&device.info().descriptor), convert::location(device.info()));
            Ok((self.lend(UsbDevice(device))?, descriptor, location))
        });
        listed.collect()
    }
}

impl Host for UsbCtxView<'_> {
    fn init(&mut self) -> Reply<()> {
        reply(Ok(()))
    }

    fn list_devices(&mut self) -> Reply<Vec<Listed>> {
        reply(self.list())
    }
}

impl HostUsbDevice for UsbCtxView<'_> {
    fn open(&mut self, device: Resource<UsbDevice>) -> Reply<Resource<DeviceHandle>> {
        let opened = self.table.get(&device)?.0.open();
        reply(opened.and_then(|handle| self.lend(DeviceHandle::new(handle, &self.ctx.control))))
    }

    fn get_configuration_descriptor(
        &mut self,
        device: Resource<UsbDevice>,
        index: u8,
    ) -> Reply<ConfigurationDescriptor> {
        reply(self.table.get(&device)?.0.configuration(index).map(convert::configuration))
    }

    fn get_configuration_descriptor_by_value(
        &mut self,
        device: Resource<UsbDevice>,
        value: u8,
    ) -> Reply<ConfigurationDescriptor> {
        let device = &self.table.get(&device)?.0;
        let mut all = (0..device.info().descriptor.num_configurations).map(|index| device.configuration(index));
        let found = all.find(|found| found.as_ref().map_or(true, |found| found.descriptor.value == value));
        reply(found.unwrap_or(Err(Error::NotFound)).map(convert::configuration))
    }

    fn get_active_configuration_descriptor(&mut self, device: Resource<UsbDevice>) -> Reply<ConfigurationDescriptor> {
        reply(self.table.get(&device)?.0.active_configuration().map(convert::configuration))
    }

    fn drop(&mut self, device: Resource<UsbDevice>) -> wasmtime::Result<()> {
        self.take_back(device).map(drop)
    }
}
