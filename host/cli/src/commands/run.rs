use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use usbstack_catalogue::{FILES, REPAIR};
use usbstack_compose::Power;
use usbstack_files::args::DiskArgs;
use usbstack_runtime::wasmtime_wasi::FsPerms;
use usbstack_wasi_usb::Rule;

use crate::context::Context;
use crate::emulate::Access;
use crate::invocation::{Invocation, Usage, declared_by};
use crate::runner::Io;
use crate::{FAILURE, Status, complain};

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

pub fn run(invocation: &Invocation) -> Result<Status> {
    Context::with(invocation, |context| run_file(context, invocation, &invocation.get()))
}

fn run_file(context: &Context, invocation: &Invocation, args: &Args) -> Result<Status> {
    ensure!(context.parts.own_stack.is_none(), Usage("`run` takes its stack as an argument, not with --stack".into()));
    let is_granted = !context.devices.allow.is_empty();
    let devices = context.devices.open(Access::WriteIfPermitted)?.only(is_granted.then_some(Rule::All));
    let path = Path::new(&args.words[0]);
    let stack = context.parts.load(context.parts.open(path)?)?;

    // The application learns its file's name, but not where that is.
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let takes_disk_flags = stack.parts().iter().any(|part| [FILES.package, REPAIR.package].contains(&&*part.package));
    let forwarded = if takes_disk_flags { declared_by::<DiskArgs>() } else { clap::Command::new("none") };
    if !takes_disk_flags {
        let advice = format!("only the application can honour --lun and --partition; put them after {name}");
        ensure!(context.disk.selector() == Default::default(), Usage(advice));
        invocation.warn_unused::<DiskArgs>(&format!("before {name}"));
    }
    let mut io = Io::new(&[&invocation.forward(&[&name], &forwarded).words(), &args.words[1..]].concat()).with_stdin();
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
    let status = context.runner.run(&stack, &devices, io)?;
    if status == FAILURE && !is_granted && stack.imports().any(|import| import.power == Some(Power::Devices)) {
        complain("it was granted no device; `run` grants them with --allow, such as --allow all");
    }
    Ok(status)
}
