//! A client's commands, read and checked, and the replies that belong to them.

use std::sync::atomic::{AtomicUsize, Ordering};

use usbstack_backend::{Completion, Error, Packet, Request, Settings, SetupPacket, TransferKind};
use zerocopy::transmute;

use crate::error::Fault;
use crate::link::Incoming;
use crate::wire::status;
use crate::wire::urb::*;
use crate::{MAX_BYTES_IN_FLIGHT, MAX_TRANSFER, MAX_TRANSFERS_IN_FLIGHT};

/// Even an empty transfer counts for this much, which bounds their number.
const TRANSFER_COST: usize = 16 << 10;
const BUDGET: usize = MAX_BYTES_IN_FLIGHT + MAX_TRANSFERS_IN_FLIGHT * TRANSFER_COST;

pub enum Command {
    /// A request that is well framed but makes no sense gets an error, and the connection goes on.
    Submit(ReplyContext, Result<Request, Error>),
    Unlink {
        sequence: u32,
        target: u32,
    },
}

/// What is kept of a submit, to answer it.
pub struct ReplyContext {
    pub sequence: u32,
    /// The address of a one-way endpoint, or the number of a control endpoint.
    pub pipe: u8,
    pub flags: u32,
    /// Its share of the connection's budget.
    cost: usize,
    length: u32,
    packets: Vec<PacketRecord>,
}

pub fn read(incoming: &mut Incoming, device_id: u32, settings: &Settings) -> Result<Command, Fault> {
    let header: Header = incoming.read()?;
    match header.basic.command.get() {
        CMD_SUBMIT | CMD_UNLINK if header.basic.device_id != device_id => {
            Err(Fault::Unexpected("device id", header.basic.device_id.get()))
        }
        CMD_SUBMIT => read_submit(incoming, &transmute!(header), settings),
        CMD_UNLINK => {
            let CmdUnlink { basic, target, .. } = transmute!(header);
            Ok(Command::Unlink { sequence: basic.sequence.get(), target: target.get() })
        }
        other => Err(Fault::Unexpected("command", other)),
    }
}

fn read_submit(incoming: &mut Incoming, header: &CmdSubmit, settings: &Settings) -> Result<Command, Fault> {
    let (number, is_in) = match (header.basic.endpoint.get(), header.basic.direction.get()) {
        (number @ 16.., _) => return Err(Fault::Unexpected("endpoint", number)),
        (number, direction @ (DIR_OUT | DIR_IN)) => (number as u8, direction == DIR_IN),
        (_, direction) => return Err(Fault::Unexpected("direction", direction)),
    };
    let address = number | u8::from(is_in) << 7;
    let kind = match number {
        0 => Some(TransferKind::Control),
        _ => settings.endpoint(address).ok().map(|(_, endpoint)| endpoint.kind()),
    };
    let length = Fault::bound(header.length.get(), "bytes", MAX_TRANSFER)?;
    let count = if kind == Some(TransferKind::Isochronous) { header.packets.get() } else { 0 };
    let count = Fault::bound(count, "packets", MAX_PACKETS)?;
    let data = incoming.read_many(if is_in { 0 } else { length })?;
    let reply_to = ReplyContext {
        sequence: header.basic.sequence.get(),
        pipe: if kind == Some(TransferKind::Control) { number } else { address },
        flags: header.flags.get(),
        cost: 0,
        length: header.length.get(),
        packets: incoming.read_many(count)?,
    };
    let request = match kind.map(|kind| Request { data, ..Request::read(kind, reply_to.pipe, reply_to.length) }) {
        None => Err(Error::NotFound),
        Some(request) => match request.kind {
            TransferKind::Control => with_setup(request, header.setup, is_in),
            TransferKind::Isochronous => Ok(with_packets(request, &reply_to.packets)?),
            TransferKind::Bulk | TransferKind::Interrupt => Ok(request),
        },
    };
    Ok(Command::Submit(reply_to, request))
}

/// The header and the setup packet must agree, or the reply would be framed wrongly.
fn with_setup(request: Request, setup: SetupPacket, is_in: bool) -> Result<Request, Error> {
    let request = Request { setup: setup.setup(), ..request };
    let agrees = request.length == setup.length().into() && (request.length == 0 || request.is_in() == is_in);
    if agrees { Ok(request) } else { Err(Error::InvalidParam) }
}

/// Linux sends an OUT buffer whole, with any gaps between its packets. A back end takes none.
fn with_packets(mut request: Request, records: &[PacketRecord]) -> Result<Request, Fault> {
    let (mut end, mut joined) = (0, 0);
    for record in records {
        let (start, length) = (record.offset.get(), record.length.get());
        end = start.checked_add(length).filter(|&next| start >= end && next <= request.length).ok_or(Fault::Packets)?;
        if !request.is_in() && start != joined {
            request.data.copy_within(start as usize..end as usize, joined as usize);
        }
        request.packets.push(length);
        joined += length;
    }
    request.data.truncate(joined as usize);
    Ok(Request { length: joined, ..request })
}

impl ReplyContext {
    /// Adds its cost to what the connection holds, if there is room. Only one thread adds.
    pub fn reserve(&mut self, held: &AtomicUsize) -> Result<(), Error> {
        let cost = self.length as usize + TRANSFER_COST;
        if held.load(Ordering::Relaxed) + cost > BUDGET {
            return Err(Error::NoMem);
        }
        held.fetch_add(cost, Ordering::Relaxed);
        self.cost = cost;
        Ok(())
    }

    pub fn release(&self, held: &AtomicUsize) {
        held.fetch_sub(self.cost, Ordering::Relaxed);
    }

    pub fn reply(mut self, completion: Completion) -> Message {
        let mut outcomes = completion.packets.iter().copied();
        let unreached = Packet { status: completion.status, moved: 0 };
        for record in &mut self.packets {
            let packet = outcomes.next().unwrap_or(unreached);
            (record.status, record.moved) = (status::encode(packet.status).into(), packet.moved.into());
        }
        let is_short = completion.moved < self.length && self.packets.is_empty();
        let status = match completion.status {
            Ok(()) if is_short && self.flags & URB_SHORT_NOT_OK != 0 => status::EREMOTEIO,
            other => status::encode(other),
        };
        let header = RetSubmit {
            basic: Basic::new(RET_SUBMIT, self.sequence),
            status: status.into(),
            moved: completion.moved.into(),
            packets: (self.packets.len() as u32).into(),
            failed_packets: (self.packets.iter().filter(|record| record.status != 0).count() as u32).into(),
            ..Default::default()
        };
        Message { header: transmute!(header), data: completion.data, packets: self.packets }
    }
}

pub fn unlink_reply(sequence: u32, status: i32) -> Message {
    let header = RetUnlink { basic: Basic::new(RET_UNLINK, sequence), status: status.into(), ..Default::default() };
    Message::bare(transmute!(header))
}
