//! Compiles a stack, and runs it on some devices.

use std::cell::OnceCell;

use anyhow::{Context as _, Result};
use usbstack_runtime::wasmtime::component::Instance;
use usbstack_runtime::wasmtime_wasi::WasiCtxBuilder;
use usbstack_runtime::{Limits, Runtime, Sandbox, Settings};
use usbstack_wasi_usb::{Grants, Rule, UsbCtx};

use crate::devices::Devices;
use crate::limits::LimitArgs;
use crate::parts::Loaded;
use crate::{FAILURE, INTERRUPTED, Status, complain, signals, stats, trap};

/// Ends an added driver that reads for ever when it is asked about a volume. These could read 8 GB of tables.
const MAX_TRIAL_TRANSFERS: u64 = 200_000;

pub struct Runner {
    limits: LimitArgs,
    runtime: OnceCell<Runtime>,
}

/// What an application is given besides devices.
pub struct Io {
    pub wasi: WasiCtxBuilder,
    pub stdin: bool,
}

/// A stack that has started, with Ctrl-C passed on to it.
pub struct Started {
    pub sandbox: Sandbox,
    pub instance: Instance,
    /// After the sandbox, so that signals are still ours while that gives the devices back.
    pub signals: signals::Handling,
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

impl Runner {
    pub fn new(limits: LimitArgs) -> Self {
        Self { limits, runtime: OnceCell::new() }
    }

    fn runtime(&self) -> Result<&Runtime> {
        if let Some(runtime) = self.runtime.get() {
            return Ok(runtime);
        }
        let runtime = Runtime::new(&Settings::from_env())?;
        runtime.cache_problem().inspect(|problem| complain(format_args!("{problem}; each start will be slow")));
        Ok(self.runtime.get_or_init(|| runtime))
    }

    pub fn start(&self, stack: &Loaded, devices: &Devices, io: Io) -> Result<Started> {
        self.start_within(self.limits.sandbox(), stack, devices, io)
    }

    fn start_within(&self, limits: Limits, stack: &Loaded, devices: &Devices, io: Io) -> Result<Started> {
        let runtime = self.runtime()?;
        let component = stack.compile(runtime).with_context(|| format!("cannot load {}", stack.name))?;
        let usb = UsbCtx::new(devices.backend(), Grants::default().allow([Rule::All])).with_limits(self.limits.usb());
        let new = if io.stdin { Sandbox::with_stdin } else { Sandbox::new };
        let mut sandbox = new(runtime, io.wasi, usb, limits)?;
        let signals = signals::stopping(sandbox.stop())?;
        let instance = sandbox.instantiate_with(&component, &stack.services);
        let instance = instance.map_err(|error| stack.unanswered_import().unwrap_or(error));
        Ok(Started { sandbox, instance: instance.with_context(|| format!("cannot run {}", stack.name))?, signals })
    }

    /// Runs a `wasi:cli` command to its end.
    pub fn run(&self, stack: &Loaded, devices: &Devices, io: Io) -> Result<Status> {
        let mut started = self.start(stack, devices, io)?;
        let Started { sandbox, instance, .. } = &mut started;
        let command = sandbox.command(instance).with_context(|| format!("cannot run {}", stack.name))?;
        let status = match sandbox.run(&command) {
            Ok(FAILURE) if sandbox.stop().requested() => INTERRUPTED,
            Ok(status) => status,
            Err(error) => trap::report(&error),
        };
        stats::print(stack, sandbox, instance);
        Ok(status)
    }

    /// Starts a stack for `calls` alone. An interrupt is [`trap::Interrupted`], whatever the stack made of it.
    pub fn ask<T>(
        &self,
        stack: &Loaded,
        devices: &Devices,
        calls: impl FnOnce(&mut Sandbox, &Instance) -> Result<T>,
    ) -> Result<T> {
        let mut limits = self.limits.sandbox();
        limits.transfers = stack.has_added_part().then_some(MAX_TRIAL_TRANSFERS);
        let mut started = self.start_within(limits, stack, devices, Io::new(&[]))?;
        let answer = calls(&mut started.sandbox, &started.instance);
        let stop = started.sandbox.stop();
        drop(started);
        if stop.requested() { Err(trap::Interrupted.into()) } else { answer }
    }
}
