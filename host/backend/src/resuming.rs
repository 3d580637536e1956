//! Precise cancels and timeouts, on a system where either one aborts every transfer of the endpoint.
//!
//! All are then cancelled on purpose, and what is left of the others is submitted again, in order. Only a back end can do
//! that, since WASI USB does not tell a driver how much of a write has gone. The timeouts are kept here, so that no new
//! transfer can get ahead of one that is about to be resumed.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::task::{Context, Poll, Waker};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use crate::{Completion, Error, Handle, Request, Result, Transfer, TransferKind, forward_handle};

/// A handle whose bulk and interrupt transfers outlast the cancel or timeout of another.
pub struct Resuming {
    handle: Arc<dyn Handle>,
    shared: Arc<Shared>,
    timer: Option<JoinHandle<()>>,
}

struct Shared {
    /// Weak, since transfers may outlive the handle.
    handle: Weak<dyn Handle>,
    state: Mutex<State>,
    alarm_moved: Condvar,
}

#[derive(Default)]
struct State {
    /// In the order of their submits.
    entries: BTreeMap<u64, Entry>,
    submitted: u64,
    /// When the timer next looks at the deadlines.
    alarm: Option<Instant>,
    is_closed: bool,
}

struct Entry {
    /// What has yet to move.
    rest: Request,
    deadline: Option<Instant>,
    /// What the earlier submits moved, and how the last one ended.
    so_far: Completion,
    running: Option<Box<dyn Transfer>>,
    waker: Option<Waker>,
}

struct Resumed(Arc<Shared>, u64);

impl Entry {
    fn start(&mut self, handle: Option<&dyn Handle>) -> Result<()> {
        self.running = Some(handle.ok_or(Error::Interrupted)?.submit(self.rest.clone())?);
        Ok(())
    }

    fn is_pending(&self) -> bool {
        self.running.as_ref().is_some_and(|running| running.is_pending())
    }

    fn add(&mut self, mut part: Completion) {
        self.running = None;
        self.rest.length = self.rest.length.saturating_sub(part.moved);
        self.rest.data.drain(..self.rest.data.len().min(part.moved as usize));
        if self.so_far.moved > 0 {
            part.moved += self.so_far.moved;
            part.data.splice(..0, std::mem::take(&mut self.so_far.data));
        }
        self.so_far = part;
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Ends this transfer with `cause`, and with it those of its endpoint that are overdue.
    fn end(&self, state: &mut State, target: u64, cause: Error) {
        let pipe_of = |entry: &Entry| (entry.rest.endpoint, entry.rest.stream);
        let Some(pipe) = state.entries.get(&target).filter(|entry| entry.is_pending()).map(pipe_of) else { return };
        let on_pipe = state.entries.iter_mut().filter(|(_, entry)| pipe_of(entry) == pipe && entry.is_pending());
        let mut aborted = Vec::from_iter(on_pipe);
        // Newest first, so that none takes the data that was meant for an earlier one.
        aborted.iter().rev().flat_map(|(_, entry)| &entry.running).for_each(|running| running.cancel());
        for (_, entry) in &mut aborted {
            let part = entry.running.take().expect("it was pending").wait();
            entry.add(part);
        }
        let (handle, now) = (self.handle.upgrade(), Instant::now());
        for (&id, entry) in aborted {
            if entry.so_far.status == Err(Error::Interrupted) {
                entry.so_far.status = match entry.deadline {
                    _ if id == target => Err(cause),
                    Some(deadline) if deadline <= now => Err(Error::Timeout),
                    _ => entry.start(handle.as_deref()),
                };
            }
            entry.waker.take().into_iter().for_each(Waker::wake);
        }
    }

    fn keep_time(&self) {
        let mut state = self.state();
        while !state.is_closed {
            let timed = state
                .entries
                .iter()
                .filter_map(|(id, entry)| Some((entry.deadline?, *id)).filter(|_| entry.is_pending()));
            let first = timed.min();
            state.alarm = first.map(|(deadline, _)| deadline);
            match first.map(|(deadline, id)| (deadline.checked_duration_since(Instant::now()), id)) {
                Some((None, id)) => self.end(&mut state, id, Error::Timeout),
                Some((Some(left), _)) => state = self.alarm_moved.wait_timeout(state, left).unwrap().0,
                None => state = self.alarm_moved.wait(state).unwrap(),
            }
        }
    }
}

impl Resuming {
    /// The transfers of `handle` must know whether they are [pending](Transfer::is_pending).
    pub fn new(handle: impl Handle + 'static) -> Result<Self> {
        let handle: Arc<dyn Handle> = Arc::new(handle);
        let (state, alarm_moved) = Default::default();
        let shared = Arc::new(Shared { handle: Arc::downgrade(&handle), state, alarm_moved });
        let timed = shared.clone();
        let timer = thread::Builder::new().name("timeouts".into()).spawn(move || timed.keep_time());
        Ok(Self { handle, shared, timer: Some(timer.map_err(|_| Error::NoMem)?) })
    }
}

impl Handle for Resuming {
    // Under the lock, so that a transfer which such a call cancels is not taken for one to resume.
    forward_handle!(|this| (this.shared.state(), &this.handle).1);

    fn submit(&self, mut request: Request) -> Result<Box<dyn Transfer>> {
        // These cannot go on from the middle.
        if matches!(request.kind, TransferKind::Control | TransferKind::Isochronous) {
            return self.handle.submit(request);
        }
        let deadline = request.timeout.take().and_then(|timeout| Instant::now().checked_add(timeout));
        let mut entry =
            Entry { rest: request, deadline, so_far: Completion::failed(Error::Pipe), running: None, waker: None };
        let mut state = self.shared.state();
        match entry.start(Some(&*self.handle)) {
            // macOS refuses a submit to a stalled endpoint. Drivers expect the stall as the transfer's end.
            Ok(()) | Err(Error::Pipe) => state.submitted += 1,
            Err(error) => return Err(error),
        }
        if deadline.is_some_and(|deadline| state.alarm.is_none_or(|alarm| deadline < alarm)) {
            self.shared.alarm_moved.notify_one();
        }
        let id = state.submitted;
        state.entries.insert(id, entry);
        Ok(Box::new(Resumed(self.shared.clone(), id)))
    }
}

impl Drop for Resuming {
    fn drop(&mut self) {
        self.shared.state().is_closed = true;
        self.shared.alarm_moved.notify_one();
        _ = self.timer.take().map(JoinHandle::join);
    }
}

impl Transfer for Resumed {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Completion> {
        let mut state = self.0.state();
        let entry = state.entries.get_mut(&self.1).expect("it is there until the drop");
        if let Some(running) = &mut entry.running {
            entry.waker = Some(context.waker().clone());
            let part = std::task::ready!(running.poll(context));
            entry.add(part);
        }
        Poll::Ready(std::mem::replace(&mut entry.so_far, Completion::failed(Error::Other)))
    }

    fn cancel(&self) {
        self.0.end(&mut self.0.state(), self.1, Error::Interrupted);
    }

    fn is_pending(&self) -> bool {
        self.0.state().entries[&self.1].is_pending()
    }
}

impl Drop for Resumed {
    fn drop(&mut self) {
        self.cancel();
        self.0.state().entries.remove(&self.1);
    }
}
