//! What the SCSI tests share: a host whose time passes at once, and a stick on it.

pub mod fuzz;
mod host;

use std::time::Duration;

use usbstack_emulator::storage::{Counts, Medium, Stick};
use usbstack_emulator::{Emulator, Port, System};
use usbstack_storage::{Block, Disk, Extent, Form, OpenOptions, Result, Selector};

pub use host::{Log, TestHost};

/// Reads by hand-off, and by value.
pub const FORMS: [Form; 2] = [Form::Held, Form::Lines];

pub const SYSTEMS: [System; 3] = [System::Linux, System::Windows, System::MacOs];

/// A stick on a bus of its own.
pub struct Rig {
    pub bus: Emulator,
    pub port: Port<Stick>,
    pub host: TestHost,
}

impl Rig {
    pub fn new(stick: Stick) -> Self {
        Self::on(System::Linux, stick)
    }

    pub fn on(system: System, stick: Stick) -> Self {
        let bus = Emulator::on(system);
        Self { port: bus.plug(stick), host: TestHost::new(&bus), bus }
    }

    pub fn counts(&self) -> Counts {
        self.port.with(|stick| stick.counts())
    }

    /// Switches a fault on, written as for `--fault`.
    pub fn fault(&self, fault: &str) {
        if fault.starts_with("lose-status") {
            // It holds the data back for 3 ms.
            self.host.log().grace = Duration::from_millis(4);
        }
        self.port.with(|stick| stick.faults().push(fault.parse().unwrap()));
    }

    pub fn fault_next_command(&self, fault: &str) {
        self.fault(&format!("{fault}@{}", self.counts().commands + 1));
    }

    /// What unit 0 holds.
    pub fn contents(&self) -> Vec<u8> {
        self.port.with(|stick| stick.medium(0).map(|medium| medium.read(0, medium.size() as usize))).unwrap().unwrap()
    }
}

pub fn stick(contents: &[u8]) -> Stick {
    Stick::new(Medium::memory(contents.to_vec()))
}

/// Opens the first disk, for writing if it can be written.
pub fn open<B: Block>(block: &B, max_transfer: Option<u32>) -> Result<B::Disk> {
    let info = block.list_disks(Selector::default())?.remove(0);
    block.open(info.id, OpenOptions { write: info.writable, max_transfer })
}

/// Reads the first `size` bytes as an application does: `step` at a time, with what follows as hints.
pub fn read_all(disk: &mut impl Disk, size: usize, step: usize, form: Form) -> Result<Vec<u8>> {
    let mut all = Vec::new();
    while all.len() < size {
        let extent = |offset: usize| Extent { offset: offset as u64, length: step.min(size - offset) as u32 };
        let extents: Vec<_> = (all.len()..size).step_by(step).take(5).map(extent).collect();
        let data = disk.read_data(extents[0].offset, extents[0].length, form, &extents[1..])?;
        assert!((1..=extents[0].length as usize).contains(&data.len()), "a read gave {} bytes", data.len());
        all.extend_from_slice(&data);
    }
    Ok(all)
}
