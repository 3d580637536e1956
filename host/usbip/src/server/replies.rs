//! Waits for a connection's transfers and answers them, in order on each endpoint.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use usbstack_backend::{Completion, Error, Transfer};

use super::command::{ReplyContext, unlink_reply};
use crate::error::Fault;
use crate::link::Outgoing;
use crate::wire::status::ECONNRESET;
use crate::wire::urb::Message;

/// An unplug fails no transfer when there is none, so an idle connection looks for its device this often.
const UNPLUG_POLL: Duration = Duration::from_millis(250);
/// Commands taken between two sends, so that a flood can't pile up replies.
const BATCH: usize = 256;

pub enum Event {
    /// `None` was carried out at once.
    Submit(ReplyContext, Result<Option<Box<dyn Transfer>>, Error>),
    Unlink {
        sequence: u32,
        target: u32,
    },
}

/// A pipe, and a place in its queue.
type Place = (u8, u64);

struct Pending {
    reply_to: ReplyContext,
    transfer: Box<dyn Transfer>,
    /// Kept here if it ends before those ahead of it are answered.
    completion: Option<Completion>,
    /// The sequence number of the unlink that cancelled it.
    unlink: Option<u32>,
}

impl Pending {
    fn poll(&mut self, context: &mut Context<'_>) -> Option<&Completion> {
        if self.completion.is_none()
            && let Poll::Ready(completion) = self.transfer.poll(context)
        {
            self.completion = Some(completion);
        }
        self.completion.as_ref()
    }
}

pub struct Replies<'a> {
    queues: BTreeMap<Place, Pending>,
    places: HashMap<u32, Place>,
    cancelled: BTreeSet<Place>,
    arrivals: u64,
    unsent: Vec<Message>,
    /// The connection's budget in use. A reply gives its share back before it is sent, since the client may
    /// then ask again at once. So one more budget's worth can wait in `unsent`.
    held: &'a AtomicUsize,
    is_unplugged: bool,
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn did_nothing(completion: &Completion) -> bool {
    completion.status == Err(Error::Interrupted) && completion.moved == 0
}

impl<'a> Replies<'a> {
    pub fn new(held: &'a AtomicUsize) -> Self {
        let (queues, places, cancelled, unsent) = Default::default();
        Self { queues, places, cancelled, arrivals: 0, unsent, held, is_unplugged: false }
    }

    /// Runs until `inbox` closes. Its sender unparks this thread.
    pub fn run(
        &mut self,
        inbox: Receiver<Event>,
        outgoing: &mut Outgoing,
        is_plugged: impl Fn() -> bool,
    ) -> Result<(), Fault> {
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        let mut seen = Instant::now();
        loop {
            let mut end = None;
            for _ in 0..BATCH {
                match inbox.try_recv() {
                    Ok(Event::Submit(reply_to, outcome)) => self.submitted(reply_to, outcome)?,
                    Ok(Event::Unlink { sequence, target }) => self.unlink(sequence, target),
                    Err(error) => {
                        end = Some(error);
                        break;
                    }
                }
            }
            self.collect(&mut Context::from_waker(&waker));
            if !self.unsent.is_empty() {
                outgoing.send(self.unsent.iter().flat_map(Message::parts))?;
                self.unsent.clear();
                seen = Instant::now();
            } else if seen.elapsed() >= UNPLUG_POLL {
                self.is_unplugged = !is_plugged();
                seen = Instant::now();
            }
            match end {
                _ if self.is_unplugged => return Err(Fault::Unplugged),
                Some(TryRecvError::Disconnected) => return Ok(()),
                Some(TryRecvError::Empty) => thread::park_timeout(UNPLUG_POLL),
                None => {}
            }
        }
    }

    fn submitted(
        &mut self,
        reply_to: ReplyContext,
        outcome: Result<Option<Box<dyn Transfer>>, Error>,
    ) -> Result<(), Fault> {
        if self.places.contains_key(&reply_to.sequence) {
            return Err(Fault::ReusedSequence(reply_to.sequence));
        }
        match outcome {
            Ok(Some(transfer)) => {
                self.arrivals += 1;
                let place = (reply_to.pipe, self.arrivals);
                self.places.insert(reply_to.sequence, place);
                self.queues.insert(place, Pending { reply_to, transfer, completion: None, unlink: None });
            }
            Ok(None) => self.answer(reply_to, Completion { status: Ok(()), ..Completion::failed(Error::Other) }, None),
            Err(error) => self.answer(reply_to, Completion::failed(error), None),
        }
        Ok(())
    }

    fn unlink(&mut self, sequence: u32, target: u32) {
        let Some((place, pending)) = self.places.get(&target).and_then(|at| Some((*at, self.queues.get_mut(at)?)))
        else {
            return self.unsent.push(unlink_reply(sequence, 0));
        };
        // A second unlink of one transfer is answered at once, and so ends it: no RET_SUBMIT may follow.
        if let Some(first) = pending.unlink.replace(sequence) {
            pending.reply_to.release(self.held);
            self.remove(place);
            return self.unsent.extend([unlink_reply(first, ECONNRESET), unlink_reply(sequence, 0)]);
        }
        pending.transfer.cancel();
        self.cancelled.insert(place);
    }

    /// Only the head of each queue can finish, but a cancelled transfer leaves from anywhere.
    fn collect(&mut self, context: &mut Context<'_>) {
        for place in std::mem::take(&mut self.cancelled) {
            match self.queues.get_mut(&place).and_then(|pending| pending.poll(context)) {
                Some(completion) if did_nothing(completion) => self.finish(place),
                Some(_) => {}
                None => _ = self.cancelled.insert(place),
            }
        }
        let mut after = Unbounded;
        while let Some((&place @ (pipe, _), head)) = self.queues.range_mut((after, Unbounded)).next() {
            match head.poll(context) {
                Some(_) => self.finish(place),
                None => after = Excluded((pipe, u64::MAX)),
            }
        }
    }

    fn remove(&mut self, place: Place) -> Option<Pending> {
        self.cancelled.remove(&place);
        self.queues.remove(&place).inspect(|pending| _ = self.places.remove(&pending.reply_to.sequence))
    }

    fn finish(&mut self, place: Place) {
        if let Some(Pending { reply_to, completion: Some(completion), unlink, .. }) = self.remove(place) {
            self.answer(reply_to, completion, unlink);
        }
    }

    /// An unlink's reply carries no data. So a transfer that moved any counts as having won the race.
    fn answer(&mut self, reply_to: ReplyContext, completion: Completion, unlink: Option<u32>) {
        reply_to.release(self.held);
        match unlink {
            // As in Linux, the client learns of an unplug by losing the connection.
            _ if completion.status == Err(Error::NoDevice) => self.is_unplugged = true,
            Some(sequence) if did_nothing(&completion) => self.unsent.push(unlink_reply(sequence, ECONNRESET)),
            _ => {
                self.unsent.push(reply_to.reply(completion));
                self.unsent.extend(unlink.map(|sequence| unlink_reply(sequence, 0)));
            }
        }
    }
}

impl Drop for Replies<'_> {
    /// All are cancelled before any is waited for, and last first, so that none moves up and takes data.
    fn drop(&mut self) {
        self.queues.values().rev().for_each(|pending| pending.transfer.cancel());
    }
}
