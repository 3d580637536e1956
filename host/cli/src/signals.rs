//! Ctrl-C, and on Unix also SIGTERM and SIGHUP.

use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use anyhow::{Result, anyhow};
use usbstack_runtime::Stop;

use crate::{INTERRUPTED, devices, terminal, testbed};

/// How long an interrupted guest may go without finishing a transfer.
const IDLE_LIMIT: Duration = Duration::from_secs(2);
/// How long an ended run may take to unwind. It overruns if the host is blocked, as on a full pipe.
const UNWIND_LIMIT: Duration = Duration::from_secs(3);
/// `timeout` and a closing terminal send their signal twice, which must not cost the clean-up.
const ECHO_TIME: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

type Handler = Box<dyn FnMut() + Send>;

static HANDLER: Mutex<Option<Handler>> = Mutex::new(None);

/// Once this is dropped, a signal ends the process at once.
#[must_use]
pub struct Handling(());

impl Drop for Handling {
    fn drop(&mut self) {
        *HANDLER.lock().unwrap() = None;
    }
}

/// Calls `handler` on another thread for each signal, but for the echoes of the first.
pub fn handle(mut handler: impl FnMut() + Send + 'static) -> Result<Handling> {
    let mut first: Option<Instant> = None;
    *HANDLER.lock().unwrap() = Some(Box::new(move || {
        if first.is_none_or(|first| first.elapsed() >= ECHO_TIME) {
            first.get_or_insert_with(Instant::now);
            handler();
        }
    }));
    let handling = Handling(());
    listen().map(|()| handling)
}

/// From now on, a signal that has no handler ends the process through [`exit`].
pub fn listen() -> Result<()> {
    static LISTENER: OnceLock<io::Result<()>> = OnceLock::new();
    LISTENER.get_or_init(start_listener).as_ref().map_err(|error| anyhow!("cannot listen for Ctrl-C: {error}"))?;
    Ok(())
}

/// Ends the process at once. No destructor runs, so the terminal and any held device are given back here.
pub fn exit() -> ! {
    terminal::restore();
    devices::give_back();
    testbed::remove_temporary_files();
    process::exit(INTERRUPTED.into())
}

/// The first signal lets the guest clean up. A second one, or two idle seconds, ends the run.
pub fn stopping(stop: Stop) -> Result<Handling> {
    handle(move || {
        let (stop, first) = (stop.clone(), !stop.requested());
        if first {
            stop.interrupt();
        }
        thread::spawn(move || {
            if first {
                wait_until_idle(&stop);
            }
            stop.end();
            thread::sleep(UNWIND_LIMIT);
            stop.usb().close_devices();
            exit();
        });
    })
}

fn wait_until_idle(stop: &Stop) {
    let (mut seen, mut since) = (stop.usb().progress(), Instant::now());
    while since.elapsed() < IDLE_LIMIT {
        thread::sleep(POLL_INTERVAL);
        let progress = stop.usb().progress();
        if progress.is_none() || progress != seen {
            (seen, since) = (progress, Instant::now());
        }
    }
}

fn deliver() {
    HANDLER.lock().unwrap().as_mut().map_or_else(|| exit(), |handler| handler());
}

#[cfg(unix)]
fn start_listener() -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    let hangup = Some(SIGHUP).filter(|&signal| !is_ignored(signal));
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup))?;
    thread::Builder::new().name("signals".into()).spawn(move || signals.forever().for_each(|_| deliver())).map(drop)
}

/// Windows has no signal to wait for, only a flag to look at.
#[cfg(windows)]
fn start_listener() -> io::Result<()> {
    use std::sync::atomic::{AtomicBool, Ordering};
    let raised = std::sync::Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(signal_hook::consts::SIGINT, raised.clone())?;
    let watch = move || {
        loop {
            thread::sleep(POLL_INTERVAL);
            raised.swap(false, Ordering::Relaxed).then(deliver);
        }
    };
    thread::Builder::new().name("signals".into()).spawn(watch).map(drop)
}

/// Whether the parent had this process ignore a signal, as `nohup` does with SIGHUP.
#[cfg(target_os = "linux")]
fn is_ignored(signal: i32) -> bool {
    let status = procfs::process::Process::myself().and_then(|process| process.status());
    status.is_ok_and(|status| status.sigign & (1 << (signal - 1)) != 0)
}

/// Only Linux tells without `unsafe` code.
#[cfg(all(unix, not(target_os = "linux")))]
fn is_ignored(_: i32) -> bool {
    false
}
