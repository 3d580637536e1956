use usbstack_backend::Backend;
use usbstack_emulator::gadget::{Isochronous, Loopback, SourceSink};
use usbstack_emulator::storage::{Medium, Stick};
use usbstack_emulator::{Emulator, Port, System};

/// What a check needs of a device. It finds the interface and the endpoints in the descriptors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Behaves as [`SourceSink`].
    SourceSink,
    /// Behaves as [`Loopback::bulk`].
    Loopback,
    /// Behaves as [`Loopback::interrupt`].
    InterruptLoopback,
    /// Takes isochronous OUT in an alternate setting other than 0. For `isochronous_in`, it is an [`Isochronous`].
    Isochronous,
    /// A SuperSpeed UAS disk, for `streams`.
    Uas,
}

/// A back end under test, with a device in each role.
pub trait Rig {
    fn backend(&self) -> &dyn Backend;
    /// Where the back end lists the device.
    fn bus_id(&self, role: Role) -> String;
    /// Plugs [`Role::Loopback`] in or pulls it out. The back end may take a while to notice.
    fn set_loopback_plugged(&self, plugged: bool);
    /// The bytes in flight past which a submit must fail, if there is such a limit.
    fn memory_limit(&self) -> Option<usize> {
        None
    }
    /// Whose USB stack it is on.
    fn system(&self) -> System {
        System::Linux
    }
}

/// The emulator's gadgets: a rig itself, and the devices for back ends that relay another.
pub struct Emulated {
    pub bus: Emulator,
    pub isochronous: Port<Isochronous>,
    loopback: Port<Loopback>,
    system: System,
}

impl Default for Emulated {
    fn default() -> Self {
        Self::on(System::Linux)
    }
}

impl Emulated {
    pub fn on(system: System) -> Self {
        let bus = Emulator::on(system);
        // In the order of `Role`.
        bus.plug(SourceSink::default());
        let loopback = bus.plug(Loopback::bulk());
        bus.plug(Loopback::interrupt());
        let isochronous = bus.plug(Isochronous::default());
        bus.plug(Stick::new(Medium::memory(vec![0; 1 << 20])).uas());
        Self { bus, isochronous, loopback, system }
    }
}

impl Rig for Emulated {
    fn backend(&self) -> &dyn Backend {
        &self.bus
    }

    fn bus_id(&self, role: Role) -> String {
        format!("1-{}", role as u8 + 1)
    }

    fn system(&self) -> System {
        self.system
    }

    fn set_loopback_plugged(&self, plugged: bool) {
        if plugged { self.loopback.replug() } else { self.loopback.unplug() }
    }
}
