//! Keeps a device open from one stack to the next.
//!
//! Closing a device gives it back to its kernel driver, which would parse the stick between our probe and our run.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use usbstack_backend::{Backend, Configuration, Device, DeviceInfo, Handle, Result, forward_handle};

/// Open devices that no stack is using. It is global because an exit on a signal must empty it too.
static IDLE: Mutex<Vec<(Key, Box<dyn Handle>)>> = Mutex::new(Vec::new());

/// A back end's address, and a device of it. Two emulated buses have devices that are alike in all else.
type Key = (usize, DeviceInfo);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Really closes the devices that stacks have closed.
pub fn give_back() {
    lock(&IDLE).clear();
}

pub struct Holding(pub Arc<dyn Backend>);

struct HeldDevice(Arc<dyn Device>, Key);

/// One stack's use of an open device.
struct Lease {
    key: Key,
    /// `None` only while it is dropped.
    handle: Option<Box<dyn Handle>>,
    claimed: Mutex<BTreeSet<u8>>,
}

impl Backend for Holding {
    fn devices(&self) -> Result<Vec<Arc<dyn Device>>> {
        let held = |device: Arc<dyn Device>| {
            let key = (Arc::as_ptr(&self.0).addr(), device.info().clone());
            Arc::new(HeldDevice(device, key)) as _
        };
        Ok(self.0.devices()?.into_iter().map(held).collect())
    }
}

impl Device for HeldDevice {
    fn info(&self) -> &DeviceInfo {
        self.0.info()
    }

    fn configuration(&self, index: u8) -> Result<Configuration> {
        self.0.configuration(index)
    }

    fn active_configuration(&self) -> Result<Configuration> {
        self.0.active_configuration()
    }

    fn open(&self) -> Result<Box<dyn Handle>> {
        let idle = lock(&IDLE).extract_if(.., |(key, _)| *key == self.1).next();
        let handle = idle.map_or_else(|| self.0.open(), |(_, handle)| Ok(handle))?;
        Ok(Box::new(Lease { key: self.1.clone(), handle: Some(handle), claimed: Mutex::default() }))
    }
}

impl Lease {
    fn handle(&self) -> &dyn Handle {
        self.handle.as_deref().expect("it is there until the drop")
    }
}

impl Handle for Lease {
    fn claim_interface(&self, interface: u8) -> Result<()> {
        self.handle().claim_interface(interface).inspect(|()| _ = lock(&self.claimed).insert(interface))
    }

    /// It happens when the device is given back, and no transport can bring that forward.
    fn attach_kernel_driver(&self, _: u8) -> Result<()> {
        Ok(())
    }

    forward_handle!(|this| this.handle(); configuration, set_configuration, release_interface, set_alternate, clear_halt,
        reset, alloc_streams, free_streams, kernel_driver_active, detach_kernel_driver, submit);
}

impl Drop for Lease {
    /// Releasing ends an interface's transfers and streams, so the next stack finds it as a new open would.
    fn drop(&mut self) {
        lock(&self.claimed).iter().for_each(|&interface| _ = self.handle().release_interface(interface));
        lock(&IDLE).extend(self.handle.take().map(|handle| (self.key.clone(), handle)));
    }
}
