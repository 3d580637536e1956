//! Our client with our server: listing, sharing, losing and regaining devices, and latency.

use std::collections::VecDeque;
use std::net::{Ipv6Addr, TcpListener};
use std::sync::Arc;
use std::time::{Duration, Instant};

use usbstack_backend::TransferKind::{Bulk, Isochronous};
use usbstack_backend::{Backend, Device, DeviceInfo, Error, Request, Setup};
use usbstack_emulator::{Event, Reply};
use usbstack_native_tests::usbip::scripted::*;
use usbstack_native_tests::usbip::{DelayProxy, Rig, eventually};
use usbstack_usbip::{Options, Remote, Server};

fn infos(backend: &dyn Backend) -> Vec<DeviceInfo> {
    backend.devices().unwrap().iter().map(|device| device.info().clone()).collect()
}

fn first(backend: &dyn Backend) -> Arc<dyn Device> {
    eventually(|| backend.devices().unwrap().into_iter().next())
}

fn read() -> Request {
    Request::read(Bulk, BULK_IN, 512)
}

#[test]
fn listing_gives_whole_descriptors_and_disturbs_nothing() {
    let rig = Rig::new(None);
    rig.device.with(|device| device.events.clear());
    let remote = rig.client(rig.server.address());
    assert_eq!(infos(&remote), infos(&rig.bus));
    assert_eq!(first(&remote).active_configuration(), first(&rig.bus).active_configuration());
    assert_eq!(first(&remote).configuration(1), Err(Error::NotFound));
    assert_eq!(rig.device.with(|device| device.events.clone()), []);
    assert_eq!([rig.server_log.lines(), rig.client_log.lines()], [[""; 0]; 2]);
}

#[test]
fn it_works_over_ipv6() {
    let rig = Rig::new(None);
    let listener = TcpListener::bind((Ipv6Addr::LOCALHOST, 0)).unwrap();
    let server = Server::start(listener, Arc::new(rig.bus.clone()), Options::default()).unwrap();
    assert_eq!(infos(&Remote::connect(&format!("[::1]:{}", server.address().port())).unwrap()), infos(&rig.bus));
}

#[test]
fn arrivals_and_departures_show_in_the_list() {
    let rig = Rig::new(None);
    let remote = rig.client(rig.server.address());
    rig.bus.plug(Scripted::default());
    eventually(|| (infos(&remote).len() == 2).then_some(()));
    rig.device.unplug();
    eventually(|| (infos(&remote) == infos(&rig.bus)).then_some(()));
}

#[test]
fn two_clients_that_list_at_once_both_see_the_device() {
    let rig = Rig::new(None);
    let address = rig.server.address().to_string();
    let count = || Remote::connect(&address).unwrap().devices().unwrap().len();
    for _ in 0..10 {
        let counts = std::thread::scope(|scope| [scope.spawn(count), scope.spawn(count)].map(|it| it.join().unwrap()));
        assert_eq!(counts, [1, 1]);
    }
}

#[test]
fn a_second_client_is_told_why_it_must_wait() {
    let rig = Rig::new(None);
    let handle = rig.open(rig.server.address());
    let second = rig.client(rig.server.address());
    assert_eq!(infos(&second), []);
    rig.client_log.expect("in use by another client");
    drop(handle);
    assert!(first(&second).open().is_ok());
    assert_eq!(rig.client_log.lines().len(), 1);
}

#[test]
fn a_lost_connection_is_an_unplug_and_the_device_returns_at_a_new_address() {
    let rig = Rig::new(None);
    let proxy = DelayProxy::start(rig.server.address(), Duration::ZERO);
    let remote = rig.client(proxy.address());
    let (old, handle) = (first(&remote), first(&remote).open().unwrap());
    let transfer = handle.claim_interface(0).and_then(|()| handle.submit(read())).unwrap();
    eventually(|| rig.device.with(|device| (device.waits > 0).then(|| device.events.clear())));
    proxy.cut();
    assert_eq!(transfer.wait().status, Err(Error::NoDevice));
    assert_eq!(old.open().err(), Some(Error::NoDevice));

    let new = first(&remote);
    assert_ne!(new.info().address, old.info().address);
    assert_eq!(rig.device.with(|device| device.events.clone()), [Event::Reset]);
    rig.device.with(|device| device.replies.push_back(Reply::Data(b"back".into())));
    let handle = new.open().unwrap();
    assert_eq!(handle.claim_interface(0).and_then(|()| handle.submit(read())).unwrap().wait().data, b"back");
}

