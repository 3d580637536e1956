//! The bulk-only driver, built natively, on an emulated stick across a delayed link.

use std::sync::Arc;
use std::time::{Duration, Instant};

use usbstack_backend::{Backend, Speed};
use usbstack_emulator::Emulator;
use usbstack_emulator::storage::{Medium, Stick};
use usbstack_native::Native;
use usbstack_scsi_bot::ScsiBot;
use usbstack_storage::{Block, Disk, DiskId, Extent, Form, OpenOptions};
use usbstack_usbip::{Options, Remote};

use crate::{DelayProxy, serve};

/// The first disk of the only drive.
pub fn open_disk(backend: Arc<dyn Backend>, options: OpenOptions) -> impl Disk {
    ScsiBot::new(Native::new(backend)).open(DiskId::default(), options).unwrap()
}

/// One sequential read, to be timed.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// `None` reads the stick locally, without USB/IP.
    pub round_trip: Option<Duration>,
    /// Bytes in each command: whole 512-byte blocks.
    pub request_size: u32,
    pub requests: u32,
    /// The stick has the timing of this speed. `None` is unpaced.
    pub pace: Option<Speed>,
}

impl Reading {
    /// In bytes a second. Connecting and opening the disk are not counted.
    pub fn throughput(self) -> f64 {
        let total = u64::from(self.request_size) * u64::from(self.requests);
        let (bus, stick) = (Emulator::new(), Stick::new(Medium::memory(vec![0x5a; total as usize])));
        bus.plug(match self.pace {
            Some(speed) => stick.speed(speed).paced(),
            None => stick,
        });
        let time = match self.round_trip {
            None => self.time(Arc::new(bus)),
            Some(round_trip) => {
                let server = serve(bus, Options::default());
                let proxy = DelayProxy::start(server.address(), round_trip);
                self.time(Arc::new(Remote::connect(&proxy.address().to_string()).unwrap()))
            }
        };
        total as f64 / time.as_secs_f64()
    }

    /// Each read names the next, as a file system's do.
    fn time(self, backend: Arc<dyn Backend>) -> Duration {
        let length = self.request_size;
        let mut disk = open_disk(backend, OpenOptions { max_transfer: Some(length), ..OpenOptions::default() });
        let extent = |index| Extent { offset: u64::from(index) * u64::from(length), length };
        let extents: Vec<_> = (0..self.requests).map(extent).collect();
        let start = Instant::now();
        for (index, Extent { offset, .. }) in extents.iter().enumerate() {
            let next = extents.get(index + 1..index + 2).unwrap_or_default();
            assert_eq!(disk.read_data(*offset, length, Form::Held, next).unwrap().len(), length as usize);
        }
        start.elapsed()
    }
}
