//! An imported device's connection. One thread sends and keeps time, and another receives,
//! so a submit does not wait for the network and any number of requests share a round trip.

use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use usbstack_backend::{Completion, Error, Request, Transfer};
use zerocopy::transmute;

use super::peer::{Import, Peer};
use super::pending::PendingUrbs;
use super::reply;
use crate::error::Fault;
use crate::link::{self, Incoming, Outgoing};
use crate::wire::operation::DeviceRecord;
use crate::wire::status;
use crate::wire::urb::{Header, Message, RET_SUBMIT, RET_UNLINK, RetUnlink};

/// Dropping it cancels its transfers and gives the device back.
pub struct Connection {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

struct Shared {
    peer: Arc<Peer>,
    record: DeviceRecord,
    stream: TcpStream,
    lost: Arc<AtomicBool>,
    state: Mutex<State>,
    /// Wakes the sender.
    work: Condvar,
}

struct State {
    pending: PendingUrbs,
    phase: Phase,
    /// When the last reply ended. `None` in the middle of one.
    heard: Option<Instant>,
    /// `None` while a thread is sending.
    outgoing: Option<Outgoing>,
    /// When the sender will wake by itself.
    alarm: Instant,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Open,
    /// Waiting for the last replies.
    Draining,
    /// Waiting for the server to hang up too.
    Leaving,
    Ended,
}

impl Connection {
    /// Sets `lost` if the connection fails.
    pub fn start(peer: Arc<Peer>, import: Import, lost: Arc<AtomicBool>) -> Result<Self, Fault> {
        let Import { record, mut incoming, outgoing } = import;
        let (stream, pending, now) =
            (outgoing.stream().try_clone()?, PendingUrbs::new(record.device_id()), Instant::now());
        let state = State { pending, phase: Phase::Open, heard: Some(now), outgoing: Some(outgoing), alarm: now };
        let state = Mutex::new(state);
        let shared = Arc::new(Shared { peer, record, stream, lost, state, work: Condvar::new() });
        let (sender, receiver) = (shared.clone(), shared.clone());
        let threads = vec![
            thread::spawn(move || sender.send().unwrap_or_else(|fault| sender.end(&fault))),
            thread::spawn(move || receiver.receive(&mut incoming).unwrap_or_else(|fault| receiver.end(&fault))),
        ];
        Ok(Self { shared, threads })
    }

    pub fn is_lost(&self) -> bool {
        self.shared.lost.load(Ordering::SeqCst)
    }

    pub fn submit(&self, request: Request, interval: u32) -> Result<Box<dyn Transfer>, Error> {
        let sequence = self.shared.submit(request, interval)?;
        Ok(Box::new(RemoteTransfer { shared: self.shared.clone(), sequence: Some(sequence) }))
    }

    /// Submits a request of the client's own, which must not wait for ever.
    pub fn control(&self, request: Request) -> Result<Box<dyn Transfer>, Error> {
        self.submit(request.timeout(self.shared.peer.options.patience), 0)
    }

    /// Cancels the transfers on the chosen endpoints.
    pub fn cancel_where(&self, chosen: impl Fn(u8) -> bool) {
        self.shared.update(|state| state.pending.cancel_where(chosen));
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.shared.update(|state| {
            if state.phase == Phase::Open {
                state.phase = Phase::Draining;
                state.pending.cancel_where(|_| true);
            }
        });
        self.threads.drain(..).for_each(|thread| thread.join().unwrap());
        if !self.is_lost() {
            self.shared.peer.await_return(&self.shared.record);
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.lock());
        self.work.notify_one();
        result
    }

    fn submit(&self, request: Request, interval: u32) -> Result<u32, Error> {
        let mut state = self.lock();
        if state.phase != Phase::Open {
            return Err(Error::NoDevice);
        }
        let sequence = state.pending.submit(request, interval)?;
        // Sending here spares a storage command the wait for another thread to wake.
        if state.pending.fits_send_buffer() {
            state = self.flush(state).map_err(|fault| {
                self.end(&fault);
                Error::NoDevice
            })?;
        }
        let is_due_sooner = state.pending.first_deadline().is_some_and(|deadline| deadline < state.alarm);
        if is_due_sooner || !state.pending.unsent.is_empty() || state.phase != Phase::Open {
            self.work.notify_one();
        }
        Ok(sequence)
    }

