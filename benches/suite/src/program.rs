//! Runs a job once: natively, or in a fresh sandbox of the kind that the command makes.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use usbstack_backend::Backend;
use usbstack_compose::Link;
use usbstack_native::Native;
use usbstack_runtime::wasmtime::component::Component;
use usbstack_runtime::wasmtime_wasi::HostMonotonicClock;
use usbstack_runtime::wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use usbstack_runtime::{Limits, Runtime, Sandbox, Settings};
use usbstack_wasi_usb::{Granted, Grants, Rule, UsbCtx};
use usbstack_workload::{Files, Job, Outcome};

#[derive(Clone)]
pub enum Program {
    Native,
    Wasm { runtime: Runtime, component: Component, links: Vec<Link> },
}

pub struct Run {
    /// From before the store is made until it has been dropped.
    pub seconds: f64,
    pub outcome: Outcome,
    /// The host's link, and then each that has a counter.
    pub links: Vec<Counts>,
}

pub struct Counts {
    pub name: String,
    pub calls: u64,
    pub copied: u64,
    pub handed_off: u64,
}

pub fn runtime(out: &Path) -> Result<Runtime> {
    let mut settings = Settings::default();
    settings.cache = Some(out.join("cache"));
    Runtime::new(&settings)
}

/// Nanoseconds, on the one clock that devices, native code and guests share.
pub fn now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

struct SharedClock;

impl HostMonotonicClock for SharedClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        now()
    }
}

impl Program {
    pub fn run(&self, devices: Arc<dyn Backend>, job: &impl Job) -> Result<Run> {
        let start = Instant::now();
        let (outcome, links) = match self {
            Self::Native => (job.run_with_drivers(Native::new(devices), now).map_err(|error| anyhow!(error))?, vec![]),
            Self::Wasm { runtime, component, links } => run_sandboxed(runtime, component, links, devices, job)?,
        };
        Ok(Run { seconds: start.elapsed().as_secs_f64(), outcome, links })
    }

    /// The job checks the bytes that it reads, and this checks that it did all of its work.
    pub fn run_files(&self, stick: Arc<dyn Backend>, job: &Files) -> Result<Run> {
        let run = self.run(stick, job)?;
        let (done, expected) = (run.outcome.done, job.work.expected());
        ensure!(done == expected, "expected {expected:?}, but got {done:?}");
        Ok(run)
    }
}

/// Under as many grants as a built-in command stacks: the user's, a class, a port and a product.
fn granted(devices: Arc<dyn Backend>) -> Result<UsbCtx> {
    let info = devices.devices()?.first().context("no device")?.info().clone();
    let classes = ["mass-storage", "hid", "cdc"].map(|class| format!("class={class}").parse());
    let classes = classes.into_iter().collect::<Result<_, _>>()?;
    let (port, product) = (Rule::BusId(info.bus_id()), Rule::Product(info.id().0, info.id().1));
    let narrow =
        |devices, rules| -> Arc<dyn Backend> { Arc::new(Granted::new(devices, Grants::default().allow(rules))) };
    let devices = [vec![Rule::All], classes, vec![port], vec![product]].into_iter().fold(devices, narrow);
    Ok(UsbCtx::new(devices, Grants::default().allow([Rule::All])))
}

fn run_sandboxed(
    runtime: &Runtime,
    component: &Component,
    links: &[Link],
    devices: Arc<dyn Backend>,
    job: &impl Job,
) -> Result<(Outcome, Vec<Counts>)> {
    let (mut wasi, stdout) = (Sandbox::wasi(), MemoryOutputPipe::new(usize::MAX));
    wasi.arg(serde_json::to_string(job)?).stdout(stdout.clone()).monotonic_clock(SharedClock);
    let mut sandbox = Sandbox::new(runtime, wasi, granted(devices)?, Limits::DEFAULT)?;
    let instance = sandbox.instantiate(component)?;
    let command = sandbox.command(&instance)?;
    ensure!(sandbox.run(&command)? == 0, "the workload could not take its job");
    let outcome = serde_json::from_slice::<Result<Outcome, String>>(&stdout.contents())?.map_err(anyhow::Error::msg)?;

    let host = sandbox.traffic();
    let name = format!("host → {}", links.first().map_or("monolith", |link| &link.supplier));
    let copied = host.bytes_to_guest + host.bytes_from_guest;
    let mut counts = vec![Counts { name, calls: host.calls, copied, handed_off: 0 }];
    for link in links {
        let Some(export) = &link.counter else { continue };
        let counter = instance.get_typed_func::<(), ((u64, u64, u64),)>(sandbox.store(), export.as_str())?;
        let ((calls, copied, handed_off),) = sandbox.call(async |store| counter.call_async(store, ()).await)?;
        counts.push(Counts { name: format!("{} → {}", link.supplier, link.user), calls, copied, handed_off });
    }
    Ok((outcome, counts))
}
