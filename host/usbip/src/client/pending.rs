//! What a client has asked and not yet been told. It does no I/O.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::task::{Poll, Waker};
use std::time::Instant;

use usbstack_backend::{Completion, Error, Request, Result, SetupPacket, TransferKind};
use zerocopy::transmute;

use crate::error::Fault;
use crate::wire::urb::*;
use crate::{MAX_BYTES_IN_FLIGHT, MAX_TRANSFER, MAX_TRANSFERS_IN_FLIGHT};

/// A socket always has room for so few unanswered messages of so few bytes.
const MAX_INLINE_MESSAGES: usize = 4;
const MAX_INLINE_BYTES: u32 = 1024;

/// What a reply must fit. The reply itself says neither its direction nor its type.
#[derive(Clone, Copy)]
pub struct Shape {
    pub is_in: bool,
    pub length: u32,
    /// 0 unless isochronous.
    pub packets: u32,
}

struct Urb {
    shape: Shape,
    endpoint: u8,
    deadline: Option<Instant>,
    /// Why an unlink was sent.
    ending: Option<Error>,
    waker: Option<Waker>,
}

#[derive(Default)]
pub struct PendingUrbs {
    device_id: u32,
    sequence: u32,
    urbs: BTreeMap<u32, Urb>,
    bytes: usize,
    deadlines: BTreeSet<(Instant, u32)>,
    /// The target of each unanswered unlink.
    unlinks: HashMap<u32, u32>,
    finished: HashMap<u32, Completion>,
    pub unsent: Vec<Message>,
}

impl PendingUrbs {
    pub fn new(device_id: u32) -> Self {
        Self { device_id, ..Self::default() }
    }

    /// Skips 0, and after wrapping round, whatever is still in use.
    fn next_sequence(&mut self) -> u32 {
        loop {
            self.sequence = self.sequence.checked_add(1).unwrap_or(1);
            let next = &self.sequence;
            if !(self.urbs.contains_key(next) || self.unlinks.contains_key(next) || self.finished.contains_key(next)) {
                return *next;
            }
        }
    }

    fn begin(&mut self, command: u32) -> Basic {
        Basic { device_id: self.device_id.into(), ..Basic::new(command, self.next_sequence()) }
    }

    pub fn submit(&mut self, request: Request, interval: u32) -> Result<u32> {
        let Request { endpoint, length, .. } = request;
        if length > MAX_TRANSFER
            || self.bytes + length as usize > MAX_BYTES_IN_FLIGHT
            || self.urbs.len() >= MAX_TRANSFERS_IN_FLIGHT
        {
            return Err(Error::NoMem);
        }
        let (message, shape) = encode(self.begin(CMD_SUBMIT), &request, interval);
        let sequence = message.header.basic.sequence.get();
        let deadline = request.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        self.deadlines.extend(deadline.map(|deadline| (deadline, sequence)));
        self.urbs.insert(sequence, Urb { shape, endpoint, deadline, ending: None, waker: None });
        self.bytes += length as usize;
        self.unsent.push(Message { data: request.data, ..message });
        Ok(sequence)
    }

    /// Asks for a transfer's end, unless it has ended or been asked already.
    pub fn cancel(&mut self, sequence: u32, why: Error) {
        if let Some(Urb { ending: ending @ None, .. }) = self.urbs.get_mut(&sequence) {
            *ending = Some(why);
            self.unlink(sequence);
        }
    }

    /// Last first, so that no transfer moves up and takes data when the one before it goes.
    pub fn cancel_where(&mut self, chosen: impl Fn(u8) -> bool) {
        let urbs = self.urbs.iter().rev().filter(|(_, urb)| chosen(urb.endpoint));
        for sequence in urbs.map(|(sequence, _)| *sequence).collect::<Vec<_>>() {
            self.cancel(sequence, Error::Interrupted);
        }
    }

    /// The protocol has no ping, but an unlink of something that is not in flight is answered at once.
    pub fn ping(&mut self) {
        let nothing = self.next_sequence();
        self.unlink(nothing);
    }

    fn unlink(&mut self, target: u32) {
        let basic = self.begin(CMD_UNLINK);
        self.unlinks.insert(basic.sequence.get(), target);
        self.unsent.push(Message::bare(transmute!(CmdUnlink { basic, target: target.into(), ..Default::default() })));
    }

    /// The protocol has no timeouts either. Unlinks what is overdue.
    pub fn expire(&mut self, now: Instant) {
        while let Some(&(deadline, sequence)) = self.deadlines.first()
            && deadline <= now
        {
            self.deadlines.pop_first();
            self.cancel(sequence, Error::Timeout);
        }
    }

