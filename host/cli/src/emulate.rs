//! Emulated devices in place of real ones.

use std::sync::Arc;

use anyhow::Result;
use usbstack_backend::Backend;

#[derive(clap::Args)]
pub struct EmulateArgs {}

impl EmulateArgs {
    /// `None` unless a flag asks for an emulated device. An image is opened for writing only if `writable`.
    pub fn backend(&self, _writable: bool) -> Result<Option<Arc<dyn Backend>>> {
        Ok(None)
    }
}
