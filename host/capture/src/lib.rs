//! Records a back end's traffic in a pcap file of Linux's usbmon format, which Wireshark decodes.

mod device;
mod recorder;
mod usbmon;

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use usbstack_backend::{Backend, Device, Result};

use device::CapturedDevice;
use recorder::Recorder;
use usbmon::Writer;

/// A back end that passes everything to another, and records the traffic of the devices opened through it.
pub struct Capture {
    backend: Arc<dyn Backend>,
    recorder: Arc<Recorder>,
}

impl Capture {
    /// Creates or replaces the file. Each event is written at once, so a run that is killed leaves a readable one.
    pub fn new(backend: Arc<dyn Backend>, path: impl AsRef<Path>) -> io::Result<Self> {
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
