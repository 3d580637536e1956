use std::any::Any;
use std::time::Instant;

use usbstack_backend::Setup;

use crate::Descriptors;

/// A device, as its endpoints behave.
///
/// The bus asks about the oldest transfer of each endpoint and stream. It calls from whichever thread submits,
/// with the device locked, so a model must not block: it answers [`Reply::Nak`] instead.
pub trait Model: Any + Send {
    /// Asked each time that the device is plugged in.
    fn descriptors(&self) -> Descriptors;

    /// A control request that is not one of the bus's standard ones. `data` is empty for IN, and a reply that is
    /// longer than the request is cut.
    fn control(&mut self, _token: &mut Token, _setup: Setup, _data: &[u8]) -> Reply {
        Reply::Stall
    }

    /// The host wants up to `token.length` bytes. An isochronous transfer asks once for each packet.
    fn read(&mut self, _token: &mut Token) -> Reply {
        Reply::Stall
    }

    /// The host offers `data`. An isochronous transfer offers each packet alone.
    fn write(&mut self, _token: &mut Token, _data: &[u8]) -> Reply {
        Reply::Stall
    }

    /// Tells of a change that the bus is about to make. `false` stalls the request for it; a reset cannot be refused.
    fn accept(&mut self, _event: Event) -> bool {
        true
    }

    /// How fast the link moves data. `None` is unpaced: a transfer ends as soon as the model has answered.
    fn bytes_per_second(&self) -> Option<u64> {
        None
    }
}

/// The transfer that a model is asked about.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Token {
    /// The address, with its direction bit.
    pub endpoint: u8,
    /// A bulk stream, or 0.
    pub stream: u32,
    /// Bytes still to move in this transfer, or in this isochronous packet.
    pub length: usize,
    /// When the host began to wait. The model may be asked later than it wished, so a timed model goes by this:
    /// only what fell due while no transfer was waiting is lost.
    pub submitted: Instant,
    /// When the model is being asked.
    pub now: Instant,
    /// A model may raise this, to answer now for something that the device could only start then.
    /// It may lower it by the time that it has itself kept the host from submitting.
    pub start: Instant,
}

/// A model's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reply {
    /// IN: these bytes end the transfer. More than was asked for is an overflow.
    Data(Vec<u8>),
    /// IN: whole packets. Unless they fill the transfer, the model is asked again for the rest.
    Packets(Vec<u8>),
    /// OUT: all of it was taken.
    Ack,
    /// OUT: this many bytes were taken, and the rest is offered again.
    Took(usize),
    /// Not now. The model is asked again after anything else happens to the device, [`Port::with`](crate::Port::with)
    /// included.
    Nak,
    /// As `Nak`, and the model is also asked again at this time.
    NakUntil(Instant),
    /// Halts a bulk or interrupt endpoint until the host clears it. Fails one control request or isochronous packet.
    Stall,
    /// The bus spoils a packet, as a CRC error does. The transfer fails, and the endpoint stays usable.
    BusError,
    /// The device leaves the bus.
    Unplug,
}

/// A change of the state that the bus keeps for a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The device was plugged in, or its port was reset.
    Reset,
    /// SET_CONFIGURATION, with 0 for none.
    Configuration(u8),
    /// SET_INTERFACE.
    Alternate {
        /// Its `bInterfaceNumber`.
        interface: u8,
        /// The `bAlternateSetting` that is to be selected.
        alternate: u8,
    },
    /// CLEAR_FEATURE(ENDPOINT_HALT).
    ClearHalt(u8),
}
