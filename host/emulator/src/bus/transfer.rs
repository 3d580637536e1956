//! A device's transfers, from submit until their results are taken.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use usbstack_backend::{self as backend, Completion, Error, Packet, Request, Result};

use super::socket::Socket;
use crate::System;

/// A sleeping thread can wake this late on a virtual machine, so a paced transfer wakes its caller early and spins.
const SPIN: Duration = Duration::from_micros(500);

/// An endpoint and a stream.
pub type Pipe = (u8, u32);

/// A transfer that the model has not finished.
pub struct Pending {
    id: u64,
    pub request: Request,
    pub submitted: Instant,
    pub progress: Completion,
    /// Where the next isochronous packet starts in the request.
    pub packet_offset: usize,
}

impl Pending {
    fn deadline(&self) -> Option<Instant> {
        self.submitted.checked_add(self.request.timeout?)
    }
}

#[derive(Default)]
struct Slot {
    waker: Option<Waker>,
    /// The model answers at once. The result then waits here until the bus would have carried it.
    result: Option<(Completion, Instant)>,
}

#[derive(Default)]
pub struct Transfers {
    queues: BTreeMap<Pipe, VecDeque<Pending>>,
    slots: BTreeMap<u64, Slot>,
    submitted: u64,
    /// No pending transfer times out before this.
    first_deadline: Option<Instant>,
    /// When the timer will next fire, and an earlier time that it has yet to be told.
    alarm: Option<Instant>,
    new_alarm: Option<Instant>,
    /// The virtual bus clock: when all that was answered so far will have crossed.
    pub bus_free: Option<Instant>,
    /// To be woken once the lock is released.
    pub woken: Vec<Waker>,
}

fn earlier(first: Option<Instant>, second: Option<Instant>) -> Option<Instant> {
    first.into_iter().chain(second).min()
}

impl Transfers {
    pub fn push(&mut self, socket: &Arc<Socket>, request: Request) -> Transfer {
        self.submitted += 1;
        let (id, pipe) = (self.submitted, (request.endpoint, request.stream));
        let progress = Completion { status: Ok(()), moved: 0, data: Vec::new(), packets: Vec::new() };
        let pending = Pending { id, request, submitted: Instant::now(), progress, packet_offset: 0 };
        self.first_deadline = earlier(self.first_deadline, pending.deadline());
        self.queues.entry(pipe).or_default().push_back(pending);
        self.slots.insert(id, Slot::default());
        Transfer { socket: socket.clone(), pipe, id }
    }

    /// Takes out the oldest transfer of the next pipe that has one.
    pub fn pop_after(&mut self, after: Bound<Pipe>) -> Option<(Pipe, Pending)> {
        self.queues.range_mut((after, Bound::Unbounded)).find_map(|(pipe, queue)| Some((*pipe, queue.pop_front()?)))
    }

    pub fn put_back(&mut self, pipe: Pipe, pending: Pending) {
        self.queues.entry(pipe).or_default().push_front(pending);
    }

    pub fn finish(&mut self, mut pending: Pending, status: Result<()>, now: Instant) {
        pending.progress.packets.resize(pending.request.packets.len(), Packet { status, moved: 0 });
        let slot = self.slots.get_mut(&pending.id).expect("a pending transfer has a slot");
        slot.result = Some((Completion { status, ..pending.progress }, self.bus_free.unwrap_or(now)));
        self.woken.extend(slot.waker.take());
    }

    /// Ends every pending transfer of the chosen endpoints.
    pub fn end_where(&mut self, error: Error, chosen: impl Fn(u8) -> bool) {
        self.end_each(error, |pending| chosen(pending.request.endpoint));
    }

    fn end_each(&mut self, error: Error, chosen: impl Fn(&Pending) -> bool) {
        let now = Instant::now();
        for (pipe, queue) in std::mem::take(&mut self.queues) {
            let (ended, kept): (VecDeque<_>, _) = queue.into_iter().partition(&chosen);
            ended.into_iter().for_each(|pending| self.finish(pending, Err(error), now));
            self.queues.insert(pipe, kept);
        }
    }

    /// Times out what is overdue, and says whether anything might have been.
    pub fn expire(&mut self, now: Instant) -> bool {
        if self.queues.values().all(VecDeque::is_empty) {
            self.first_deadline = None;
        }
        let due = self.first_deadline.is_some_and(|deadline| deadline <= now);
        if due {
            self.end_each(Error::Timeout, |pending| pending.deadline().is_some_and(|deadline| deadline <= now));
            self.first_deadline = self.queues.values().flatten().filter_map(Pending::deadline).min();
        }
        if let Some(deadline) = self.first_deadline {
            self.set_alarm(deadline);
        }
        due
    }

    pub fn set_alarm(&mut self, time: Instant) {
        if self.alarm.is_none_or(|alarm| time < alarm) {
            (self.alarm, self.new_alarm) = (Some(time), Some(time));
        }
    }

    pub fn take_alarm(&mut self) -> Option<Instant> {
        self.new_alarm.take()
    }

    /// The timer fired: wakes those whose results are nearly due.
    pub fn on_alarm(&mut self) {
        self.alarm = None;
        let now = Instant::now();
        let mut next = None;
        for slot in self.slots.values_mut().filter(|slot| slot.waker.is_some()) {
            match slot.result {
                Some((_, due)) if due <= now + SPIN => self.woken.extend(slot.waker.take()),
                Some((_, due)) => next = earlier(next, Some(due - SPIN)),
                None => {}
            }
        }
        if let Some(time) = next {
            self.set_alarm(time);
        }
    }

    fn poll(&mut self, id: u64, waker: &Waker) -> Option<(Completion, Instant)> {
        let slot = self.slots.get_mut(&id).expect("a transfer has a slot until it is dropped");
        let due = slot.result.as_ref().map(|(_, due)| *due);
        if due.is_some_and(|due| due <= Instant::now() + SPIN) {
            return slot.result.take();
        }
        slot.waker = Some(waker.clone());
        self.set_alarm(due? - SPIN);
        None
    }

    fn cancel(&mut self, pipe: Pipe, id: u64, system: System) {
        if let Some(queue) = self.queues.get_mut(&pipe)
            && let Ok(index) = queue.binary_search_by_key(&id, |pending| pending.id)
        {
            let aborted = if system == System::MacOs { 0..queue.len() } else { index..index + 1 };
            for pending in Vec::from_iter(queue.drain(aborted)) {
                self.finish(pending, Err(Error::Interrupted), Instant::now());
            }
        }
    }
}

pub struct Transfer {
    socket: Arc<Socket>,
    pipe: Pipe,
    id: u64,
}

impl backend::Transfer for Transfer {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Completion> {
        let Some((completion, due)) = self.socket.peek(|state| state.transfers.poll(self.id, context.waker())) else {
            return Poll::Pending;
        };
        while Instant::now() < due {
            std::hint::spin_loop();
        }
        Poll::Ready(completion)
    }

    fn cancel(&self) {
        self.socket.run(|state| state.transfers.cancel(self.pipe, self.id, state.system));
    }

    fn is_pending(&self) -> bool {
        self.socket.peek(|state| state.transfers.slots[&self.id].result.is_none())
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        self.socket.peek(|state| {
            state.transfers.cancel(self.pipe, self.id, state.system);
            // Only one that was still pending can have held others up.
            let result = state.transfers.slots.remove(&self.id).and_then(|slot| slot.result);
            if result.is_some_and(|(completion, _)| completion.status.is_err()) && !std::thread::panicking() {
                state.pump();
            }
        });
    }
}
