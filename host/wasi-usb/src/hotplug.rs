//! Arrivals and departures, found by comparing device lists. That works on every system and back end.

use std::sync::Arc;

use usbstack_backend::{Backend, Device, Result};
use wasmtime::component::Resource;

use crate::device::UsbDevice;
use crate::wit::hotplug::{Event, Host, Info};
use crate::{Reply, UsbCtxView, reply};

type Change = (Event, Info, Resource<UsbDevice>);

fn missing_from(
    others: &[Arc<dyn Device>],
    devices: &[Arc<dyn Device>],
    event: Event,
) -> Vec<(Event, Arc<dyn Device>)> {
    let missing = devices.iter().filter(|device| others.iter().all(|other| other.info() != device.info()));
    missing.map(|device| (event, device.clone())).collect()
}

impl UsbCtxView<'_> {
    fn changes(&mut self) -> Result<Vec<Change>> {
        let Some(before) = &self.ctx.announced else {
            return Ok(Vec::new());
        };
        let now = self.ctx.backend.devices()?;
        let changes = [missing_from(&now, before, Event::LEFT), missing_from(before, &now, Event::ARRIVED)].concat();
        self.room_for(changes.len())?;
        self.ctx.announced = Some(now);
        let events = changes.into_iter().map(|(event, device)| {
            let (vendor, product) = device.info().id();
            let info = Info { bus: device.info().bus, address: device.info().address, vendor, product };
            Ok((event, info, self.lend(UsbDevice(device))?))
        });
        events.collect()
    }
}

impl Host for UsbCtxView<'_> {
    fn enable_hotplug(&mut self) -> Reply<()> {
        reply(self.ctx.backend.devices().map(|devices| _ = self.ctx.announced.get_or_insert(devices)))
    }

    fn poll_events(&mut self) -> wasmtime::Result<Vec<Change>> {
        // This call cannot fail. What could not be reported now is found again by the next one.
        Ok(self.changes().unwrap_or_default())
    }
}
