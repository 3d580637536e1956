//! Records a back end's traffic in a pcap file of Linux's usbmon format, which Wireshark decodes.
//! A [`Replay`] makes devices of such a file.

#![deny(missing_docs)]

mod device;
mod recorder;
mod replay;
mod usbmon;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use pcap_file::pcap::PcapHeader;
use usbstack_backend::{Backend, Device, Result};

use device::CapturedDevice;
use recorder::Recorder;
pub use replay::{Replay, ReplayError, Replayed};
use usbmon::Writer;

const FILE_HEADER_LENGTH: usize = 24;

/// A back end that passes everything to another, and records the traffic of the devices opened through it.
pub struct Capture {
    backend: Arc<dyn Backend>,
    recorder: Arc<Recorder>,
}

impl Capture {
    /// Creates the file, or replaces an earlier capture. Each event is written at once, so a run that is killed
    /// leaves a readable one.
    pub fn new(backend: Arc<dyn Backend>, path: impl AsRef<Path>) -> io::Result<Self> {
        refuse_other_contents(path.as_ref())?;
        let writer = Writer::new(File::create(path)?)?;
        Ok(Self { backend, recorder: Arc::new(Recorder::new(writer)) })
    }

    /// Ends the recording, and gives the first error in writing it. Such an error never fails a transfer.
    pub fn finish(&self) -> io::Result<()> {
        self.recorder.finish()
    }
}

impl Backend for Capture {
    fn devices(&self) -> Result<Vec<Arc<dyn Device>>> {
        let captured = |device| Arc::new(CapturedDevice { device, recorder: self.recorder.clone() }) as _;
        Ok(self.backend.devices()?.into_iter().map(captured).collect())
    }
}

/// A slip on the command line must not cost a disk image. Pipes have no length, and pass.
fn refuse_other_contents(path: &Path) -> io::Result<()> {
    if path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0) {
        let mut start = [0; FILE_HEADER_LENGTH];
        if File::open(path)?.read_exact(&mut start).is_err() || PcapHeader::from_slice(&start).is_err() {
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, "the file exists and is not a capture"));
        }
    }
    Ok(())
}
