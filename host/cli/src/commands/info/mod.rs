//! `usbstack info`: a stick, and each unit, table and volume on it.

mod report;
mod table;

use std::io::{self, Write};

use anyhow::{Result, anyhow};
use usbstack_text::printable_json;

use crate::context::Context;
use crate::invocation::Invocation;
use crate::{SUCCESS, Status};

#[derive(clap::Args)]
pub struct Args {
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
}

pub fn run(invocation: &Invocation) -> Result<Status> {
    let Args { json } = invocation.get();
    Context::with(invocation, |context| {
        let report = report::Report::of(context)?;
        let text =
            if json { format!("{}\n", printable_json(&serde_json::to_string(&report)?)) } else { table::text(&report) };
        io::stdout().write_all(text.as_bytes())?;
        report.error.map_or(Ok(SUCCESS), |error| Err(anyhow!(error)))
    })
}
