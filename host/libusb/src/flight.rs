//! A submitted transfer, shared by its owner, its handle and libusb's callback.
#![allow(unsafe_code)]

use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use rusb::ffi::libusb_transfer;
use usbstack_backend::{self as backend, Completion, Error, Request, Result};

use crate::device::{Usb, was_unplugged};
use crate::raw_transfer::RawTransfer;

pub struct Flight {
    pub endpoint: u8,
    state: Mutex<State>,
    landed: Condvar,
    usb: Usb,
}

#[derive(Default)]
struct State {
    /// Present until the callback runs.
    flying: Option<RawTransfer>,
    completion: Option<Completion>,
    /// When it ended in a bus error that may yet prove to be an unplug.
    in_doubt: Option<Instant>,
    waker: Option<Waker>,
    /// Signalling a condition variable is a system call even when nobody waits.
    awaited: bool,
}

/// The owner's side of a flight.
pub struct Transfer(pub Arc<Flight>);

impl Transfer {
    /// # Safety
    /// `handle` stays open until the flight has landed.
    pub unsafe fn submit(handle: &rusb::DeviceHandle<rusb::Context>, request: Request) -> Result<Self> {
        let endpoint = request.endpoint;
        let raw = RawTransfer::new(request)?;
        let flight =
            Arc::new(Flight { endpoint, state: Mutex::default(), landed: Condvar::new(), usb: handle.device() });
        let for_callback = Arc::into_raw(flight.clone());
        let mut state = flight.state();
        // SAFETY: the callback's own reference keeps `flying` alive, and only the callback takes it out.
        let submitted =
            unsafe { state.flying.insert(raw).submit(handle.as_raw(), land, for_callback.cast_mut().cast()) };
        drop(state);
        // SAFETY: after a failed submit there is no callback to release that reference.
        submitted.inspect_err(|_| drop(unsafe { Arc::from_raw(for_callback) }))?;
        Ok(Self(flight))
    }
}

/// Runs on the event thread.
extern "system" fn land(raw: *mut libusb_transfer) {
    // SAFETY: `submit` left a reference here, and libusb calls back once for each submit.
    let flight = unsafe { Arc::from_raw((*raw).user_data.cast_const().cast::<Flight>()) };
    let mut state = flight.state();
    // SAFETY: this is its callback.
    state.completion = state.flying.take().map(|transfer| unsafe { transfer.finish() });
    state.in_doubt = state.completion.as_ref().is_some_and(|ended| ended.status == Err(Error::Io)).then(Instant::now);
    if state.awaited {
        flight.landed.notify_all();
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

impl Flight {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn cancel(&self) {
        if let Some(transfer) = &self.state().flying {
            // SAFETY: the handle is open until the flight lands, which the lock holds off.
            unsafe { transfer.cancel() }
        }
    }

    /// Blocks until libusb has let go of the transfer.
    pub fn await_landing(&self) {
        let mut state = self.state();
        state.awaited = true;
        drop(self.landed.wait_while(state, |state| state.flying.is_some()));
    }

    fn settle_doubt(&self, mut completion: Completion, failed: Instant) {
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
        match (state.completion.take(), state.in_doubt.take()) {
            (Some(completion), None) => return Poll::Ready(completion),
            // Neither the caller's executor nor the event thread may block on the answer.
            (Some(completion), Some(failed)) => {
                let flight = self.0.clone();
                if std::thread::Builder::new().spawn(move || flight.settle_doubt(completion, failed)).is_err() {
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
}

impl Drop for Transfer {
    fn drop(&mut self) {
        self.0.cancel();
        self.0.await_landing();
    }
}
