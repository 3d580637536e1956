//! `usbstack info`: a stick, and each unit, table and volume on it.

mod table;

use std::io::{self, Write};

use anyhow::Result;
use usbstack_text::printable_json;

use crate::context::Context;
use crate::invocation::Invocation;
use crate::stick::report::Report;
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
        let report = Report::of(context, true)?;
        context.parts.review_trials()?;
        let text =
            if json { format!("{}\n", printable_json(&serde_json::to_string(&report)?)) } else { table::text(&report) };
        io::stdout().write_all(text.as_bytes())?;
        report.error.map_or(Ok(SUCCESS), Err)
    })
}
