//! The thread on which libusb finishes transfers and counts their timeouts.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rusb::{Context, UsbContext};
use usbstack_backend::{Error, Result};

use crate::error::from_rusb;

/// Keeps a failure that lasts from using a whole core.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(1);

/// A libusb context whose events are handled until this is dropped.
pub struct Events {
    context: Context,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Events {
    pub fn start() -> Result<Self> {
        let context = Context::new().map_err(from_rusb)?;
        let stop = Arc::new(AtomicBool::new(false));
        let thread = thread::Builder::new().name("libusb events".into()).spawn({
            let (context, stop) = (context.clone(), stop.clone());
            move || {
                while !stop.load(Ordering::Acquire) {
                    // Giving up would leave transfers pending for ever.
                    if context.handle_events(None).is_err() {
                        thread::sleep(PAUSE_AFTER_FAILURE);
                    }
                }
            }
        });
        Ok(Self { context, stop, thread: Some(thread.map_err(|_| Error::NoMem)?) })
    }

    pub fn context(&self) -> &Context {
        &self.context
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Release);
        // libusb remembers this if the thread is between two calls.
        self.context.interrupt_handle_events();
        if let Some(thread) = self.thread.take() {
            _ = thread.join();
        }
    }
}
