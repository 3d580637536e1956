use std::io::Write;

use anyhow::Result;

use crate::{SUCCESS, Status};

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, mut root: clap::Command) -> Result<Status> {
    // The generator panics if a write fails, as on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut root, "usbstack", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(SUCCESS)
}
