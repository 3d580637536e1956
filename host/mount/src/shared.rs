//! The tree between threads: requests come first, and long work is done in steps between them.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use crate::tree::Tree;

/// A program's next request follows an answer within this time.
const PAUSE: Duration = Duration::from_millis(5);
/// The pauses after which long work takes a step, however many requests come.
const MAX_PAUSES: usize = 40;

/// The tree, until the mount ends.
pub struct Shared<F> {
    tree: Mutex<Option<Tree<F>>>,
    requests: AtomicU64,
}

impl<F> Shared<F> {
    pub fn new(tree: Tree<F>) -> Arc<Self> {
        Arc::new(Self { tree: Mutex::new(Some(tree)), requests: AtomicU64::new(0) })
    }

    /// For a request.
    pub fn lock(&self) -> MutexGuard<'_, Option<Tree<F>>> {
        self.requests.fetch_add(1, Ordering::Relaxed);
        self.lock_uncounted()
    }

    /// Changes must be flushed even after a panic elsewhere.
    fn lock_uncounted(&self) -> MutexGuard<'_, Option<Tree<F>>> {
        self.tree.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes a step of long work, which gives whether there may be more. Requests that came meanwhile then go first.
    pub fn step(&self, work: impl FnOnce(&mut Tree<F>) -> bool) -> bool {
        let mut seen = self.requests.load(Ordering::Relaxed);
        let more = self.lock_uncounted().as_mut().is_some_and(work);
        for _ in 0..MAX_PAUSES {
            let before = std::mem::replace(&mut seen, self.requests.load(Ordering::Relaxed));
            if !more || seen == before {
                break;
            }
            thread::sleep(PAUSE);
        }
        more
    }
}
