//! One connection: a device list, or an import and the commands that follow it.

use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, mpsc};
use std::thread;

use usbstack_backend::{Device, Error, Settings};
use zerocopy::IntoBytes;
use zerocopy::big_endian::U32;

use super::Shared;
use super::command::{self, Command};
use super::export::Export;
use super::replies::{Event, Replies};
use crate::error::Fault;
use crate::link::{self, Incoming, Outgoing};
use crate::wire::operation::*;

const HUB_CLASS: u8 = 9;
/// Commands that may wait for the replying thread. Past this, a client that does not read is not read from.
const BACKLOG: usize = 256;

pub fn serve(server: &Shared, stream: TcpStream, client: SocketAddr) -> Result<(), Fault> {
    let (mut incoming, mut outgoing) = link::split(stream, server.options.patience)?;
    match Operation::read(&mut incoming)?.code.get() {
        OP_REQ_DEVLIST => list(server, &mut outgoing),
        OP_REQ_IMPORT => import(server, incoming, outgoing, client),
        other => Err(Fault::Unexpected("request", other.into())),
    }
}

fn devices(server: &Shared) -> Result<Vec<Arc<dyn Device>>, Error> {
    let mut devices = server.backend.devices()?;
    devices.retain(|device| device.info().descriptor.class != HUB_CLASS);
    Ok(devices)
}

/// Devices in use are listed too, so that a second client can say why it can't have one.
fn list(server: &Shared, outgoing: &mut Outgoing) -> Result<(), Fault> {
    let describe =
        |device: &Arc<dyn Device>| DeviceRecord::new(device.info(), &Settings::new(device.active_configuration().ok()));
    let records: Vec<_> = devices(server)?.iter().map(describe).collect();
    let (operation, count) = (Operation::new(OP_REP_DEVLIST, ST_OK), U32::new(records.len() as u32));
    let records = records.iter().flat_map(|(device, interfaces)| [device.as_bytes(), interfaces.as_bytes()]);
    outgoing.send([operation.as_bytes(), count.as_bytes()].into_iter().chain(records))
}

fn import(server: &Shared, mut incoming: Incoming, mut outgoing: Outgoing, client: SocketAddr) -> Result<(), Fault> {
    let bus_id = incoming.read::<BusId>()?.get();
    let device = devices(server)?.into_iter().find(|device| device.info().bus_id() == bus_id);
    let mut export = match device.ok_or(Error::NoDevice).and_then(|device| Export::open(server, device, client)) {
        Ok(export) => export,
        Err(error) => {
            let status = match error {
                Error::Busy => ST_DEV_BUSY,
                Error::NoDevice => ST_NODEV,
                _ => ST_DEV_ERR,
            };
            // A client that waits for its turn asks again and again.
            if error != Error::Busy {
                server.options.log(format_args!("{client}: cannot open {bus_id}: {error}"));
            }
            return outgoing.send([Operation::new(OP_REP_IMPORT, status).as_bytes()]);
        }
    };
    let (record, _) = DeviceRecord::new(export.info(), export.settings());
    outgoing.send([Operation::new(OP_REP_IMPORT, ST_OK).as_bytes(), record.as_bytes()])?;
    // A client may be idle for ever, but every real one begins by asking for something.
    incoming.expect()?;
    relay(server, &mut export, record.device_id(), &mut incoming, &mut outgoing)
}

/// This thread reads and submits, while another waits for the transfers and replies.
fn relay(
    server: &Shared,
    export: &mut Export<'_>,
    device_id: u32,
    incoming: &mut Incoming,
    outgoing: &mut Outgoing,
) -> Result<(), Fault> {
    let (info, held) = (export.info().clone(), &AtomicUsize::new(0));
    let is_plugged = move || devices(server).map_or(true, |all| all.iter().any(|device| *device.info() == info));
    let (events, inbox) = mpsc::sync_channel(BACKLOG);
    thread::scope(|scope| {
        let replier = thread::Builder::new().spawn_scoped(scope, move || {
            let mut replies = Replies::new(held);
            // This only wakes the reader. The client sees the end once the device is free, and may come back at once.
            replies.run(inbox, outgoing, is_plugged).inspect_err(|_| _ = outgoing.stream().shutdown(Shutdown::Read))
        })?;
        let mut read_all = || loop {
            while !incoming.arrives()? {
                if replier.is_finished() {
                    return Ok(());
                }
            }
            let event = match command::read(incoming, device_id, export.settings())? {
                Command::Unlink { sequence, target } => Event::Unlink { sequence, target },
                Command::Submit(mut reply_to, request) => {
                    let outcome =
                        reply_to.reserve(held).and(request).and_then(|each| export.start(each, reply_to.flags));
                    Event::Submit(reply_to, outcome)
                }
            };
            if events.send(event).is_err() {
                return Ok(());
            }
            replier.thread().unpark();
        };
        let read = read_all();
        drop(events);
        replier.thread().unpark();
        // If the replier failed, the reader saw only the end of its input.
        match replier.join().unwrap() {
            Ok(()) | Err(Fault::Closed) => read,
            Err(fault) => Err(fault),
        }
    })
}
