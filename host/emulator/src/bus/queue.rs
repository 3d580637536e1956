//! Offers waiting transfers to the model, and applies its answers.

use std::ops::Bound;
use std::time::{Duration, Instant};

use usbstack_backend::{Error, Packet, Result, TransferKind};

use super::state::State;
use super::transfer::Pending;
use crate::{Reply, System, Token};

enum Step {
    Waits,
    Moved,
    Ended(Result<()>),
}

impl State {
    /// Runs until no transfer can move. One that could have ended in time does, however late this is called.
    pub fn pump(&mut self) {
        loop {
            let now = Instant::now();
            while self.offer_each(now) {}
            if !self.transfers.expire(now) {
                return;
            }
        }
    }

    /// Gives each pipe one turn, and says whether any moved.
    fn offer_each(&mut self, now: Instant) -> bool {
        let (mut after, mut moved) = (Bound::Unbounded, false);
        while let Some((pipe, mut pending)) = self.transfers.pop_after(after) {
            after = Bound::Excluded(pipe);
            let step = self.offer(&mut pending, now);
            if self.system == System::Windows && pending.request.is_in() && self.halted.contains(&pipe.0) {
                _ = self.clear_halt(pipe.0);
            }
            moved |= !matches!(step, Step::Waits);
            match step {
                Step::Ended(status) => self.transfers.finish(pending, status, now),
                Step::Waits | Step::Moved => self.transfers.put_back(pipe, pending),
            }
        }
        moved
    }

    fn offer(&mut self, pending: &mut Pending, now: Instant) -> Step {
        let Pending { request, progress, submitted, packet_offset, .. } = pending;
        if self.halted.contains(&request.endpoint) {
            return Step::Ended(Err(Error::Pipe));
        }
        let isochronous = request.kind == TransferKind::Isochronous;
        let length =
            if isochronous { request.packets[progress.packets.len()] } else { request.length - progress.moved };
        let (endpoint, stream, length) = (request.endpoint, request.stream, length as usize);
        let mut token = Token { endpoint, stream, length, submitted: *submitted, now, start: *submitted };
        let reply = match request.kind {
            TransferKind::Control => self
                .standard_request(request.setup)
                .unwrap_or_else(|| self.model.control(&mut token, request.setup, &request.data)),
            _ if request.is_in() => {
                self.surplus.remove(&endpoint).map_or_else(|| self.model.read(&mut token), Reply::Data)
            }
            _ if isochronous => self.model.write(&mut token, &request.data[*packet_offset..][..length]),
            _ => self.model.write(&mut token, &request.data[progress.moved as usize..]),
        };
        let before = progress.moved;
        let step = self.apply(reply, pending, length);
        if !matches!(step, Step::Waits) {
            self.occupy_bus(token.start, pending.progress.moved - before);
        }
        match step {
            Step::Ended(status) if isochronous && status != Err(Error::NoDevice) => end_packet(pending, status, before),
            step => step,
        }
    }

    fn apply(&mut self, reply: Reply, pending: &mut Pending, length: usize) -> Step {
        let Pending { request, progress, .. } = pending;
        let streaming = matches!(request.kind, TransferKind::Bulk | TransferKind::Interrupt);
        let more = streaming && matches!(reply, Reply::Packets(_) | Reply::Took(_));
        let (count, status) = match reply {
            Reply::Data(mut bytes) | Reply::Packets(mut bytes) if request.is_in() => {
                if self.system == System::Windows && streaming && bytes.len() > length {
                    self.surplus.insert(request.endpoint, bytes.split_off(length));
                }
                let overflows = bytes.len() > length && request.kind != TransferKind::Control;
                bytes.truncate(length);
                let count = bytes.len();
                if progress.data.is_empty() {
                    progress.data = bytes;
                } else {
                    progress.data.append(&mut bytes);
                }
                (count, if overflows { Err(Error::Overflow) } else { Ok(()) })
            }
            Reply::Ack | Reply::Took(_) if request.is_in() => (0, Ok(())),
            Reply::Took(count) if more => (count.min(length), Ok(())),
            Reply::Ack | Reply::Took(_) | Reply::Data(_) | Reply::Packets(_) => (length, Ok(())),
            Reply::Nak => return Step::Waits,
            Reply::NakUntil(time) => {
                self.transfers.set_alarm(time);
                return Step::Waits;
            }
            Reply::Stall => {
                self.halted.extend(streaming.then_some(request.endpoint));
                return Step::Ended(Err(Error::Pipe));
            }
            Reply::BusError => return Step::Ended(Err(Error::Io)),
            Reply::Unplug => {
                self.unplug();
                return Step::Ended(Err(Error::NoDevice));
            }
        };
        progress.moved += count as u32;
        match count {
            _ if !more || count == length => Step::Ended(status),
            0 => Step::Waits,
            _ => Step::Moved,
        }
    }

    /// Advances the virtual clock. It starts from the submit, so the time that the model took is not added.
    fn occupy_bus(&mut self, start: Instant, bytes: u32) {
        let seconds = self.model.bytes_per_second().map_or(0.0, |rate| f64::from(bytes) / rate.max(1) as f64);
        let start = self.transfers.bus_free.map_or(start, |free| free.max(start));
        self.transfers.bus_free = Some(start + Duration::from_secs_f64(seconds));
    }
}

fn end_packet(pending: &mut Pending, status: Result<()>, before: u32) -> Step {
    let Pending { request, progress, packet_offset, .. } = pending;
    if status.is_err() {
        progress.moved = before;
        progress.data.truncate(before as usize);
    }
    *packet_offset += request.packets[progress.packets.len()] as usize;
    progress.packets.push(Packet { status, moved: progress.moved - before });
    if progress.packets.len() == request.packets.len() { Step::Ended(Ok(())) } else { Step::Moved }
}
