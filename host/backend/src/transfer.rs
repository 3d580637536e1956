use std::task::{Context, Poll};
use std::time::Duration;

use zerocopy::little_endian::U16;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{Error, Result};

/// The four transfer types (USB 2.0, 5.4).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransferKind {
    /// A request and its reply, as for descriptors.
    Control,
    /// A stream at a fixed rate with no retries, as for audio.
    Isochronous,
    /// Reliable data at whatever rate the bus has to spare, as for storage.
    Bulk,
    /// Small, reliable messages that are polled at a fixed interval, as for a gamepad.
    Interrupt,
}

/// A setup packet without `wLength`, which is the request's length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Setup {
    /// `bmRequestType`: the direction, type and recipient.
    pub request_type: u8,
    /// `bRequest`.
    pub request: u8,
    /// `wValue`.
    pub value: u16,
    /// `wIndex`.
    pub index: u16,
}

/// The eight bytes that start a control transfer (USB 2.0, 9.3).
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct SetupPacket {
    request_type: u8,
    request: u8,
    value: U16,
    index: U16,
    length: U16,
}

impl SetupPacket {
    /// `length` is `wLength`.
    pub fn new(Setup { request_type, request, value, index }: Setup, length: u16) -> Self {
        Self { request_type, request, value: value.into(), index: index.into(), length: length.into() }
    }

    /// All but `wLength`.
    pub fn setup(&self) -> Setup {
        Setup {
            request_type: self.request_type,
            request: self.request,
            value: self.value.get(),
            index: self.index.get(),
        }
    }

    /// `wLength`: the bytes of the data stage.
    pub fn length(&self) -> u16 {
        self.length.get()
    }
}

/// A transfer to submit.
#[derive(Clone, Debug)]
pub struct Request {
    /// The endpoint's transfer type.
    pub kind: TransferKind,
    /// The address, with its direction bit. 0 for the default control pipe, in either direction.
    pub endpoint: u8,
    /// For control transfers.
    pub setup: Setup,
    /// Bytes to receive, or the length of `data`.
    pub length: u32,
    /// Empty for IN.
    pub data: Vec<u8>,
    /// Counted from the submit.
    pub timeout: Option<Duration>,
    /// A bulk stream, or 0.
    pub stream: u32,
    /// The length of each isochronous packet. They add up to `length`.
    pub packets: Vec<u32>,
}

impl Request {
    /// Receives up to `length` bytes, with no timeout.
    pub fn read(kind: TransferKind, endpoint: u8, length: u32) -> Self {
        let (setup, data, packets) = Default::default();
        Self { kind, endpoint, setup, length, data, timeout: None, stream: 0, packets }
    }

    /// Sends `data`, with no timeout.
    pub fn write(kind: TransferKind, endpoint: u8, data: Vec<u8>) -> Self {
        let length = data.len() as u32;
        Self { data, ..Self::read(kind, endpoint, length) }
    }

    /// Receives up to `length` bytes on the default control pipe.
    pub fn control_in(setup: Setup, length: u16) -> Self {
        Self { setup, ..Self::read(TransferKind::Control, 0, length.into()) }
    }

    /// Sends `data` on the default control pipe.
    pub fn control_out(setup: Setup, data: Vec<u8>) -> Self {
        Self { setup, ..Self::write(TransferKind::Control, 0, data) }
    }

    /// Sets the timeout, which counts from the submit.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Whether data flows from the device to the host.
    pub fn is_in(&self) -> bool {
        let direction = if self.kind == TransferKind::Control { self.setup.request_type } else { self.endpoint };
        direction & 0x80 != 0
    }

    /// Whether its length agrees with its data, its packets and its type.
    pub fn is_well_formed(&self) -> bool {
        let packet_bytes: u64 = self.packets.iter().copied().map(u64::from).sum();
        let fits_its_type = match self.kind {
            TransferKind::Control => self.packets.is_empty() && self.length <= u16::MAX.into(),
            TransferKind::Isochronous => !self.packets.is_empty() && packet_bytes == self.length.into(),
            TransferKind::Bulk | TransferKind::Interrupt => self.packets.is_empty(),
        };
        fits_its_type && self.data.len() == if self.is_in() { 0 } else { self.length as usize }
    }
}

/// How a transfer ended. One that failed can still have moved bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    /// Whether it ended well, or why not.
    pub status: Result<()>,
    /// Bytes moved, in either direction.
    pub moved: u32,
    /// What IN received. Isochronous packets are joined without gaps.
    pub data: Vec<u8>,
    /// How each isochronous packet ended. A failed packet moved nothing.
    pub packets: Vec<Packet>,
}

/// How one packet of an isochronous transfer ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet {
    /// Whether it ended well, or why not.
    pub status: Result<()>,
    /// Bytes moved.
    pub moved: u32,
}

impl Completion {
    /// A transfer that failed before it moved anything.
    pub fn failed(error: Error) -> Self {
        Self { status: Err(error), moved: 0, data: Vec::new(), packets: Vec::new() }
    }

    /// Data or an error, as WASI USB must give. Bytes that came before a timeout or a cancel are not lost.
    pub fn into_result(self) -> Result<Vec<u8>> {
        match self.status {
            Err(Error::Timeout | Error::Interrupted) if !self.data.is_empty() => Ok(self.data),
            status => status.map(|()| self.data),
        }
    }
}

/// A submitted transfer. It runs, and times out, whether or not it is polled.
///
/// Dropping it cancels it, and returns only when it can take no more data from the device.
pub trait Transfer: Send {
    /// Works under any executor. It is not called again once it is ready.
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Completion>;
    /// Asks for an early end with `Interrupted`. It does nothing to a transfer that has finished.
    ///
    /// A transfer that the system or a peer cancels unasked ends with `Timeout`, since drivers take `Interrupted` for Ctrl-C.
    fn cancel(&self);
    /// Whether it has yet to end, so that a cancel would cut it short. `false` if the back end cannot tell.
    fn is_pending(&self) -> bool {
        false
    }
}

impl dyn Transfer {
    /// Blocks this thread until the transfer ends.
    pub fn wait(mut self: Box<Self>) -> Completion {
        futures_lite::future::block_on(std::future::poll_fn(|context| self.poll(context)))
    }
}
