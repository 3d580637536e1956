//! Staying awake for the kernel's next request.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// About what it costs to sleep and be woken. A program that works through many files asks again sooner.
const WATCH: Duration = Duration::from_micros(50);

/// The session's device, once it has one.
#[derive(Clone, Default)]
pub struct Watch(Arc<OnceLock<OwnedFd>>);

impl Watch {
    /// If the device cannot be shared, every wait is a sleep.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub fn start(&self, session: &impl AsFd) {
        _ = session.as_fd().try_clone_to_owned().map(|device| self.0.set(device));
    }

    /// Comes after a reply. It returns once there is a request, or none has come soon.
    pub fn for_next_request(&self) {
        let (Some(device), start) = (self.0.get(), Instant::now()) else { return };
        let is_quiet = || poll(&mut [PollFd::new(device, PollFlags::IN)], Some(&Timespec::default())) == Ok(0);
        while is_quiet() && start.elapsed() < WATCH {
            thread::yield_now();
        }
    }
}
