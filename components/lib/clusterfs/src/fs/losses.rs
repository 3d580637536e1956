//! Writes that were accepted and could not be made after all. The next flush reports them.

use std::collections::BTreeMap;

use usbstack_storage::{EntryId, Error, Result};

use super::node::Node;

const MAX_NAMED: usize = 8;

/// The name of each such file, and the cause. The medium's limit on bad blocks bounds them.
#[derive(Default)]
pub struct Losses(BTreeMap<EntryId, (String, Error)>);

impl Losses {
    pub fn add(&mut self, file: &Node, cause: Error) {
        self.0.entry(file.id()).or_insert((String::from_utf16_lossy(&file.record.name), cause));
    }

    pub fn cause(&self, file: EntryId) -> Option<&Error> {
        self.0.get(&file).map(|(_, cause)| cause)
    }

    /// For a file that is gone. It gives the cause, if the file had a loss.
    pub fn forget(&mut self, file: EntryId) -> Option<Error> {
        self.0.remove(&file).map(|(_, cause)| cause)
    }

    pub fn take(&mut self) -> Result<()> {
        let losses = std::mem::take(&mut self.0);
        let Some((_, cause)) = losses.values().next() else { return Ok(()) };
        let names = Vec::from_iter(losses.values().take(MAX_NAMED).map(|(name, _)| format!("\"{name}\"")));
        let more = if losses.len() > MAX_NAMED { " and more files" } else { "" };
        Err(cause.clone().context(format_args!("all is saved but part of {}{more}", names.join(", "))))
    }
}
