use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use usbstack_catalogue::{FILES, REPAIR};
use usbstack_compose::{Application, Power};
use usbstack_files::args::DiskArgs;
use usbstack_runtime::wasmtime_wasi::FsPerms;
use usbstack_wasi_usb::Rule;

use crate::context::Context;
use crate::emulate::Access;
use crate::invocation::{Invocation, Usage, declared_by};
use crate::parts::StackFile;
use crate::runner::Io;
use crate::stick::{self, Wiring};
use crate::{FAILURE, Status, complain, staging};

#[derive(clap::Args)]
pub struct Args {
    /// Grant a folder, under its own name or as GUEST
    #[arg(long, value_name = "DIR[::GUEST]")]
    dir: Vec<String>,
    /// Set a variable, or pass ours on
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Let an application that takes a volume write to the stick
    #[arg(long)]
    write: bool,
    /// APP.wasm or STACK.wac. What follows it goes to the application
    #[arg(value_name = "APP", required_unless_present = "driver", trailing_var_arg = true)]
    words: Vec<String>,
}

/// The user's own, on the stack that the stick gets.
const ON_VOLUME: Application = Application { package: "local:application", ..FILES };

pub fn run(invocation: &Invocation) -> Result<Status> {
    let (mut args, mut is_on_volume): (Args, _) = (invocation.get(), false);
    let context = Context::new(invocation, |parts| {
        let given = parts.driver.iter().position(|file| StackFile::application_on_volume(file).is_some());
        args.words.splice(..0, given.map(|index| parts.driver.remove(index).display().to_string()));
        let application = args.words.first().and_then(|file| StackFile::application_on_volume(file.as_ref()));
        is_on_volume = application.is_some();
        parts.supplied.extend(application.map(|part| (ON_VOLUME.package.into(), part.bytes)));
    })?;
    ensure!(!args.words.is_empty(), Usage("`run` needs an APP.wasm or a STACK.wac".into()));
    context.carry_out(|context| match is_on_volume {
        true => run_on_volume(context, invocation, &args),
        false => run_file(context, invocation, &args),
    })
}

fn run_on_volume(context: &Context, invocation: &Invocation, args: &Args) -> Result<Status> {
    let io = application_io(context, invocation, args, false)?;
    // The application chooses its volume, and may take another than the one that its drivers were chosen for.
    let Wiring { stick, file, .. } = stick::wiring(context, ON_VOLUME, args.write)?;
    context.runner.run(&context.parts.load(file)?, &stick.granted(), io)
}

fn run_file(context: &Context, invocation: &Invocation, args: &Args) -> Result<Status> {
    ensure!(!args.write, Usage("--write is for an application that takes a volume".into()));
    ensure!(context.parts.own_stack.is_none(), Usage("`run` takes its stack as an argument, not with --stack".into()));
    let is_granted = !context.devices.allow.is_empty();
    let devices = context.devices.open(Access::WriteIfPermitted)?.only(is_granted.then_some(Rule::All));
    context.devices.confirm_all_unmounted(&devices)?;
    let stack = context.parts.load(context.parts.open(args.words[0].as_ref())?)?;

    let takes_disk_flags = stack.parts().iter().any(|part| [FILES.package, REPAIR.package].contains(&&*part.package));
    let io = application_io(context, invocation, args, takes_disk_flags)?;
    let status = context.runner.run(&stack, &devices, io)?;
    if status == FAILURE && !is_granted && stack.imports().any(|import| import.power == Some(Power::Devices)) {
        complain("it was granted no device; `run` grants them with --allow, such as --allow all");
    }
    Ok(status)
}

fn application_io(context: &Context, invocation: &Invocation, args: &Args, takes_disk_flags: bool) -> Result<Io> {
    // The application learns its file's name, but not where that is.
    let name = Path::new(&args.words[0]).file_name().unwrap_or_default().to_string_lossy();
    let forwarded = if takes_disk_flags { declared_by::<DiskArgs>() } else { clap::Command::new("none") };
    if !takes_disk_flags {
        let advice = format!("only the application can honour --lun and --partition; put them after {name}");
        ensure!(context.disk.selector() == Default::default(), Usage(advice));
        invocation.warn_unused::<DiskArgs>(&format!("before {name}"));
    }
    let mut io = Io::new(&[&invocation.forward(&[&name], &forwarded).words(), &args.words[1..]].concat()).with_stdin();
    if !args.dir.is_empty() {
        staging::tell_name_rules(&mut io.wasi, false);
    }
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
    Ok(io)
}
