//! The protocol byte by byte, from Linux's documentation. It shares no code with the product.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::mpsc;
use std::thread;

use usbstack_emulator::Model;

use crate::usbip::rig::{GIVE_UP, listen};
use crate::usbip::scripted::Scripted;

/// Bus 1, address 2: the first device on an emulated bus.
pub const DEVICE_ID: u32 = 0x0001_0002;
pub const LIST: [u32; 2] = [0x0111_8005, 0];
pub const SELECT_ISOCHRONOUS: [u32; 2] = [0x010b_0100, 0x0100_0000];

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

fn padded(mut bytes: Vec<u8>, length: usize) -> Vec<u8> {
    bytes.resize(length, 0);
    bytes
}

/// A command or a reply, from its first words.
pub fn header(words: &[u32]) -> Vec<u8> {
    padded(bytes(words), 48)
}

pub fn import(bus_id: &str) -> Vec<u8> {
    padded([&bytes(&[0x0111_8003, 0]), bus_id.as_bytes()].concat(), 40)
}

/// A CMD_SUBMIT, to change with struct update syntax.
#[derive(Clone, Copy, Default)]
pub struct Submit {
    pub sequence: u32,
    /// With its direction bit, even for endpoint 0.
    pub endpoint: u8,
    pub length: u32,
    pub flags: u32,
    pub packets: u32,
    pub setup: [u32; 2],
}

impl Submit {
    pub fn new(sequence: u32, endpoint: u8, length: u32) -> Self {
        Self { sequence, endpoint, length, ..Self::default() }
    }

    pub fn control(sequence: u32, setup: [u32; 2]) -> Self {
        Self { sequence, setup, ..Self::default() }
    }

    pub fn with(self, body: &[u8]) -> Vec<u8> {
        let Self { sequence, endpoint, length, flags, packets, setup: [first, second] } = self;
        let (direction, number) = (u32::from(endpoint >> 7), u32::from(endpoint & 0x7f));
        let words = [1, sequence, DEVICE_ID, direction, number, flags, length, 0, packets, 0, first, second];
        [&header(&words), body].concat()
    }
}

pub fn unlink(sequence: u32, target: u32) -> Vec<u8> {
    header(&[2, sequence, DEVICE_ID, 0, 0, target])
}

pub fn ret_submit(sequence: u32, status: i32, moved: u32, packets: u32, body: &[u8]) -> Vec<u8> {
    [&header(&[3, sequence, 0, 0, 0, status as u32, moved, 0, packets]), body].concat()
}

pub fn ret_unlink(sequence: u32, status: i32) -> Vec<u8> {
    header(&[4, sequence, 0, 0, 0, status as u32])
}

/// The scripted device's entry in a device list or an import reply.
pub fn record(interfaces: u8) -> Vec<u8> {
    let names = [padded(b"/usbstack/1-1".into(), 256), padded(b"1-1".into(), 32)].concat();
    [names, bytes(&[1, 2, 3, 0x1209_0001]), vec![1, 0, 0, 0, 0, 1, 1, interfaces]].concat()
}

pub fn list_reply() -> Vec<u8> {
    [bytes(&[0x0111_0005, 0, 1]), record(2), vec![0xff, 1, 2, 0, 1, 2, 0, 0]].concat()
}

pub fn import_reply() -> Vec<u8> {
    [bytes(&[0x0111_0003, 0]), record(2)].concat()
}

/// The scripted device's answers to a client's first three requests.
pub fn descriptor_replies() -> [Vec<u8>; 3] {
    let configuration = Scripted::default().descriptors().configurations.remove(0);
    let device = [18, 1, 0, 2, 0, 0, 0, 64, 0x09, 0x12, 1, 0, 0, 1, 1, 2, 3, 1];
    [(1, &device[..]), (2, &configuration[..9]), (3, &configuration)]
        .map(|(sequence, body)| ret_submit(sequence, 0, body.len() as u32, 0, body))
}

/// Either end of a connection.
pub struct Wire(pub TcpStream);

impl Wire {
    fn new(stream: TcpStream) -> Self {
        stream.set_read_timeout(Some(GIVE_UP)).and(stream.set_nodelay(true)).unwrap();
        Self(stream)
    }

    pub fn connect(server: SocketAddr) -> Self {
        Self::new(TcpStream::connect(server).unwrap())
    }

    /// A client that has imported the scripted device.
    pub fn importing(server: SocketAddr) -> Self {
        let wire = Self::connect(server);
        wire.send(&import("1-1")).expect(&import_reply());
        wire
    }

    pub fn send(&self, bytes: &[u8]) -> &Self {
        (&self.0).write_all(bytes).unwrap();
        self
    }

    pub fn take(&self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        (&self.0).read_exact(&mut bytes).unwrap();
        bytes
    }

    #[track_caller]
    pub fn expect(&self, bytes: &[u8]) -> &Self {
        assert_eq!(self.take(bytes.len()), bytes);
        self
    }

    /// The twelve words of the next header.
    pub fn header(&self) -> [u32; 12] {
        [(); 12].map(|()| u32::from_be_bytes(self.take(4).try_into().unwrap()))
    }

    /// Reads until the peer hangs up, and gives what came.
    pub fn rest(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        if let Err(error) = (&self.0).read_to_end(&mut bytes) {
            assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset, "the peer did not hang up");
        }
        bytes
    }
}

/// A server that a test plays by hand.
pub struct Mock {
    pub address: SocketAddr,
    connections: mpsc::Receiver<Wire>,
}

impl Mock {
    /// The test gets every connection.
    pub fn bare() -> Self {
        Self::start(Some)
    }

    /// It lists the scripted device and gives its descriptors. The test gets each later import, once it is granted.
    pub fn exporting() -> Self {
        let mut is_described = false;
        Self::start(move |wire| {
            if wire.take(8) == bytes(&LIST) {
                wire.send(&list_reply());
                return None;
            }
            wire.expect(&import("1-1")[8..]).send(&import_reply());
            if std::mem::replace(&mut is_described, true) {
                return Some(wire);
            }
            for reply in descriptor_replies() {
                wire.header();
                wire.send(&reply);
            }
            wire.rest();
            None
        })
    }

    fn start(mut greet: impl FnMut(Wire) -> Option<Wire> + Send + 'static) -> Self {
        let (listener, (sender, connections)) = (listen(), mpsc::channel());
        let address = listener.local_addr().unwrap();
        let accept = move || {
            listener
                .incoming()
                .flatten()
                .filter_map(|each| greet(Wire::new(each)))
                .try_for_each(|wire| sender.send(wire))
        };
        thread::spawn(accept);
        Self { address, connections }
    }

    pub fn accept(&self) -> Wire {
        self.connections.recv_timeout(GIVE_UP).unwrap()
    }
}
