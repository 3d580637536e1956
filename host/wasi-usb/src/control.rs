use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::Waker;

use crate::handle::Slot;

/// Reaches a running guest's USB state from another thread, such as a signal handler's.
#[derive(Clone, Default)]
pub struct UsbControl(Arc<Shared>);

#[derive(Default)]
struct Shared {
    interrupted: AtomicBool,
    waiter: Mutex<Option<Waker>>,
    /// Steps at the start and the end of a wait that has a timeout, so it is odd during one.
    progress: AtomicU64,
    open: Mutex<Vec<Weak<Slot>>>,
}

/// Clean-up must go on even after a panic elsewhere.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl UsbControl {
    /// Fails the current or next `await-transfer` or `list-devices` with `interrupted`, once.
    pub fn interrupt(&self) {
        self.0.interrupted.store(true, SeqCst);
        if let Some(waiter) = lock(&self.0.waiter).take() {
            waiter.wake();
        }
    }

    /// A count that grows as transfers end, or `None` while the guest waits for one that has a timeout.
    /// A guest whose count stands still is idle.
    pub fn progress(&self) -> Option<u64> {
        Some(self.0.progress.load(SeqCst)).filter(|count| count % 2 == 0)
    }

    /// Closes every open device, for when the store cannot be dropped.
    pub fn close_devices(&self) {
        lock(&self.0.open).drain(..).filter_map(|slot| slot.upgrade()).for_each(|slot| slot.close());
    }

    pub(crate) fn take_interrupt(&self) -> bool {
        self.0.interrupted.load(SeqCst) && self.0.interrupted.swap(false, SeqCst)
    }

    pub(crate) fn wake_on_interrupt(&self, waker: &Waker) {
        *lock(&self.0.waiter) = Some(waker.clone());
    }

    pub(crate) fn begin_wait(&self, timed: bool) {
        self.0.progress.fetch_or(timed.into(), SeqCst);
    }

    pub(crate) fn end_wait(&self) {
        self.0.progress.store((self.0.progress.load(Relaxed) | 1) + 1, Relaxed);
    }

    pub(crate) fn track(&self, slot: &Arc<Slot>) {
        let mut open = lock(&self.0.open);
        open.retain(|slot| slot.strong_count() > 0);
        open.push(Arc::downgrade(slot));
    }
}
