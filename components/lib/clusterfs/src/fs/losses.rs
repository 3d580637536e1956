//! Writes that were accepted and could not be made after all. The next flush reports them.

use usbstack_storage::{Error, Result};

use super::node::Node;

const MAX_NAMED: usize = 8;

#[derive(Default)]
pub struct Losses {
    first_cause: Option<Error>,
    names: Vec<String>,
    more: bool,
}

impl Losses {
    pub fn add(&mut self, file: &Node, cause: Error) {
        self.first_cause.get_or_insert(cause);
        let name = format!("\"{}\"", String::from_utf16_lossy(&file.record.name));
        match self.names.contains(&name) {
            false if self.names.len() < MAX_NAMED => self.names.push(name),
            known => self.more |= !known,
        }
    }

    pub fn take(&mut self) -> Result<()> {
        let Self { first_cause: Some(cause), names, more } = std::mem::take(self) else { return Ok(()) };
        let more = if more { " and more files" } else { "" };
        Err(cause.context(format_args!("all is saved but part of {}{more}", names.join(", "))))
    }
}
