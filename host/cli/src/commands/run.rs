use std::path::Path;

use anyhow::{Context as _, Result};
use usbstack_runtime::wasmtime_wasi::FsPerms;
use usbstack_wasi_usb::Rule;

use crate::Status;
use crate::context::{Context, Io};
use crate::emulate::Access;

#[derive(clap::Args)]
pub struct Args {
    /// Grant a folder, under its own name or as GUEST
    #[arg(long, value_name = "DIR[::GUEST]")]
    dir: Vec<String>,
    /// Set a variable, or pass ours on
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// APP.wasm or STACK.wac. What follows it goes to the application
    #[arg(value_name = "APP", required = true, trailing_var_arg = true)]
    words: Vec<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<Status> {
    let flags = &context.global.devices;
    let devices = flags.open(Access::WriteIfPermitted)?.only((!flags.allow.is_empty()).then_some(Rule::All));
    let path = Path::new(&args.words[0]);
    let program = context.compile(context.global.stack.file(path)?)?;

    // The application learns its file's name, but not where that is.
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut io = Io::new(&[&[name], &args.words[1..]].concat()).with_stdin();
    for dir in &args.dir {
        let (host, guest) = dir.split_once("::").unwrap_or((dir, dir));
        let granted = io.wasi.preopened_dir(host, guest, FsPerms::ReadWrite).map_err(anyhow::Error::from);
        granted.with_context(|| format!("cannot open {host}"))?;
    }
    for variable in &args.env {
        if let Some((name, value)) = variable.split_once('=') {
            io.wasi.env(name, value);
        } else if let Ok(value) = std::env::var(variable) {
            io.wasi.env(variable, value);
        }
    }
    context.run(&program, &devices, io)
}