    /// Sends what is unsent, with the state unlocked meanwhile, unless another thread is sending.
    fn flush<'a>(&'a self, mut state: MutexGuard<'a, State>) -> Result<MutexGuard<'a, State>, Fault> {
        let Some(mut outgoing) = state.outgoing.take() else { return Ok(state) };
        let batch = std::mem::take(&mut state.pending.unsent);
        drop(state);
        outgoing.send(batch.iter().flat_map(Message::parts))?;
        let mut state = self.lock();
        state.outgoing = Some(outgoing);
        Ok(state)
    }

    fn send(&self) -> Result<(), Fault> {
        let patience = self.peer.options.patience;
        let heartbeat = patience / 4;
        // When the server began to owe an answer to an unlink. A submit may rightly go unanswered for ever.
        let mut asked: Option<Instant> = None;
        let mut state = self.lock();
        while state.phase != Phase::Ended {
            let now = Instant::now();
            let is_owed = state.pending.awaits_unlink() && state.pending.unsent.is_empty();
            asked = if is_owed { asked.or(Some(now)) } else { asked.filter(|_| state.pending.awaits_unlink()) };
            match (state.heard, asked) {
                (Some(heard), Some(asked)) if now >= heard.max(asked) + patience => return Err(Fault::Silent),
                _ if state.phase == Phase::Draining && state.pending.is_empty() => {
                    state.phase = Phase::Leaving;
                    return Ok(self.stream.shutdown(Shutdown::Write)?);
                }
                (Some(heard), _) if now >= heard + heartbeat && !state.pending.awaits_unlink() => state.pending.ping(),
                _ => {}
            }
            state.pending.expire(now);
            let wait = state.pending.first_deadline().map_or(heartbeat, |deadline| heartbeat.min(deadline - now));
            if state.pending.unsent.is_empty() || state.outgoing.is_none() {
                state.alarm = now + wait;
                state = self.work.wait_timeout(state, wait).unwrap().0;
            } else {
                state = self.flush(state)?;
            }
        }
        Ok(())
    }

    fn receive(&self, incoming: &mut Incoming) -> Result<(), Fault> {
        loop {
            if incoming.arrives()? {
                self.receive_one(incoming)?.into_iter().for_each(Waker::wake);
            } else if self.lock().phase == Phase::Leaving {
                return Ok(());
            }
        }
    }

    fn receive_one(&self, incoming: &mut Incoming) -> Result<Option<Waker>, Fault> {
        let header: Header = incoming.read()?;
        let sequence = header.basic.sequence.get();
        let mut state = self.lock();
        let waker = match header.basic.command.get() {
            RET_SUBMIT => {
                let shape = state.pending.shape(sequence)?;
                state.heard = None;
                drop(state);
                let completion = reply::read(incoming, &transmute!(header), shape)?;
                state = self.lock();
                state.pending.finish(sequence, completion)
            }
            RET_UNLINK => {
                let reply: RetUnlink = transmute!(header);
                state.pending.unlinked(sequence, status::decode(reply.status.get()))?
            }
            other => return Err(Fault::Unexpected("reply", other)),
        };
        state.heard = Some(Instant::now());
        if state.phase == Phase::Draining {
            self.work.notify_one();
        }
        Ok(waker)
    }

    /// The cause is told, and the device marked, before any transfer fails.
    fn end(&self, fault: &Fault) {
        let phase = self.update(|state| std::mem::replace(&mut state.phase, Phase::Ended));
        if phase == Phase::Ended {
            return;
        }
        if phase != Phase::Leaving {
            self.lost.store(true, Ordering::SeqCst);
            self.peer.options.log(format_args!("lost {} on {}: {fault}", self.record.bus_id.get(), self.peer.name));
        }
        link::hang_up(&self.stream);
        let wakers = self.lock().pending.abandon();
        wakers.into_iter().for_each(Waker::wake);
    }
}

struct RemoteTransfer {
    shared: Arc<Shared>,
    /// Until its completion is taken.
    sequence: Option<u32>,
}

impl Transfer for RemoteTransfer {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Completion> {
        let Some(sequence) = self.sequence else { return Poll::Ready(Completion::failed(Error::InvalidParam)) };
        let completion = std::task::ready!(self.shared.lock().pending.poll(sequence, context.waker()));
        self.sequence = None;
        Poll::Ready(completion)
    }

    fn cancel(&self) {
        if let Some(sequence) = self.sequence {
            self.shared.update(|state| state.pending.cancel(sequence, Error::Interrupted));
        }
    }

    fn is_pending(&self) -> bool {
        self.sequence.is_some_and(|sequence| self.shared.lock().pending.contains(sequence))
    }
}

impl Drop for RemoteTransfer {
    fn drop(&mut self) {
        self.cancel();
        futures_lite::future::block_on(std::future::poll_fn(|context| self.poll(context)));
    }
}
