//! What every command does: compile a stack, and run it on some devices.

use std::cell::OnceCell;
use std::rc::Rc;

use anyhow::{Context as _, Result};
use clap::{ArgMatches, Args};
use usbstack_runtime::wasmtime::WasmBacktrace;
use usbstack_runtime::wasmtime::component::{Component, Instance};
use usbstack_runtime::wasmtime_wasi::WasiCtxBuilder;
use usbstack_runtime::{Runtime, Sandbox, Settings, Stopped};
use usbstack_wasi_usb::{Grants, Rule, UsbCtx};

use crate::args::{self, Global};
use crate::devices::Devices;
use crate::stack::Loaded;
use crate::{FAILURE, INTERRUPTED, Status, TRAPPED, complain, signals, stats};

pub struct Context {
    pub global: Global,
    matches: ArgMatches,
    runtime: OnceCell<Runtime>,
}

/// A compiled stack.
pub struct Program {
    loaded: Rc<Loaded>,
    component: Component,
}

/// What an application is given besides devices.
pub struct Io {
    pub wasi: WasiCtxBuilder,
    pub stdin: bool,
}

impl Io {
    /// Arguments, the program's name first, with our stdout and stderr.
    pub fn new(arguments: &[String]) -> Self {
        let mut wasi = Sandbox::wasi();
        wasi.args(arguments).inherit_stdout().inherit_stderr();
        Self { wasi, stdin: false }
    }

    pub fn with_stdin(self) -> Self {
        Self { stdin: true, ..self }
    }
}

impl Context {
    pub fn new(global: Global, matches: ArgMatches) -> Self {
        Self { global, matches, runtime: OnceCell::new() }
    }

    /// `name`, then what the user gave for the arguments that `A` declares. Each flag needs a long name.
    pub fn forward<A: Args>(&self, name: &str) -> Vec<String> {
        self.forward_to(name, &A::augment_args(clap::Command::new("application")))
    }

    pub fn forward_to(&self, name: &str, application: &clap::Command) -> Vec<String> {
        [vec![name.into()], args::forward(application, &self.matches)].concat()
    }

    fn runtime(&self) -> Result<&Runtime> {
        if let Some(runtime) = self.runtime.get() {
            return Ok(runtime);
        }
        let runtime = Runtime::new(&Settings::from_env())?;
        runtime.cache_problem().inspect(|problem| complain(format_args!("{problem}; each start will be slow")));
        Ok(self.runtime.get_or_init(|| runtime))
    }

    /// Composes, checks and compiles a file of `compositions/`, such as `files.wac`.
    pub fn built_in(&self, composition: &str) -> Result<Program> {
        self.compile(self.global.stack.built_in(composition)?)
    }

    pub fn compile(&self, loaded: impl Into<Rc<Loaded>>) -> Result<Program> {
        let loaded: Rc<Loaded> = loaded.into();
        let component =
            self.runtime()?.compile(loaded.bytes()).with_context(|| format!("cannot load {}", loaded.name))?;
        Ok(Program { loaded, component })
    }

    pub fn sandbox(&self, devices: &Devices, io: Io) -> Result<Sandbox> {
        let limits = &self.global.limits;
        let usb = UsbCtx::new(devices.backend(), Grants::default().allow([Rule::All])).with_limits(limits.usb());
        let new = if io.stdin { Sandbox::with_stdin } else { Sandbox::new };
        new(self.runtime()?, io.wasi, usb, limits.sandbox())
    }

    /// Runs a `wasi:cli` command to its end, with Ctrl-C passed on to it.
    pub fn run(&self, program: &Program, devices: &Devices, io: Io) -> Result<Status> {
        let mut sandbox = self.sandbox(devices, io)?;
        let stop = sandbox.stop();
        let _signals = signals::stopping(stop.clone())?;
        let cannot_run = || format!("cannot run {}", program.loaded.name);
        let instance = program.instantiate(&mut sandbox).with_context(cannot_run)?;
        let command = sandbox.command(&instance).with_context(cannot_run)?;
        let status = match sandbox.run(&command) {
            Ok(FAILURE) if stop.requested() => INTERRUPTED,
            Ok(status) => status,
            Err(error) => report_trap(&error),
        };
        self.print_stats(program, &mut sandbox, &instance);
        // While signals are still ours: this is what gives the devices back.
        drop(sandbox);
        Ok(status)
    }

    pub fn print_stats(&self, program: &Program, sandbox: &mut Sandbox, instance: &Instance) {
        if self.global.stack.stats {
            stats::print(&program.loaded, sandbox, instance);
        }
    }
}

impl Program {
    pub fn instantiate(&self, sandbox: &mut Sandbox) -> Result<Instance> {
        sandbox.instantiate(&self.component).map_err(|error| self.loaded.unanswered_import().unwrap_or(error))
    }
}

/// Says why a call into the guest ended without returning, and gives the exit code for that.
pub fn report_trap(error: &anyhow::Error) -> Status {
    if error.is::<Stopped>() {
        return INTERRUPTED;
    }
    let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    // Only the innermost: if its module has no name, the next name is that of an innocent caller.
    let module = frames.first().and_then(|frame| frame.module().name()).unwrap_or("a component");
    // Cargo names a module NAME-HASH.wasm, with underscores for the hyphens in NAME.
    let from_cargo = module.strip_suffix(".wasm").and_then(|stem| stem.rsplit_once('-'));
    let culprit = from_cargo.map_or_else(|| module.to_owned(), |(name, _)| name.replace('_', "-"));
    complain(format_args!("{culprit} was stopped: {}", error.root_cause()));
    if std::env::var_os("USBSTACK_BACKTRACE").is_some_and(|value| !value.is_empty() && value != "0") {
        frames.iter().for_each(|frame| complain(format_args!("  in {}", frame.func_name().unwrap_or("?"))));
    }
    TRAPPED
}
