//! USB/IP as Linux speaks it: [`Remote`] uses another machine's devices, and [`Server`] shares a back end's.
//!
//! The protocol has no authentication and no encryption. Each side treats the other as untrusted.

#![deny(missing_docs)]

mod address;
mod client;
mod error;
mod link;
mod server;
mod wire;

use std::sync::Arc;
use std::time::Duration;

pub use address::{PORT, resolve};
pub use client::Remote;
pub use error::ConnectError;
pub use server::Server;

/// The most that one transfer may move. It is also Linux's default for all of usbfs.
const MAX_TRANSFER: u32 = 16 << 20;
/// The most that one connection may have in flight.
const MAX_BYTES_IN_FLIGHT: usize = 64 << 20;
const MAX_TRANSFERS_IN_FLIGHT: usize = 4096;

/// How either side treats its peer.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// How long a peer may take to answer, or to move the next 64 KiB of a message. Not zero.
    pub patience: Duration,
    /// Gets one printable line for each thing that a user should hear of, such as why a connection ended.
    /// A back end's errors carry no text, so this is the only place where the cause shows.
    pub report: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Default for Options {
    fn default() -> Self {
        Self { patience: Duration::from_secs(10), report: Arc::new(|_| ()) }
    }
}

impl Options {
    fn log(&self, line: impl std::fmt::Display) {
        (self.report)(&usbstack_text::printable(&line.to_string()));
    }
}