    pub fn first_deadline(&self) -> Option<Instant> {
        self.deadlines.first().map(|(deadline, _)| *deadline)
    }

    /// Whether what is unsent can be sent without waiting for the network.
    pub fn fits_send_buffer(&self) -> bool {
        let is_small = |shape: Shape| shape.packets == 0 && (shape.is_in || shape.length <= MAX_INLINE_BYTES);
        self.urbs.len() + self.unlinks.len() <= MAX_INLINE_MESSAGES
            && self.urbs.values().all(|each| is_small(each.shape))
    }

    pub fn awaits_unlink(&self) -> bool {
        !self.unlinks.is_empty()
    }

    pub fn contains(&self, sequence: u32) -> bool {
        self.urbs.contains_key(&sequence)
    }

    pub fn is_empty(&self) -> bool {
        self.urbs.is_empty() && self.unlinks.is_empty()
    }

    pub fn shape(&self, sequence: u32) -> std::result::Result<Shape, Fault> {
        self.urbs.get(&sequence).map(|urb| urb.shape).ok_or(Fault::UnknownSequence(sequence))
    }

    /// Gives the waker, to be called once the lock is released.
    pub fn finish(&mut self, sequence: u32, mut completion: Completion) -> Option<Waker> {
        let urb = self.urbs.remove(&sequence)?;
        self.bytes -= urb.shape.length as usize;
        if let Some(deadline) = urb.deadline {
            self.deadlines.remove(&(deadline, sequence));
        }
        if completion.status == Err(Error::Interrupted) {
            completion.status = Err(urb.ending.unwrap_or(Error::Timeout));
        }
        self.finished.insert(sequence, completion);
        urb.waker
    }

    /// Whatever its status, an unlink's reply is the last word on its target.
    pub fn unlinked(&mut self, sequence: u32, status: Result<()>) -> std::result::Result<Option<Waker>, Fault> {
        let target = self.unlinks.remove(&sequence).ok_or(Fault::UnknownSequence(sequence))?;
        // If the target ends while Linux is unlinking it, only its status comes back. What it read is lost.
        let completion = match (status, self.shape(target)) {
            (Ok(()), Ok(Shape { is_in: false, length, packets: 0 })) => {
                Completion { status, moved: length, data: Vec::new(), packets: Vec::new() }
            }
            // Calling this a timeout would hide that bytes were lost.
            (Ok(()), Ok(Shape { is_in: true, .. })) if self.urbs[&target].ending == Some(Error::Timeout) => {
                Completion::failed(Error::Io)
            }
            _ => Completion::failed(status.err().unwrap_or(Error::Interrupted)),
        };
        Ok(self.finish(target, completion))
    }

    pub fn abandon(&mut self) -> Vec<Waker> {
        self.unsent.clear();
        self.unlinks.clear();
        let sequences: Vec<_> = self.urbs.keys().copied().collect();
        sequences.into_iter().filter_map(|each| self.finish(each, Completion::failed(Error::NoDevice))).collect()
    }

    pub fn poll(&mut self, sequence: u32, waker: &Waker) -> Poll<Completion> {
        if let Some(urb) = self.urbs.get_mut(&sequence) {
            urb.waker = Some(waker.clone());
        }
        self.finished.remove(&sequence).map_or(Poll::Pending, Poll::Ready)
    }
}

/// A request's message, but for its data.
fn encode(basic: Basic, request: &Request, interval: u32) -> (Message, Shape) {
    let is_control = request.kind == TransferKind::Control;
    // To Linux, a control transfer with no data stage is an OUT.
    let is_in = request.is_in() && !(is_control && request.length == 0);
    let (direction, mut flags) = if is_in { (DIR_IN, URB_DIR_IN) } else { (DIR_OUT, 0) };
    let mut packets = Vec::new();
    if request.kind == TransferKind::Isochronous {
        flags |= URB_ISO_ASAP;
        packets.extend(request.packets.iter().scan(0, |end, &length| {
            let offset = std::mem::replace(end, *end + length);
            Some(PacketRecord { offset: offset.into(), length: length.into(), ..Default::default() })
        }));
    }
    let shape = Shape { is_in, length: request.length, packets: packets.len() as u32 };
    let header = CmdSubmit {
        basic: Basic { direction: direction.into(), endpoint: u32::from(request.endpoint & 0x0f).into(), ..basic },
        flags: flags.into(),
        length: shape.length.into(),
        packets: shape.packets.into(),
        interval: interval.into(),
        setup: if is_control { SetupPacket::new(request.setup, shape.length as u16) } else { SetupPacket::default() },
        ..Default::default()
    };
    (Message { packets, ..Message::bare(transmute!(header)) }, shape)
}
