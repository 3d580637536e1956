//! The bus, with a model whose answers each test writes out.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use usbstack_backend::TransferKind::{Bulk, Isochronous};
use usbstack_backend::{Backend, Error, Handle, Request, Setup, Speed};
use usbstack_emulator::{Descriptors, Emulator, Model, Port, Reply, Token};

const IN: u8 = 0x81;
const OUT: u8 = 0x02;
const ISO: u8 = 0x83;
const SOON: Duration = Duration::from_millis(20);

#[derive(Default)]
struct Script {
    replies: VecDeque<Reply>,
    offered: Vec<Vec<u8>>,
    rate: Option<u64>,
}

impl Model for Script {
    fn descriptors(&self) -> Descriptors {
        let device = Descriptors::new(Speed::Super, 0x1209, 1).names("Maker", "Thing", "1");
        device.interface(0, 0, [0xff, 0, 0]).kernel_driver().bulk_streams(IN, 2).bulk(OUT).endpoint(
            ISO,
            Isochronous,
            8,
            1,
        )
    }

    fn read(&mut self, token: &mut Token) -> Reply {
        self.replies.pop_front_if(|reply| !matches!(reply, Reply::NakUntil(time) if *time > token.now)).map_or_else(
            || self.replies.front().cloned().unwrap_or(Reply::Nak),
            |reply| if matches!(reply, Reply::NakUntil(_)) { Reply::Data(vec![]) } else { reply },
        )
    }

    fn write(&mut self, token: &mut Token, data: &[u8]) -> Reply {
        self.offered.push(data.to_vec());
        self.read(token)
    }

    fn bytes_per_second(&self) -> Option<u64> {
        self.rate
    }
}

fn open(replies: impl IntoIterator<Item = Reply>) -> (Emulator, Port<Script>, Box<dyn Handle>) {
    let bus = Emulator::new();
    let port = bus.plug(Script { replies: replies.into_iter().collect(), ..Script::default() });
    let handle = bus.devices().unwrap()[0].open().unwrap();
    assert_eq!(handle.claim_interface(0), Err(Error::Busy));
    handle.detach_kernel_driver(0).unwrap();
    handle.claim_interface(0).unwrap();
    (bus, port, handle)
}

fn run(handle: &dyn Handle, request: Request) -> Result<Vec<u8>, Error> {
    handle.submit(request)?.wait().into_result()
}

fn read(length: u32) -> Request {
    Request::read(Bulk, IN, length)
}

#[test]
fn strings_are_served_and_cut_to_the_request() {
    let (_, _, handle) = open([]);
    let string = |index: u16| Setup { request_type: 0x80, request: 6, value: 0x300 + index, index: 0x409 };
    assert_eq!(run(&*handle, Request::control_in(string(2), 6)), Ok(vec![12, 3, b'T', 0, b'h', 0]));
    assert_eq!(run(&*handle, Request::control_in(string(9), 6)), Err(Error::Pipe));
}

// H1
#[test]
fn packets_that_came_before_a_timeout_are_kept() {
    let (_, _, handle) = open([Reply::Packets(vec![7; 1024])]);
    assert_eq!(run(&*handle, read(4096).timeout(SOON)), Ok(vec![7; 1024]));
    assert_eq!(run(&*handle, read(4096).timeout(SOON)), Err(Error::Timeout));
}

#[test]
fn a_stall_fails_every_transfer_until_it_is_cleared() {
    let (_, _, handle) = open([Reply::Stall, Reply::Data(vec![1, 2])]);
    assert_eq!([run(&*handle, read(1)), run(&*handle, read(1))], [Err(Error::Pipe), Err(Error::Pipe)]);
    handle.clear_halt(IN).unwrap();
    assert_eq!(run(&*handle, read(1)), Err(Error::Overflow));
}

#[test]
fn what_was_not_taken_is_offered_again() {
    let (_, port, handle) = open([Reply::Took(1), Reply::Ack]);
    assert_eq!(handle.submit(Request::write(Bulk, OUT, vec![1, 2, 3])).unwrap().wait().moved, 3);
    assert_eq!(port.with(|script| script.offered.clone()), [vec![1, 2, 3], vec![2, 3]]);
}

#[test]
fn a_cancelled_transfer_takes_no_data_from_the_next() {
    let (_, port, handle) = open([]);
    let [first, second] = [(); 2].map(|()| handle.submit(read(8)).unwrap());
    first.cancel();
    port.with(|script| script.replies.push_back(Reply::Data(vec![5])));
    assert_eq!((first.wait().status, second.wait().data), (Err(Error::Interrupted), vec![5]));
}

#[test]
fn a_model_is_asked_again_at_the_time_that_it_named() {
    let due = Instant::now() + SOON;
    let (_, _, handle) = open([Reply::NakUntil(due)]);
    assert_eq!(run(&*handle, read(8)), Ok(vec![]));
    assert!(Instant::now() >= due);
}

#[test]
fn a_failed_isochronous_packet_leaves_no_gap() {
    let (_, _, handle) = open([Reply::Data(vec![1]), Reply::Data(vec![9; 9]), Reply::Data(vec![2, 3])]);
    let done = handle.submit(Request { packets: vec![8; 3], ..Request::read(Isochronous, ISO, 24) }).unwrap().wait();
    assert_eq!(done.data, [1, 2, 3]);
    assert_eq!(done.packets.iter().map(|packet| packet.moved).collect::<Vec<_>>(), [1, 0, 2]);
}

#[test]
fn streams_must_be_allocated_and_then_named() {
    let (_, _, handle) = open([Reply::Data(vec![4])]);
    assert_eq!(run(&*handle, Request { stream: 4, ..read(8) }), Err(Error::InvalidParam));
    assert_eq!(handle.alloc_streams(5, &[IN]), Err(Error::InvalidParam));
    handle.alloc_streams(4, &[IN]).unwrap();
    assert_eq!(run(&*handle, read(8)), Err(Error::InvalidParam));
    assert_eq!(run(&*handle, Request { stream: 4, ..read(8) }), Ok(vec![4]));
}

#[test]
fn a_replug_ends_transfers_and_gives_a_new_address() {
    let (bus, port, handle) = open([]);
    let address = bus.devices().unwrap()[0].info().address;
    let transfer = handle.submit(read(8)).unwrap();
    let other = std::thread::spawn(move || port.replug());
    assert_eq!(transfer.wait().status, Err(Error::NoDevice));
    other.join().unwrap();
    assert_eq!(handle.clear_halt(IN), Err(Error::NoDevice));
    assert_ne!(bus.devices().unwrap()[0].info().address, address);
}

#[test]
fn closing_gives_the_device_back_to_the_kernel() {
    let (bus, _, handle) = open([]);
    let device = bus.devices().unwrap().remove(0);
    assert_eq!(device.open().err(), Some(Error::Busy));
    drop(handle);
    assert_eq!(device.open().unwrap().kernel_driver_active(0), Ok(true));
}

#[test]
fn paced_transfers_share_the_link() {
    let (_, port, handle) = open([Reply::Data(vec![0; 1000]), Reply::Data(vec![0; 1000])]);
    port.with(|script| script.rate = Some(50_000));
    let start = Instant::now();
    let [_first, second] = [(); 2].map(|()| handle.submit(read(1000)).unwrap());
    assert_eq!(second.wait().moved, 1000);
    assert!(start.elapsed() >= 2 * SOON);
}
