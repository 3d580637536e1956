//! Keeps the events in the order of the wire, whatever the order in which transfers are awaited.
//!
//! Wireshark takes data to belong to the last command before it, but a handed-off read is awaited after its
//! status and after the next command. So every submit and every completion first collects the earlier transfers
//! that have ended.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};

use usbstack_backend::{Completion, DeviceInfo, Handle, Request, Result, Transfer};

use crate::usbmon::{Header, Writer};

/// Bus, address, endpoint and stream. Its transfers end in order.
type Pipe = (u8, u8, u8, u32);

pub struct Recorder(Mutex<State>);

struct State {
    writer: Writer,
    /// By id.
    pending: BTreeMap<u64, Pending>,
    /// The pending ids of each pipe that has any.
    pipes: BTreeMap<Pipe, BTreeSet<u64>>,
    /// Recorded, but not yet awaited.
    ended: BTreeMap<u64, Completion>,
}

struct Pending {
    transfer: Box<dyn Transfer>,
    header: Header,
    pipe: Pipe,
    /// Its owner's, which collecting it must not displace.
    waker: Waker,
}

struct CapturedTransfer {
    recorder: Arc<Recorder>,
    id: u64,
}

impl Recorder {
    pub fn new(writer: Writer) -> Self {
        let (pending, pipes, ended) = Default::default();
        Self(Mutex::new(State { writer, pending, pipes, ended }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn up_to_date(&self) -> MutexGuard<'_, State> {
        let mut state = self.state();
        state.collect_before(u64::MAX);
        state
    }

    pub fn submit(
        self: &Arc<Self>,
        device: &DeviceInfo,
        handle: &dyn Handle,
        request: Request,
    ) -> Result<Box<dyn Transfer>> {
        let header = self.up_to_date().writer.submitted(device, &request);
        let (id, pipe) = (header.id(), (device.bus, device.address, request.endpoint, request.stream));
        let transfer = handle.submit(request).inspect_err(|&error| self.state().writer.refused(header, error))?;
        let mut state = self.state();
        state.pipes.entry(pipe).or_default().insert(id);
        state.pending.insert(id, Pending { transfer, header, pipe, waker: Waker::noop().clone() });
        Ok(Box::new(CapturedTransfer { recorder: self.clone(), id }))
    }

    /// Records a control transfer that the system made, and how it ended.
    pub fn note(&self, device: &DeviceInfo, request: &Request, reply: Result<Vec<u8>>) {
        let completion = reply.map_or_else(Completion::failed, |data| Completion {
            status: Ok(()),
            moved: data.len() as u32,
            data,
            packets: Vec::new(),
        });
        let writer = &mut self.up_to_date().writer;
        let header = writer.submitted(device, request);
        writer.completed(header, &completion);
    }

    pub fn finish(&self) -> io::Result<()> {
        self.up_to_date().writer.finish()
    }
}

impl State {
    /// Records the transfers before `end` that have ended, oldest first. It asks only the head of each pipe.
    fn collect_before(&mut self, end: u64) {
        let mut heads: BTreeSet<u64> = self.pipes.values().filter_map(BTreeSet::first).copied().collect();
        while let Some(id) = heads.pop_first().filter(|&id| id < end) {
            if let Poll::Ready(completion) = self.poll(id)
                && let Some(pending) = self.remove(id)
            {
                self.writer.completed(pending.header, &completion);
                self.ended.insert(id, completion);
                heads.extend(self.pipes.get(&pending.pipe).and_then(BTreeSet::first));
                pending.waker.wake();
            }
        }
    }

    fn poll(&mut self, id: u64) -> Poll<Completion> {
        let Some(Pending { transfer, waker, .. }) = self.pending.get_mut(&id) else { return Poll::Pending };
        transfer.poll(&mut Context::from_waker(waker))
    }

    fn remove(&mut self, id: u64) -> Option<Pending> {
        let pending = self.pending.remove(&id)?;
        let ids = self.pipes.get_mut(&pending.pipe)?;
        ids.remove(&id);
        if ids.is_empty() {
            self.pipes.remove(&pending.pipe);
        }
        Some(pending)
    }

    fn record(&mut self, header: Header, completion: &Completion) {
        self.collect_before(header.id());
        self.writer.completed(header, completion);
    }
}

impl Transfer for CapturedTransfer {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Completion> {
        let mut state = self.recorder.state();
        let Some(pending) = state.pending.get_mut(&self.id) else {
            return state.ended.remove(&self.id).map_or(Poll::Pending, Poll::Ready);
        };
        pending.waker.clone_from(context.waker());
        let header = pending.header;
        state.poll(self.id).map(|completion| {
            state.remove(self.id);
            state.record(header, &completion);
            completion
        })
    }

    fn cancel(&self) {
        if let Some(pending) = self.recorder.state().pending.get(&self.id) {
            pending.transfer.cancel();
        }
    }

    fn is_pending(&self) -> bool {
        self.recorder.state().pending.get(&self.id).is_some_and(|pending| pending.transfer.is_pending())
    }
}

impl Drop for CapturedTransfer {
    fn drop(&mut self) {
        let mut state = self.recorder.state();
        state.ended.remove(&self.id);
        let Some(Pending { transfer, header, .. }) = state.remove(self.id) else { return };
        drop(state);
        transfer.cancel();
        let completion = transfer.wait();
        self.recorder.state().record(header, &completion);
    }
}