#[test]
fn a_server_that_restarts_is_found_again() {
    let rig = Rig::new(None);
    let address = rig.server.address();
    let remote = rig.client(address);
    let before = first(&remote).info().address;
    drop(rig.server);
    eventually(|| infos(&remote).is_empty().then_some(()));
    let _server = Server::start(TcpListener::bind(address).unwrap(), Arc::new(rig.bus), Options::default()).unwrap();
    assert_ne!(first(&remote).info().address, before);
    assert!(matches!(&rig.client_log.lines()[..], [line] if line.contains("cannot connect: connection refused")));
}

#[test]
fn a_transfer_may_wait_longer_than_the_patience() {
    let patience = Duration::from_secs(1);
    let rig = Rig::new(Some(patience));
    let remote = Remote::connect_with(&rig.server.address().to_string(), rig.client_log.options(Some(patience)));
    let handle = first(&remote.unwrap()).open().unwrap();
    let transfer = handle.claim_interface(0).and_then(|()| handle.submit(read().timeout(2 * patience))).unwrap();
    assert_eq!(transfer.wait().status, Err(Error::Timeout));
}

#[test]
fn streams_and_oversized_transfers_are_refused_at_once() {
    let rig = Rig::new(None);
    let handle = rig.open(rig.server.address());
    assert_eq!(handle.alloc_streams(2, &[BULK_IN]), Err(Error::NotSupported));
    assert_eq!(handle.submit(Request { stream: 1, ..read() }).err(), Some(Error::NotSupported));
    assert_eq!(handle.submit(Request { length: (16 << 20) + 1, ..read() }).err(), Some(Error::NoMem));
}

// H4
#[test]
fn transfers_past_the_limits_in_flight_get_no_mem_and_leak_nothing() {
    let rig = Rig::new(None);
    let handle = rig.open(rig.server.address());
    for (length, limit) in [(16 << 20, 4), (16 << 10, 4096), (16 << 20, 4)] {
        let transfers: Vec<_> = (0..limit).map(|_| handle.submit(Request { length, ..read() }).unwrap()).collect();
        assert_eq!(handle.submit(read()).err(), Some(Error::NoMem));
        transfers.iter().for_each(|transfer| transfer.cancel());
        assert!(transfers.into_iter().all(|transfer| transfer.wait().status == Err(Error::Interrupted)));
    }
}

/// Reads at least `frames` packets across a 10 ms round trip, and counts the frames that went by unread.
fn frames_lost(queued: usize, frames: usize) -> usize {
    let rig = Rig::new(None);
    let proxy = DelayProxy::start(rig.server.address(), Duration::from_millis(10));
    let handle = rig.open(proxy.address());
    let request = Request { packets: vec![4; 8], ..Request::read(Isochronous, ISOCHRONOUS_IN, 32) };
    let mut transfers: VecDeque<_> = (0..queued).map(|_| handle.submit(request.clone()).unwrap()).collect();
    let mut numbers = Vec::new();
    while numbers.len() < frames {
        let data = transfers.pop_front().unwrap().wait().into_result().unwrap();
        transfers.push_back(handle.submit(request.clone()).unwrap());
        numbers.extend(data.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes) as usize));
    }
    drop(handle);
    assert!(numbers.is_sorted_by(|earlier, later| earlier < later));
    numbers[numbers.len() - 1] - numbers[0] + 1 - numbers.len()
}

#[test]
fn an_isochronous_stream_with_enough_queued_loses_no_packet() {
    assert_eq!(frames_lost(128, 2048), 0);
}

#[test]
fn an_isochronous_stream_with_one_transfer_loses_each_round_trip() {
    assert!(frames_lost(1, 40) >= 4 * 9);
}

/// The benchmark's figures rest on this.
#[test]
fn the_delay_proxy_never_answers_before_its_round_trip() {
    let (rig, round_trip) = (Rig::new(None), Duration::from_millis(2));
    let proxy = DelayProxy::start(rig.server.address(), round_trip);
    let handle = first(&Remote::connect(&proxy.address().to_string()).unwrap()).open().unwrap();
    let get_status = Setup { request_type: 0x80, ..Setup::default() };
    for _ in 0..50 {
        let start = Instant::now();
        assert_eq!(handle.submit(Request::control_in(get_status, 2)).unwrap().wait().status, Ok(()));
        assert!(start.elapsed() >= round_trip);
    }
}
