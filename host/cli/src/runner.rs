//! Compiles a stack, and runs it on some devices.

use std::cell::OnceCell;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use usbstack_runtime::wasmtime::component::{Component, Instance};
use usbstack_runtime::wasmtime_wasi::WasiCtxBuilder;
use usbstack_runtime::{BehindWriter, Limits, Runtime, Sandbox, Settings};
use usbstack_wasi_usb::{Grants, Rule, UsbCtx};

use crate::devices::Devices;
use crate::feed::Feed;
use crate::limits::LimitArgs;
use crate::parts::Loaded;
use crate::{FAILURE, Status, complain, failure, signals, stats, trap};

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
    /// For work that needs more than the default limit.
    pub memory: Option<u64>,
    pub behind_writer: Option<Box<dyn BehindWriter>>,
    feed: Option<Feed>,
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
        if failure::is_json_wanted() {
            wasi.env(usbstack_app::JSON_ERRORS, "1");
        }
        Self { wasi, stdin: false, memory: None, behind_writer: None, feed: None }
    }

    pub fn feed(&mut self, feed: Feed) {
        self.wasi.stdin(self.feed.insert(feed).clone());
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
        self.start_within(self.limits.sandbox(io.memory), stack, &self.compile(stack)?, devices, io)
    }

    pub fn compile(&self, stack: &Loaded) -> Result<Component> {
        stack.compile(self.runtime()?).with_context(|| format!("cannot load {}", stack.name))
    }

    fn start_within(
        &self,
        limits: Limits,
        stack: &Loaded,
        component: &Component,
        devices: &Devices,
        io: Io,
    ) -> Result<Started> {
        let runtime = self.runtime()?;
        let usb = UsbCtx::new(devices.backend(), Grants::default().allow([Rule::All])).with_limits(self.limits.usb());
        let new = if io.stdin { Sandbox::with_stdin } else { Sandbox::new };
        let mut sandbox = new(runtime, io.wasi, usb, limits)?;
        io.feed.inspect(|feed| feed.watch(sandbox.stop()));
        io.behind_writer.into_iter().for_each(|writer| sandbox.write_behind_with(writer));
        let signals = signals::stopping(sandbox.stop())?;
        let instance = sandbox.instantiate_with(component, &stack.services);
        let instance = instance.map_err(|error| stack.unanswered_import().unwrap_or(error));
        Ok(Started { sandbox, instance: instance.with_context(|| format!("cannot run {}", stack.name))?, signals })
    }

    /// Runs a `wasi:cli` command to its end.
    pub fn run(&self, stack: &Loaded, devices: &Devices, io: Io) -> Result<Status> {
        let mut started = self.start(stack, devices, io)?;
        let Started { sandbox, instance, .. } = &mut started;
        let command = sandbox.command(instance).with_context(|| format!("cannot run {}", stack.name))?;
        let start = Instant::now();
        let status = match sandbox.run(&command) {
            Ok(FAILURE) if sandbox.stop().requested() => failure::interrupted(),
            Ok(status) => status,
            Err(error) => trap::report(&error),
        };
        stats::print(stack, sandbox, instance, start);
        Ok(status)
    }

    /// As [`run`](Self::run), for a stack that runs many times. It prints nothing: a trap, an interrupt and a run that
    /// outlasts `patience` are errors.
    pub fn rerun(
        &self,
        stack: &Loaded,
        component: &Component,
        devices: &Devices,
        io: Io,
        patience: Option<Duration>,
    ) -> Result<Status> {
        let mut started = self.start_within(self.limits.sandbox(io.memory), stack, component, devices, io)?;
        let Started { sandbox, instance, .. } = &mut started;
        let command = sandbox.command(instance).with_context(|| format!("cannot run {}", stack.name))?;
        let (running, ended) = mpsc::channel::<()>();
        let watch = patience.map(|patience| (patience, sandbox.stop())).map(|(patience, stop)| {
            let is_overdue = move || ended.recv_timeout(patience) == Err(RecvTimeoutError::Timeout);
            thread::spawn(move || is_overdue().then(|| stop.end()).map(|()| patience))
        });
        let status = sandbox.run(&command);
        drop(running);
        if let Some(patience) = watch.and_then(|watch| watch.join().ok()?) {
            return Err(trap::Trapped(format!("it had not returned after {patience:?}")).into());
        }
        ensure!(!sandbox.stop().requested(), trap::Interrupted);
        status.map_err(trap::explained)
    }

    /// Runs a command on another thread during `work`, which must make it end. Ctrl-C does not reach it.
    /// `ended` is called as soon as it has.
    pub fn run_beside(
        &self,
        stack: &Loaded,
        devices: &Devices,
        io: Io,
        ended: impl FnOnce() + Send,
        work: impl FnOnce() -> Result<Status>,
    ) -> Result<Status> {
        let Started { mut sandbox, instance, signals } = self.start(stack, devices, io)?;
        drop(signals);
        let command = sandbox.command(&instance).with_context(|| format!("cannot run {}", stack.name))?;
        let start = Instant::now();
        let (status, own) = thread::scope(|scope| {
            let running = scope.spawn(|| {
                let status = sandbox.run(&command).unwrap_or_else(|error| trap::report(&error));
                ended();
                status
            });
            (work(), running.join().unwrap_or(FAILURE))
        });
        stats::print(stack, &mut sandbox, &instance, start);
        Ok(status?.max(own))
    }

    /// Starts a stack for `calls` alone. An interrupt is [`trap::Interrupted`], whatever the stack made of it.
    pub fn ask<T>(
        &self,
        stack: &Loaded,
        devices: &Devices,
        calls: impl FnOnce(&mut Sandbox, &Instance) -> Result<T>,
    ) -> Result<T> {
        let mut limits = self.limits.sandbox(None);
        limits.transfers = stack.has_added_part().then_some(MAX_TRIAL_TRANSFERS);
        let mut started = self.start_within(limits, stack, &self.compile(stack)?, devices, Io::new(&[]))?;
        let answer = calls(&mut started.sandbox, &started.instance);
        let stop = started.sandbox.stop();
        drop(started);
        if stop.requested() { Err(trap::Interrupted.into()) } else { answer }
    }
}
