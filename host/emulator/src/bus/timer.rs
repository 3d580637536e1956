//! The bus's one thread. It serves deadlines, and ends with the bus.

use std::collections::BTreeMap;
use std::sync::Weak;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::socket::Socket;

type Alarm = (Instant, Weak<Socket>);

#[derive(Clone)]
pub struct Timer(Sender<Alarm>);

impl Default for Timer {
    fn default() -> Self {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || serve(&receiver));
        Self(sender)
    }
}

impl Timer {
    /// Replaces the socket's alarm.
    pub fn set(&self, time: Instant, socket: Weak<Socket>) {
        // The thread is gone only if a model panicked on it, which has been reported.
        let _ = self.0.send((time, socket));
    }
}

fn serve(requests: &Receiver<Alarm>) {
    let mut alarms = BTreeMap::<*const Socket, Alarm>::new();
    loop {
        let now = Instant::now();
        for (_, (_, socket)) in alarms.extract_if(.., |_, (time, _)| *time <= now) {
            if let Some(socket) = socket.upgrade() {
                socket.run(|state| state.transfers.on_alarm());
            }
        }
        let next = alarms.values().map(|(time, _)| time.saturating_duration_since(Instant::now())).min();
        match requests.recv_timeout(next.unwrap_or(Duration::MAX)) {
            Ok(alarm) => drop(alarms.insert(alarm.1.as_ptr(), alarm)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
