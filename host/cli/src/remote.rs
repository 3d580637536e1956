//! Devices on another machine.

use std::sync::Arc;

use anyhow::Result;
use usbstack_backend::Backend;

#[derive(clap::Args)]
pub struct RemoteArgs {}

impl RemoteArgs {
    /// `None` without `--remote`.
    pub fn backend(&self) -> Result<Option<Arc<dyn Backend>>> {
        Ok(None)
    }
}
