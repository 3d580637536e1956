//! Sends [`Frame`]s to the host.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use usbstack_app::{Output, variable};

use crate::host::{self, Frame};

static IS_ANNOUNCED: AtomicBool = AtomicBool::new(false);

pub struct Frames(Output);

impl Frames {
    /// `None` if the host reads no frames.
    pub fn new() -> Option<Self> {
        variable(host::FRAMES).map(|_| Self(Output::stdout()))
    }

    pub fn send(&mut self, frame: Frame, bytes: &[u8]) -> io::Result<()> {
        if !IS_ANNOUNCED.swap(true, Ordering::Relaxed) {
            self.0.write_all(host::FRAMES_MARK)?;
        }
        let [a, b, c, d] = (bytes.len() as u32).to_le_bytes();
        self.0.write_all(&[frame as u8, a, b, c, d])?;
        self.0.write_all(bytes)
    }
}
