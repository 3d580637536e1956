use std::io;

use usbstack_text::printable;

use crate::wire::operation::VERSION;

/// Why an address led to no server. It prints as one line that names the cause.
#[derive(Debug, thiserror::Error)]
#[error("{address}: {cause}")]
pub struct ConnectError {
    address: String,
    cause: Cause,
}

impl ConnectError {
    pub(crate) fn new(address: &str, cause: Cause) -> Self {
        Self { address: printable(address).into(), cause }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("not an address; write HOST, HOST:PORT or [IPV6]:PORT")]
    Malformed,
    #[error("{0}; check the host's name")]
    Unresolved(io::Error),
    #[error(transparent)]
    Peer(Fault),
}

/// Why a connection ended, or never began.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("cannot connect: {}; check that `usbstack serve` or usbipd listens there", .0.kind())]
    Unreachable(io::Error),
    #[error("the peer closed the connection")]
    Closed,
    #[error("the peer closed the connection in the middle of a message")]
    Truncated,
    #[error("the peer went silent")]
    Silent,
    #[error("the peer stopped reading")]
    NotReading,
    #[error("the connection failed: {0}")]
    Io(#[from] io::Error),
    #[error("the peer does not speak USB/IP version {VERSION:#06x} (it sent {0:#06x}); check the port, or update it")]
    Version(u16),
    #[error("the peer sent an unexpected {0}, {1:#x}")]
    Unexpected(&'static str, u32),
    #[error("the peer sent an oversized message: {count} {unit}, where the limit is {limit}")]
    Oversized { count: u32, unit: &'static str, limit: u32 },
    #[error("the peer answered unknown sequence number {0}")]
    UnknownSequence(u32),
    #[error("the peer reused sequence number {0}, which is still in flight")]
    ReusedSequence(u32),
    #[error("the peer sent isochronous packets that do not fit their transfer")]
    Packets,
    #[error("it is in use by another client")]
    Busy,
    #[error("it was unplugged")]
    Unplugged,
    #[error("the server refused with status {0}; see its log")]
    Refused(u32),
    #[error("{0}")]
    Device(#[from] usbstack_backend::Error),
}

impl Fault {
    /// Passes a count from the peer only if it is within `limit`.
    pub fn bound(count: u32, unit: &'static str, limit: u32) -> Result<usize, Self> {
        if count > limit { Err(Self::Oversized { count, unit, limit }) } else { Ok(count as usize) }
    }
}
