use std::fmt;

use tokio::sync::watch;
use usbstack_wasi_usb::{UsbControl, UsbCtx};

/// Stops a sandbox from another thread. WASI has no signals, so a guest learns of it through its I/O.
#[derive(Clone)]
pub struct Stop {
    stage: watch::Sender<Stage>,
    usb: UsbControl,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Running,
    Interrupted,
    Ended,
}

/// The error of a call that [`Stop::end`] cut short.
#[derive(Debug)]
#[non_exhaustive]
pub struct Stopped;

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Stopped {}

impl Stop {
    pub(crate) fn new(usb: &UsbCtx) -> Self {
        Self { stage: watch::Sender::new(Stage::Running), usb: usb.control() }
    }

    /// Asks the guest to clean up: one wait on USB fails with `interrupted`, and stdin ends.
    pub fn interrupt(&self) {
        // The stage comes first, since the guest may exit the moment that its wait fails.
        self.stage.send_modify(|stage| *stage = Stage::Interrupted.max(*stage));
        self.usb.interrupt();
    }

    /// Ends the current call, and any later one, whatever the guest is doing.
    pub fn end(&self) {
        self.stage.send_replace(Stage::Ended);
    }

    /// Whether either has been called.
    pub fn requested(&self) -> bool {
        self.has_reached(Stage::Interrupted)
    }

    /// The control of the guest's USB state.
    pub fn usb(&self) -> &UsbControl {
        &self.usb
    }

    pub(crate) fn has_reached(&self, stage: Stage) -> bool {
        *self.stage.borrow() >= stage
    }

    pub(crate) async fn reached(&self, stage: Stage) {
        // It fails only without a sender, and `self` is one.
        _ = self.stage.subscribe().wait_for(|now| *now >= stage).await;
    }
}
