//! A copy to a second stick. That stick's stack runs in a sandbox of its own, with the `copy-target` application on
//! top, and the host only carries bytes between the two.

mod client;
mod server;
mod wire;

pub(crate) use client::Peer;
pub use server::{Arguments, serve};
