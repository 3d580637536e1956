//! The body of a RET_SUBMIT, checked against the request that it answers.

use usbstack_backend::{Completion, Packet};

use super::pending::Shape;
use crate::error::Fault;
use crate::link::Incoming;
use crate::wire::status;
use crate::wire::urb::{PacketRecord, RetSubmit};

pub fn read(incoming: &mut Incoming, header: &RetSubmit, shape: Shape) -> Result<Completion, Fault> {
    let moved = Fault::bound(header.moved.get(), "bytes", shape.length)?;
    let mut completion = Completion {
        status: status::decode(header.status.get()),
        moved: header.moved.get(),
        data: incoming.read_many(if shape.is_in { moved } else { 0 })?,
        packets: Vec::new(),
    };
    if shape.packets != 0 {
        if header.packets != shape.packets {
            return Err(Fault::Packets);
        }
        add_packets(&mut completion, &incoming.read_many(shape.packets as usize)?, shape)?;
    }
    Ok(completion)
}

/// The data comes without gaps. What a failed packet brought is cut out of it.
fn add_packets(completion: &mut Completion, records: &[PacketRecord], shape: Shape) -> Result<(), Fault> {
    let total: u64 = records.iter().map(|record| u64::from(record.moved.get())).sum();
    if total > shape.length.into() || (shape.is_in && total != completion.moved.into()) {
        return Err(Fault::Packets);
    }
    let (mut start, mut kept) = (0, 0);
    for record in records {
        let (status, length) = (status::decode(record.status.get()), record.moved.get() as usize);
        let moved = status.map_or(0, |()| length);
        if shape.is_in && start != kept {
            completion.data.copy_within(start..start + moved, kept);
        }
        completion.packets.push(Packet { status, moved: moved as u32 });
        (start, kept) = (start + length, kept + moved);
    }
    completion.data.truncate(kept);
    completion.moved = kept as u32;
    Ok(())
}
