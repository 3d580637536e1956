//! The back-end traits, with the errors that libusb gives.

use std::sync::Arc;

use usbstack_backend::{self as backend, Configuration, DeviceInfo, Error, Request, Result, Resuming};

use super::socket::Socket;
use super::state::State;
use crate::System;

/// One plugging-in of a socket's device.
#[derive(Clone)]
struct Connection {
    socket: Arc<Socket>,
    generation: u64,
}

struct Device {
    connection: Connection,
    info: DeviceInfo,
}

struct Handle(Connection);

pub fn plugged_into(socket: &Arc<Socket>) -> Option<Arc<dyn backend::Device>> {
    socket.peek(|state| {
        let (descriptor, speed) = (state.descriptors.device, state.descriptors.speed);
        let info = DeviceInfo { descriptor, bus: 1, address: state.address?, ports: vec![socket.port], speed };
        let connection = Connection { socket: socket.clone(), generation: state.generation };
        Some(Arc::new(Device { connection, info }) as _)
    })
}

impl Connection {
    fn run<R>(&self, change: impl FnOnce(&mut State) -> Result<R>) -> Result<R> {
        self.socket.run(|state| if state.generation == self.generation { change(state) } else { Err(Error::NoDevice) })
    }
}

fn require(condition: bool, otherwise: Error) -> Result<()> {
    condition.then_some(()).ok_or(otherwise)
}

impl backend::Device for Device {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn configuration(&self, index: u8) -> Result<Configuration> {
        self.connection.socket.peek(|state| state.configuration(index))
    }

    fn active_configuration(&self) -> Result<Configuration> {
        self.connection.run(|state| state.settings.configuration().cloned().ok_or(Error::NotFound))
    }

    fn open(&self) -> Result<Box<dyn backend::Handle>> {
        self.connection.run(|state| require(!std::mem::replace(&mut state.open, true), Error::Busy))?;
        let (handle, system) = (Handle(self.connection.clone()), self.connection.socket.peek(|state| state.system));
        Ok(if system == System::MacOs { Box::new(Resuming::new(handle)?) } else { Box::new(handle) })
    }
}

impl backend::Handle for Handle {
    fn configuration(&self) -> Result<u8> {
        self.0.run(|state| Ok(state.settings.configuration_value()))
    }

    fn set_configuration(&self, value: Option<u8>) -> Result<()> {
        self.0.run(|state| {
            let bound = state.descriptors.kernel_drivers.iter().any(|&number| state.kernel_driver_active(number));
            require(!bound, Error::Busy).and(state.settings.check_set_configuration())?;
            if state.system == System::Windows {
                return require(value == Some(state.settings.configuration_value()), Error::NotSupported);
            }
            state.set_configuration(value.unwrap_or(0))
        })
    }

    fn claim_interface(&self, interface: u8) -> Result<()> {
        self.0.run(|state| {
            require(!state.kernel_driver_active(interface), Error::Busy)?;
            state.settings.claim(interface)
        })
    }

    fn release_interface(&self, interface: u8) -> Result<()> {
        self.0.run(|state| {
            state.settings.check_claimed(interface)?;
            state.release(interface);
            Ok(())
        })
    }

    fn set_alternate(&self, interface: u8, alternate: u8) -> Result<()> {
        self.0.run(|state| {
            state.settings.check_set_alternate(interface, alternate)?;
            state.set_alternate(interface, alternate)
        })
    }

    fn clear_halt(&self, endpoint: u8) -> Result<()> {
        self.0.run(|state| {
            state.settings.claimed_endpoint(endpoint)?;
            state.clear_halt(endpoint)
        })
    }

    fn reset(&self) -> Result<()> {
        self.0.run(State::reset)
    }

    fn alloc_streams(&self, count: u32, endpoints: &[u8]) -> Result<()> {
        self.0.run(|state| {
            state.settings.check_alloc_streams(count, endpoints)?;
            require(state.system != System::Windows, Error::NotSupported)?;
            for &endpoint in endpoints {
                let offered = state.descriptors.streams.iter().find(|(address, _)| *address == endpoint);
                let (_, most) = offered.ok_or(Error::NotSupported)?;
                require(count <= *most, Error::InvalidParam)?;
            }
            state.settings.alloc_streams(count, endpoints);
            Ok(())
        })
    }

    fn free_streams(&self, endpoints: &[u8]) -> Result<()> {
        self.0.run(|state| {
            state.settings.check_free_streams(endpoints)?;
            state.settings.free_streams(endpoints);
            state.transfers.end_where(Error::Interrupted, |endpoint| endpoints.contains(&endpoint));
            Ok(())
        })
    }

    fn kernel_driver_active(&self, interface: u8) -> Result<bool> {
        self.0.run(|state| Ok(state.kernel_driver_active(interface)))
    }

    fn detach_kernel_driver(&self, interface: u8) -> Result<()> {
        self.0.run(|state| {
            require(state.system != System::Windows, Error::NotSupported)?;
            require(state.kernel_driver_active(interface), Error::NotFound)?;
            state.detached.insert(interface);
            Ok(())
        })
    }

    fn attach_kernel_driver(&self, interface: u8) -> Result<()> {
        self.0.run(|state| {
            let taken = state.settings.claimed().contains(&interface) || state.kernel_driver_active(interface);
            require(!taken, Error::Busy)?;
            require(state.detached.remove(&interface), Error::NotFound)
        })
    }

    fn submit(&self, request: Request) -> Result<Box<dyn backend::Transfer>> {
        let transfer = self.0.run(|state| {
            let request = state.settings.check_request(request)?;
            require(state.system != System::MacOs || !state.halted.contains(&request.endpoint), Error::Pipe)?;
            Ok(state.transfers.push(&self.0.socket, request))
        })?;
        Ok(Box::new(transfer))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // After an unplug there is nothing left to give back.
        let _ = self.0.run(|state| {
            state.transfers.end_where(Error::Interrupted, |_| true);
            state.settings.claimed().clone().into_iter().for_each(|interface| state.release(interface));
            state.detached.clear();
            state.open = false;
            Ok(())
        });
    }
}
