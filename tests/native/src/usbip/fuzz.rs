//! Plays arbitrary bytes to a real client or server. Each harness returns only when the other side has let go.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use usbstack_backend::{Backend, Handle, Request, Setup, TransferKind};
use usbstack_usbip::Remote;

use crate::usbip::raw::{self, Submit, Wire};
use crate::usbip::rig::{Log, Rig, listen};
use crate::usbip::scripted::*;

/// Sends it all while reading whatever comes back, then waits for the peer to hang up.
fn play(wire: &Wire, input: &[u8]) {
    thread::scope(|scope| {
        scope.spawn(|| wire.rest());
        // The peer may hang up at any point.
        (&wire.0).write_all(input).ok();
        wire.0.shutdown(Shutdown::Write).ok();
    });
}

/// `input` is all that a client sends on one connection. The next client must find the device free.
pub fn server(input: &[u8]) {
    let rig = Rig::new(None);
    play(&Wire::connect(rig.server.address()), input);
    let next = Wire::connect(rig.server.address());
    next.send(&raw::import("1-1")).expect(&raw::import_reply()[..8]);
}

/// A valid input for [`server`] that uses every command and transfer type.
pub fn server_seed() -> Vec<u8> {
    let packets = raw::bytes(&[0, 4, 0, 0, 8, 4, 0, 0]);
    [
        raw::import("1-1"),
        Submit { endpoint: 0x80, length: 18, ..Submit::control(1, [0x8006_0001, 0x0000_1200]) }.with(&[]),
        Submit::control(2, [0x0009_0100, 0]).with(&[]),
        Submit::control(3, raw::SELECT_ISOCHRONOUS).with(&[]),
        Submit { flags: 0x40, ..Submit::new(4, BULK_OUT, 31) }.with(&[7; 31]),
        Submit::new(5, BULK_IN, 512).with(&[]),
        Submit::new(6, INTERRUPT_IN, 8).with(&[]),
        Submit::new(7, ENDLESS_IN, 512).with(&[]),
        Submit { packets: 2, ..Submit::new(8, ISOCHRONOUS_IN, 12) }.with(&packets),
        Submit { packets: 2, ..Submit::new(9, ISOCHRONOUS_OUT, 12) }.with(&[&[9; 12], &packets[..]].concat()),
        raw::unlink(10, 5),
        raw::unlink(11, 4),
        Submit::control(12, [0x0201_0000, 0x8100_0000]).with(&[]),
        Submit::control(13, [0x2303_0400, 0]).with(&[]),
    ]
    .concat()
}

/// `input` is what a server sends, cut at fixed places: a device list, an import with its descriptors, and
/// a second import with the replies to a transfer of each type.
pub fn client(input: &[u8]) {
    completed_transfers(input, Duration::from_millis(10));
}

/// A valid input for [`client`].
pub fn client_seed() -> Vec<u8> {
    client_script().into_iter().flatten().flat_map(|(_, reply)| reply).collect()
}

/// How many bytes to take from the client, and what to send it then.
type Turn<Bytes> = (usize, Bytes);

/// The turns of a device list and of two imports.
fn client_script() -> [Vec<Turn<Vec<u8>>>; 3] {
    let packets = raw::bytes(&[0, 4, 4, 0, 4, 4, 2, 0]);
    let transfers = [
        raw::ret_submit(2, 0, 4, 0, b"data"),
        raw::ret_submit(3, 0, 3, 0, &[]),
        raw::ret_submit(4, 0, 6, 2, &[b"packet", &packets[..]].concat()),
        raw::ret_submit(5, 0, 2, 0, b"ok"),
        raw::ret_unlink(7, -104),
    ];
    let (import, requests) = ((32, raw::import_reply()), 6 * 48 + 3 + packets.len());
    [
        vec![(0, raw::list_reply())],
        [&[import.clone()][..], &raw::descriptor_replies().map(|reply| (48, reply))].concat(),
        vec![import, (48, raw::ret_submit(1, 0, 0, 0, &[])), (requests, transfers.concat())],
    ]
}

/// Runs [`client`], and counts the transfers that succeeded. `lull` is how long the server waits for a
/// request, which a client that was misled may never send.
pub fn completed_transfers(mut input: &[u8], lull: Duration) -> usize {
    let (listener, is_done) = (listen(), AtomicBool::new(false));
    let address = listener.local_addr().unwrap();
    let [list, imports @ ..] = client_script().map(|turns| {
        let cut = |(wanted, reply): Turn<Vec<u8>>| (wanted, input.split_off(..reply.len().min(input.len())).unwrap());
        turns.into_iter().map(cut).collect::<Vec<_>>()
    });
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut imports = imports.iter();
            for stream in listener.incoming().flatten().take_while(|_| !is_done.load(Ordering::SeqCst)) {
                let wire = Wire(stream);
                let turns = if wire.take(8) == raw::bytes(&raw::LIST) { Some(&list) } else { imports.next() };
                answer(wire, turns.map_or(&[], |turns| turns), lull);
            }
        });
        let run = || {
            let remote = Remote::connect_with(&address.to_string(), Log::default().options(None)).ok()?;
            Some(exercise(&*remote.devices().unwrap().pop()?.open().ok()?))
        };
        let completed = thread::scope(|scope| scope.spawn(run).join());
        is_done.store(true, Ordering::SeqCst);
        TcpStream::connect(address).unwrap();
        completed.unwrap().unwrap_or(0)
    })
}

fn answer(Wire(mut stream): Wire, turns: &[Turn<&[u8]>], lull: Duration) {
    stream.set_read_timeout(Some(lull)).and(stream.set_nodelay(true)).unwrap();
    for &(wanted, reply) in turns {
        stream.read_exact(&mut vec![0; wanted]).ok();
        stream.write_all(reply).ok();
    }
    // The client hangs up first if all went well.
    io::copy(&mut stream, &mut io::sink()).ok();
}

fn exercise(handle: &dyn Handle) -> usize {
    // A damaged descriptor makes some of these fail, and the rest go on.
    handle.claim_interface(0).and(handle.claim_interface(1)).and(handle.set_alternate(1, 1)).ok();
    let requests = [
        Request::read(TransferKind::Bulk, BULK_IN, 512),
        Request::write(TransferKind::Bulk, BULK_OUT, vec![1, 2, 3]),
        Request { packets: vec![4, 4], ..Request::read(TransferKind::Isochronous, ISOCHRONOUS_IN, 8) },
        Request::control_in(Setup { request_type: 0xc0, ..Setup::default() }, 2),
        Request::read(TransferKind::Interrupt, INTERRUPT_IN, 8),
    ];
    let submit = |request: Request| Some((request.clone(), handle.submit(request).ok()?));
    let transfers: Vec<_> = requests.into_iter().filter_map(submit).collect();
    transfers.last().inspect(|(_, transfer)| transfer.cancel());
    let succeeded = transfers.into_iter().map(|(request, transfer)| {
        let completion = transfer.wait();
        assert!(completion.moved <= request.length);
        assert_eq!(completion.data.len(), if request.is_in() { completion.moved as usize } else { 0 });
        usize::from(completion.status.is_ok())
    });
    succeeded.sum()
}
