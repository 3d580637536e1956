//! A submitted transfer, shared by its owner, its handle and libusb's callback.
#![allow(unsafe_code)]

use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use rusb::ffi::libusb_transfer;
use usbstack_backend::{self as backend, Completion, Error, Request, Result};

use crate::device::{Usb, was_unplugged};
use crate::raw_transfer::RawTransfer;

pub struct Submission {
    pub endpoint: u8,
    state: Mutex<State>,
    completed: Condvar,
    usb: Usb,
}

#[derive(Default)]
struct State {
    /// Present until the callback runs.
    pending: Option<RawTransfer>,
    completion: Option<Completion>,
    /// When it ended in a bus error that may yet prove to be an unplug.
    bus_error_at: Option<Instant>,
    waker: Option<Waker>,
    /// Signalling a condition variable is a system call even when nobody waits.
    awaited: bool,
    is_cancelled: bool,
}

/// The owner's side of a submission.
pub struct Transfer(pub Arc<Submission>);

impl Transfer {
    /// # Safety
    /// `handle` stays open until the transfer has completed.
    pub unsafe fn submit(handle: &rusb::DeviceHandle<rusb::Context>, request: Request) -> Result<Self> {
        let endpoint = request.endpoint;
        let raw = RawTransfer::new(request)?;
        let submission =
            Arc::new(Submission { endpoint, state: Mutex::default(), completed: Condvar::new(), usb: handle.device() });
        let for_callback = Arc::into_raw(submission.clone());
        let mut state = submission.state();
        // SAFETY: the callback's own reference keeps `pending` alive, and only the callback takes it out.
        let submitted =
            unsafe { state.pending.insert(raw).submit(handle.as_raw(), on_complete, for_callback.cast_mut().cast()) };
        drop(state);
        // SAFETY: after a failed submit there is no callback to release that reference.
        submitted.inspect_err(|_| drop(unsafe { Arc::from_raw(for_callback) }))?;
        Ok(Self(submission))
    }
}

/// Runs on the event thread.
extern "system" fn on_complete(raw: *mut libusb_transfer) {
    // SAFETY: `submit` left a reference here, and libusb calls back once for each submit.
    let submission = unsafe { Arc::from_raw((*raw).user_data.cast_const().cast::<Submission>()) };
    let mut state = submission.state();
    // SAFETY: this is its callback.
    state.completion = state.pending.take().map(|transfer| unsafe { transfer.finish() });
    if !state.is_cancelled
        && let Some(Completion { status: status @ Err(Error::Interrupted), .. }) = &mut state.completion
    {
        *status = Err(Error::Timeout);
    }
    state.bus_error_at =
        state.completion.as_ref().is_some_and(|ended| ended.status == Err(Error::Io)).then(Instant::now);
    if state.awaited {
        submission.completed.notify_all();
    }
    wake(state);
}

fn wake(mut state: MutexGuard<'_, State>) {
    let waker = state.waker.take();
    drop(state);
    if let Some(waker) = waker {
        waker.wake();
    }
}

impl Submission {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// It comes before a cancel of another transfer that may end this one too.
    pub fn expect_cancel(&self) {
        self.state().is_cancelled = true;
    }

    pub fn cancel(&self) {
        self.expect_cancel();
        if let Some(transfer) = &self.state().pending {
            // SAFETY: the handle is open until the callback has run, which the lock holds off.
            unsafe { transfer.cancel() }
        }
    }

    /// Blocks until libusb has let go of the transfer.
    pub fn wait_for_callback(&self) {
        let mut state = self.state();
        state.awaited = true;
        drop(self.completed.wait_while(state, |state| state.pending.is_some()));
    }

    fn check_for_unplug(&self, mut completion: Completion, failed: Instant) {
        if was_unplugged(&self.usb, failed) {
            completion.status = Err(Error::NoDevice);
        }
        let mut state = self.state();
        state.completion = Some(completion);
        wake(state);
    }
}

impl backend::Transfer for Transfer {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Completion> {
        let mut state = self.0.state();
        match (state.completion.take(), state.bus_error_at.take()) {
            (Some(completion), None) => return Poll::Ready(completion),
            // Neither the caller's executor nor the event thread may block on the answer.
            (Some(completion), Some(failed)) => {
                let submission = self.0.clone();
                if std::thread::Builder::new().spawn(move || submission.check_for_unplug(completion, failed)).is_err() {
                    return Poll::Ready(Completion::failed(Error::Io));
                }
            }
            (None, _) => {}
        }
        state.waker = Some(context.waker().clone());
        Poll::Pending
    }

    fn cancel(&self) {
        self.0.cancel();
    }

    fn is_pending(&self) -> bool {
        self.0.state().pending.is_some()
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        self.0.cancel();
        self.0.wait_for_callback();
    }
}
