//! Draws an application's progress as a bar, with its messages above.

use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{BinaryBytes, HumanDuration, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use usbstack_files::host;
use usbstack_runtime::wasmtime_wasi::WasiCtxBuilder;

use crate::tap::Tap;

const TEMPLATE: &str = "{bar:20} {binary_bytes}/{binary_total_bytes} {pace} {wide_msg}";
const REDRAW: Duration = Duration::from_millis(200);
/// Longer than one read or write takes on the slowest bus.
const STALL: Duration = Duration::from_secs(2);

/// Shows a bar, if stderr is a terminal. It clears itself when the sandbox is dropped.
pub fn attach(wasi: &mut WasiCtxBuilder) -> Option<Bar> {
    let bar = Bar::on_terminal()?;
    let on_stderr = bar.clone();
    wasi.env(host::PROGRESS, "1").stderr(Tap::new(false, move |text| {
        match report_in(text) {
            Some(report) => on_stderr.update(report),
            None => _ = on_stderr.print_above(io::stderr(), text),
        }
        Ok(())
    }));
    Some(bar)
}

/// An application from before [`host::PROGRESS`] reports only `cp`, on stdout, and only when it is given `--progress`.
pub fn follow_stdout(wasi: &mut WasiCtxBuilder, bar: Bar) {
    wasi.stdout(Tap::new(false, move |line| {
        bar.update(&String::from_utf8_lossy(line));
        Ok(())
    }));
}

fn report_in(text: &[u8]) -> Option<&str> {
    str::from_utf8(text).ok()?.strip_prefix(host::PROGRESS_MARK)
}

#[derive(Clone)]
pub struct Bar {
    drawn: ProgressBar,
    /// `None` before the first report.
    last_report: Arc<Mutex<Option<Instant>>>,
}

impl Bar {
    /// `None` unless stderr is a terminal.
    pub fn on_terminal() -> Option<Self> {
        io::stderr().is_terminal().then(Self::new)
    }

    fn new() -> Self {
        let last_report = Arc::new(Mutex::new(None::<Instant>));
        let heard = last_report.clone();
        let pace = move |state: &ProgressState, out: &mut dyn fmt::Write| {
            let silence = heard.lock().unwrap_or_else(PoisonError::into_inner).map(|since| since.elapsed());
            _ = match silence {
                None => write!(out, "looking at the stick ({:#})", HumanDuration(state.elapsed())),
                Some(silence) if silence >= STALL => write!(out, "stalled for {}s", silence.as_secs()),
                Some(_) => write!(out, "{}/s {:#}", BinaryBytes(state.per_sec() as u64), HumanDuration(state.eta())),
            };
        };
        let style = ProgressStyle::with_template(TEMPLATE).expect("a valid template").with_key("pace", pace);
        let drawn = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        // A silent stick sends no reports to draw on.
        drawn.enable_steady_tick(REDRAW);
        Self { drawn, last_report }
    }

    /// Takes a line of "DONE TOTAL", which may go on with a path.
    fn update(&self, report: &str) {
        let mut fields = report.trim_end_matches('\n').splitn(3, ' ');
        let mut number = || fields.next()?.parse().ok();
        let (Some(done), Some(total)) = (number(), number()) else { return };
        self.show(done, total, fields.next().unwrap_or_default());
    }

    /// A `done` that is less than the last starts a new stage.
    pub fn show(&self, done: u64, total: u64, in_hand: &str) {
        *self.last_report.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
        let is_jump = done < self.drawn.position() || self.drawn.length().is_none();
        self.drawn.set_length(total.max(done));
        self.drawn.set_position(done);
        if is_jump {
            self.drawn.reset_eta();
        }
        self.drawn.set_message(usbstack_text::printable(in_hand).into_owned());
    }

    pub fn print_above(&self, mut out: impl Write, text: &[u8]) -> io::Result<()> {
        self.drawn.suspend(|| out.write_all(text))
    }
}
