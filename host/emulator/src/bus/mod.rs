//! The bus: what every device and host controller has in common.

mod handle;
mod queue;
mod socket;
mod standard;
mod state;
mod system;
mod timer;
mod transfer;

use std::any::Any;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use usbstack_backend::{Backend, Device, Result};

use crate::Model;
use socket::Socket;
use state::State;
pub use system::System;
use timer::Timer;

/// A bus of emulated devices. Clones are the same bus.
#[derive(Clone, Default)]
pub struct Emulator {
    sockets: Arc<Mutex<Vec<Arc<Socket>>>>,
    addresses: Arc<Addresses>,
    timer: Timer,
    system: System,
}

/// Where a model is plugged in. Dropping it leaves the device there.
pub struct Port<M> {
    socket: Arc<Socket>,
    addresses: Arc<Addresses>,
    model: PhantomData<fn() -> M>,
}

/// The last address that each port was given, and the last of all.
#[derive(Default)]
struct Addresses(Mutex<(BTreeMap<u8, u8>, usize)>);

impl Addresses {
    /// Counts up and wraps, as Linux does, passing over those that other ports have.
    fn assign(&self, port: u8) -> u8 {
        let (given, count) = &mut *self.0.lock().unwrap();
        given.remove(&port);
        loop {
            let address = (*count % Emulator::MAX_DEVICES) as u8 + 2;
            *count += 1;
            if !given.values().any(|&taken| taken == address) {
                given.insert(port, address);
                return address;
            }
        }
    }
}

impl Emulator {
    /// USB 2.0, 9.4.6: addresses end at 127, and the root hub has the first.
    pub const MAX_DEVICES: usize = 126;

    /// A bus with nothing plugged in.
    pub fn new() -> Self {
        Self::default()
    }

    /// As [`new`](Self::new), with the behaviour of another system than Linux.
    pub fn on(system: System) -> Self {
        Self { system, ..Self::default() }
    }

    /// Plugs a device into the next port: `1-1`, then `1-2`.
    ///
    /// # Panics
    /// If the bus already has [`MAX_DEVICES`](Self::MAX_DEVICES).
    pub fn plug<M: Model>(&self, model: M) -> Port<M> {
        let mut sockets = self.sockets.lock().unwrap();
        assert!(sockets.len() < Self::MAX_DEVICES, "the bus is full");
        let socket = Socket::new(sockets.len() as u8 + 1, State::new(Box::new(model), self.system), self.timer.clone());
        sockets.push(socket.clone());
        let port = Port { socket, addresses: self.addresses.clone(), model: PhantomData };
        port.replug();
        port
    }
}

impl Backend for Emulator {
    fn devices(&self) -> Result<Vec<Arc<dyn Device>>> {
        Ok(self.sockets.lock().unwrap().iter().filter_map(handle::plugged_into).collect())
    }
}

impl<M: Model> Port<M> {
    /// Looks at the model or changes it. The transfers that wait are then offered to it again.
    pub fn with<R>(&self, visit: impl FnOnce(&mut M) -> R) -> R {
        self.socket.run(|state| {
            let model: &mut dyn Any = state.model.as_mut();
            visit(model.downcast_mut().expect("the port was made with this model"))
        })
    }

    /// Transfers that wait end with `NoDevice`, as does every later use of the device.
    pub fn unplug(&self) {
        self.socket.run(State::unplug);
    }

    /// Plugs the same model in again, at a new address. It is unplugged first if it is still there.
    pub fn replug(&self) {
        let address = self.addresses.assign(self.socket.port);
        self.socket.run(|state| state.plug(address));
    }
}

impl<M> Clone for Port<M> {
    fn clone(&self) -> Self {
        Self { socket: self.socket.clone(), addresses: self.addresses.clone(), model: PhantomData }
    }
}
