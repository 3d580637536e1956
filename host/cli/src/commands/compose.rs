use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};

use crate::context::Context;
use crate::{SUCCESS, Status};

#[derive(clap::Args)]
pub struct Args {
    /// A .wac file, or the name of a built-in one
    #[arg(value_name = "STACK.wac")]
    stack: PathBuf,
    /// Where to write the component
    #[arg(short, long, value_name = "APP.wasm")]
    output: PathBuf,
}

pub fn run(context: &Context, args: &Args) -> Result<Status> {
    let is_source = args.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wac"));
    ensure!(!is_source, "{} is a composition's name; write the component to a .wasm file", args.output.display());
    let loaded = context.global.stack.file(&args.stack)?;
    let stack = loaded.stack().with_context(|| format!("{} is already composed; give a .wac file", loaded.name))?;
    stack.validate().with_context(|| format!("cannot compose {}", loaded.name))?;
    std::fs::write(&args.output, stack.bytes()).with_context(|| format!("cannot write {}", args.output.display()))?;
    Ok(SUCCESS)
}
