use std::sync::{Arc, Mutex, PoisonError};
use std::task::Waker;

use super::state::State;
use super::timer::Timer;

/// One port's device, behind its lock.
pub struct Socket {
    pub port: u8,
    state: Mutex<State>,
    timer: Timer,
}

impl Socket {
    pub fn new(port: u8, state: State, timer: Timer) -> Arc<Self> {
        Arc::new(Self { port, state: Mutex::new(state), timer })
    }

    /// Looks at the state, or changes it in a way that lets no transfer move.
    pub fn peek<R>(self: &Arc<Self>, visit: impl FnOnce(&mut State) -> R) -> R {
        // A test's assertion can fail with the lock held, and its transfers are dropped after that.
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let result = visit(&mut state);
        if let Some(time) = state.transfers.take_alarm() {
            self.timer.set(time, Arc::downgrade(self));
        }
        let woken = std::mem::take(&mut state.transfers.woken);
        drop(state);
        woken.into_iter().for_each(Waker::wake);
        result
    }

    /// Changes the state, then moves every transfer that can move.
    pub fn run<R>(self: &Arc<Self>, change: impl FnOnce(&mut State) -> R) -> R {
        self.peek(|state| {
            let result = change(state);
            state.pump();
            result
        })
    }
}
