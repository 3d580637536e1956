//! An emulated stick: a SCSI disk behind bulk-only transport, and optionally UAS.

mod bulk_only;
mod composite;
mod fault;
mod medium;
mod sector_size;
mod target;
mod task;
mod uas;

use std::time::Duration;

use usbstack_backend::{Setup, Speed};

use crate::{Descriptors, Event, Model, Reply, Token};
use bulk_only::BulkOnly;
use composite::Functions;
use fault::Kind;
pub use fault::{Fault, ParseFaultError};
pub use medium::Medium;
use target::{Target, Unit};
use uas::Uas;

/// pid.codes keeps this vendor's first product ids for testing.
const DEFAULT_ID: (u16, u16) = (0x1209, 0x0001);
const MASS_STORAGE: u8 = 8;
const SCSI: u8 = 6;
const STORAGE_INTERFACE: u8 = 0;

/// What the host has asked of a stick, whether or not it succeeded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Of every kind. Faults number commands by this count, from 1.
    pub commands: u64,
    /// READ commands.
    pub reads: u64,
    /// WRITE commands.
    pub writes: u64,
    /// SYNCHRONIZE CACHE commands.
    pub flushes: u64,
    /// What the READ commands asked for.
    pub bytes_read: u64,
    /// What the WRITE commands announced.
    pub bytes_written: u64,
    /// The most bytes in one read or write.
    pub largest: u64,
    /// The most commands that were unfinished at once.
    pub most_queued: u64,
    /// Bulk-only resets and port resets.
    pub resets: u64,
    /// Port resets alone.
    pub port_resets: u64,
}

/// A stick. It starts as an unpaced SuperSpeed device with 512-byte blocks and no faults.
///
/// ```
/// # use usbstack_emulator::{Emulator, storage::{Medium, Stick}};
/// let bus = Emulator::new();
/// let port = bus.plug(Stick::new(Medium::memory(vec![0; 1 << 20])).block_size(4096));
/// assert_eq!(port.with(|stick| stick.counts().writes), 0);
/// ```
pub struct Stick {
    target: Target,
    speed: Speed,
    id: (u16, u16),
    paced: bool,
    /// In place of that of its speed.
    own_pace: Option<(u64, Duration)>,
    bulk_only: BulkOnly,
    uas: Option<Uas>,
    /// The alternate setting of UAS. At 0 it takes the place of bulk-only.
    uas_alternate: u8,
    functions: Functions,
    configured: bool,
    /// It will lose the next bulk packet.
    out_of_step: bool,
}

impl Stick {
    /// A stick with one disk.
    pub fn new(medium: Medium) -> Self {
        Self::without_units().disk(medium)
    }

    /// A device to which [`disk`](Self::disk), [`empty_slot`](Self::empty_slot) and [`cd`](Self::cd) add
    /// logical units, numbered from 0.
    pub fn without_units() -> Self {
        Self {
            target: Target::default(),
            speed: Speed::Super,
            id: DEFAULT_ID,
            paced: false,
            own_pace: None,
            bulk_only: BulkOnly::default(),
            uas: None,
            uas_alternate: 1,
            functions: Functions::default(),
            configured: true,
            out_of_step: false,
        }
    }

    /// Adds a disk that holds `medium`.
    pub fn disk(self, medium: Medium) -> Self {
        self.unit(Unit::new(target::DISK, Some(medium)))
    }

    /// Adds a card reader's slot with no card in it.
    pub fn empty_slot(self) -> Self {
        self.unit(Unit::new(target::DISK, None))
    }

    /// Adds a CD drive, as sticks that bring their own software have.
    pub fn cd(self, medium: Medium) -> Self {
        self.unit(Unit::new(target::CD, Some(medium.write_protected())))
    }

    fn unit(mut self, unit: Unit) -> Self {
        self.target.units.push(unit);
        self
    }

    /// Sets the bus speed, and with it the packet sizes and whether UAS has streams.
    pub fn speed(self, speed: Speed) -> Self {
        Self { speed, ..self }.retimed()
    }

    /// Gives it the timing of its speed: 400 MB/s and 100 µs a command at SuperSpeed, 40 MB/s and 250 µs at
    /// high speed, 1 MB/s and 1 ms below that. This is a model, not a measurement.
    pub fn paced(self) -> Self {
        Self { paced: true, ..self }.retimed()
    }

    /// Gives it this timing, whatever its speed.
    pub fn paced_at(self, bytes_per_second: u64, per_command: Duration) -> Self {
        Self { own_pace: Some((bytes_per_second, per_command)), ..self }.retimed()
    }

    /// Sets the vendor and product ids, in place of 1209:0001.
    pub fn id(self, vendor: u16, product: u16) -> Self {
        Self { id: (vendor, product), ..self }
    }

