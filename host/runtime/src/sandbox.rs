use std::borrow::Cow;

use anyhow::{Context, Result};
use usbstack_wasi_usb::{Traffic, UsbCtx};
use wasmtime::component::{Component, Instance};
use wasmtime::{Store, UpdateDeadline};
use wasmtime_wasi::p2::bindings::Command;
use wasmtime_wasi::{I32Exit, WasiCtxBuilder};

use crate::stdin::Stdin;
use crate::stop::Stage;
use crate::{BehindWriter, Limits, Runtime, Services, State, Stop, Stopped};

/// Handles other than USB's: files, streams, and the resources that components give each other.
const OTHER_HANDLES: usize = 16_384;
/// What one call may copy to the host, unless a transfer may be larger.
const MIN_CALL_BYTES: usize = 32 << 20;

/// One run's store. Dropping it cancels the guest's transfers and gives its devices back.
pub struct Sandbox {
    store: Store<State>,
    runtime: Runtime,
    executor: tokio::runtime::Runtime,
    stop: Stop,
}

impl Sandbox {
    /// The guest gets what `wasi` holds, and no stdin.
    pub fn new(runtime: &Runtime, wasi: WasiCtxBuilder, usb: UsbCtx, limits: Limits) -> Result<Self> {
        Self::build(runtime, wasi, Stop::new(&usb), usb, limits)
    }

    /// As [`new`](Self::new), with this process's stdin, which ends on an interrupt.
    pub fn with_stdin(runtime: &Runtime, mut wasi: WasiCtxBuilder, usb: UsbCtx, limits: Limits) -> Result<Self> {
        let stop = Stop::new(&usb);
        wasi.stdin(Stdin(stop.clone()));
        Self::build(runtime, wasi, stop, usb, limits)
    }

    /// A WASI context that grants nothing. Its file calls run on the guest's own thread, which is much faster.
    pub fn wasi() -> WasiCtxBuilder {
        let mut wasi = WasiCtxBuilder::new();
        wasi.allow_blocking_current_thread(true).allow_tcp(false).allow_udp(false);
        wasi
    }

    fn build(runtime: &Runtime, mut wasi: WasiCtxBuilder, stop: Stop, usb: UsbCtx, limits: Limits) -> Result<Self> {
        let usb_limits = usb.limits();
        let mut store = Store::new(runtime.linker.engine(), State::new(wasi.build(), usb, limits));
        store.limiter(|state| &mut state.meter);
        store.set_max_component_handles(OTHER_HANDLES + usb_limits.handles as usize);
        store.set_hostcall_fuel(MIN_CALL_BYTES.max(usb_limits.transfer_bytes as usize));
        store.set_epoch_deadline(1);
        let watched = stop.clone();
        store.epoch_deadline_callback(move |mut store| {
            if watched.has_reached(Stage::Ended) {
                return Err(Stopped.into());
            }
            store.data_mut().tick().map(|()| UpdateDeadline::Continue(1))
        });
        let executor = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        Ok(Self { store, runtime: runtime.clone(), executor, stop })
    }

    /// Lets the guest hand its writes to `writer`.
    pub fn write_behind_with(&mut self, writer: Box<dyn BehindWriter>) {
        self.store.data_mut().behind_writer = Some(writer);
    }

    /// A way to stop this sandbox from another thread.
    pub fn stop(&self) -> Stop {
        self.stop.clone()
    }

    /// What has crossed the link between the host's USB and the guest.
    pub fn traffic(&self) -> Traffic {
        self.store.data().usb.traffic()
    }

    /// For looking up exports. Calls go through [`call`](Self::call).
    pub fn store(&mut self) -> &mut Store<State> {
        &mut self.store
    }

    /// Runs calls into the guest to their end, or until [`Stop::end`].
    pub fn call<T>(&mut self, calls: impl AsyncFnOnce(&mut Store<State>) -> wasmtime::Result<T>) -> Result<T> {
        self.store.data_mut().meter.reset_compute();
        self.executor.block_on(async {
            tokio::select! {
                biased;
                () = self.stop.reached(Stage::Ended) => Err(Stopped.into()),
                result = tokio::task::unconstrained(calls(&mut self.store)) => Ok(result?),
            }
        })
    }

    /// Links a component and starts it. Any settings that it asks for are empty, and its log is silent.
    pub fn instantiate(&mut self, component: &Component) -> Result<Instance> {
        self.instantiate_with(component, &Services::default())
    }

    /// As [`instantiate`](Self::instantiate), with settings and logs for its parts.
    pub fn instantiate_with(&mut self, component: &Component, services: &Services) -> Result<Instance> {
        let mut linker = Cow::Borrowed(&*self.runtime.linker);
        if !services.is_empty() {
            services.link(linker.to_mut())?;
        }
        let linked = linker.instantiate_pre(component)?;
        self.call(async |store| linked.instantiate_async(store).await)
    }

    /// The instance as a `wasi:cli` command, if it is one.
    pub fn command(&mut self, instance: &Instance) -> Result<Command> {
        let command = Command::new(&mut self.store, instance).map_err(anyhow::Error::from);
        command.ok().context("it is not a command: it does not export wasi:cli/run")
    }

    /// Runs a command and gives its exit code. An error is a trap, or [`Stopped`].
    pub fn run(&mut self, command: &Command) -> Result<u8> {
        self.call(async |store| match command.wasi_cli_run().call_run(store).await {
            Ok(outcome) => Ok(outcome.is_err().into()),
            Err(error) => error.downcast::<I32Exit>().map(|exit| exit.0 as u8),
        })
    }
}