    /// Sets the size of a logical block, for every unit.
    pub fn block_size(mut self, bytes: u32) -> Self {
        self.target.block_size = bytes;
        self
    }

    /// Adds UAS as alternate setting 1, as real drives have it.
    pub fn uas(self) -> Self {
        Self { uas: Some(Uas::default()), ..self }
    }

    /// Gives it UAS as its only setting, with no bulk-only transport.
    pub fn uas_only(self) -> Self {
        Self { uas_alternate: 0, ..self.uas() }
    }

    /// Adds a boot keyboard's interface, on which no key is ever pressed.
    pub fn with_keyboard(mut self) -> Self {
        self.functions.keyboard = true;
        self
    }

    /// Adds the two interfaces of a CDC Ethernet adapter that has no link.
    pub fn with_network(mut self) -> Self {
        self.functions.network = true;
        self
    }

    /// Switches a fault on.
    pub fn fault(mut self, fault: Fault) -> Self {
        self.faults().push(fault);
        self
    }

    /// The faults that are switched on. They can be changed while it runs.
    pub fn faults(&mut self) -> &mut Vec<Fault> {
        &mut self.target.faults
    }

    /// What the host has asked of it so far.
    pub fn counts(&self) -> Counts {
        self.target.counts
    }

    /// What a unit holds. `None` if there is no such unit, or it is empty.
    pub fn medium(&mut self, unit: u8) -> Option<&mut Medium> {
        self.target.units.get_mut(usize::from(unit))?.medium.as_mut()
    }

    fn has_bulk_only(&self) -> bool {
        self.uas_alternate != 0
    }

    fn pace(&self) -> Option<(u64, Duration)> {
        self.own_pace.or(self.paced.then_some(match self.speed {
            Speed::Unknown | Speed::Low | Speed::Full => (1_000_000, Duration::from_millis(1)),
            Speed::High => (40_000_000, Duration::from_micros(250)),
            _ => (400_000_000, Duration::from_micros(100)),
        }))
    }

    fn retimed(mut self) -> Self {
        self.target.latency = self.pace().unwrap_or_default().1;
        self
    }
}

impl Model for Stick {
    fn descriptors(&self) -> Descriptors {
        let mut all =
            Descriptors::new(self.speed, self.id.0, self.id.1).names("usbstack", "Emulated stick", "000000000001");
        if self.has_bulk_only() {
            all = all.interface(STORAGE_INTERFACE, 0, [MASS_STORAGE, SCSI, bulk_only::PROTOCOL]);
            all = all.bulk(bulk_only::IN).bulk(bulk_only::OUT);
        }
        if self.uas.is_some() {
            all = uas::endpoints(all.interface(
                STORAGE_INTERFACE,
                self.uas_alternate,
                [MASS_STORAGE, SCSI, uas::PROTOCOL],
            ));
        }
        self.functions.describe(all.kernel_driver())
    }

    fn control(&mut self, _: &mut Token, setup: Setup, _: &[u8]) -> Reply {
        match self.functions.control(setup) {
            Some(reply) => reply,
            None if self.has_bulk_only() => self.bulk_only.control(&mut self.target, setup),
            None => Reply::Stall,
        }
    }

    fn read(&mut self, token: &mut Token) -> Reply {
        if let Some(reply) = composite::transfer(token) {
            return reply;
        }
        match &mut self.uas {
            Some(uas) if uas.selected => uas.read(token),
            _ => self.bulk_only.read(token),
        }
    }

    fn write(&mut self, token: &mut Token, data: &[u8]) -> Reply {
        if let Some(reply) = composite::transfer(token) {
            return reply;
        }
        match &mut self.uas {
            _ if std::mem::take(&mut self.out_of_step) => Reply::Ack,
            Some(uas) if uas.selected => uas.write(&mut self.target, token, data),
            _ => self.bulk_only.write(&mut self.target, token, data),
        }
    }

    fn accept(&mut self, event: Event) -> bool {
        let mut alternate_now = 0;
        match event {
            Event::ClearHalt(_) => return true,
            Event::Alternate { interface, .. } if interface != STORAGE_INTERFACE => return true,
            Event::Alternate { .. } if self.target.has(Kind::StallSetInterface) => return false,
            Event::Alternate { alternate, .. } => alternate_now = alternate,
            Event::Configuration(value) => {
                self.out_of_step = self.configured && value != 0 && self.target.has(Kind::FragileConfiguration);
                self.configured = value != 0;
            }
            Event::Reset => {
                self.out_of_step = false;
                self.target.reset();
            }
        }
        self.bulk_only = BulkOnly::default();
        if let Some(uas) = &mut self.uas {
            *uas = Uas::new(alternate_now == self.uas_alternate);
        }
        true
    }

    fn bytes_per_second(&self) -> Option<u64> {
        self.pace().map(|(rate, _)| rate)
    }
}
