//! Draws the files application's lines of "DONE TOTAL" as a bar, with its messages above.

use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use usbstack_runtime::wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use usbstack_runtime::wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};
use usbstack_runtime::wasmtime_wasi::{WasiCtxBuilder, async_trait};

const TEMPLATE: &str = "{wide_bar} {binary_bytes}/{binary_total_bytes} {binary_bytes_per_sec} {eta}";
/// More than any one line.
const WRITE_BUDGET: usize = 64 << 10;

/// The bar clears itself when the sandbox is dropped.
pub fn attach(wasi: &mut WasiCtxBuilder) {
    let style = ProgressStyle::with_template(TEMPLATE).expect("a valid template");
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let messages = bar.clone();
    wasi.stderr(Tap(Arc::new(move |text| _ = messages.suspend(|| std::io::stderr().write_all(text)))));
    wasi.stdout(Tap(Arc::new(move |line| {
        if let Some((done, total)) = numbers(line) {
            bar.set_length(total);
            bar.set_position(done);
        }
    })));
}

fn numbers(line: &[u8]) -> Option<(u64, u64)> {
    let (done, total) = str::from_utf8(line).ok()?.trim_end().split_once(' ')?;
    Some((done.parse().ok()?, total.parse().ok()?))
}

type Listener = dyn Fn(&[u8]) + Send + Sync;

/// An output stream that hands each write to a function.
#[derive(Clone)]
struct Tap(Arc<Listener>);

impl IsTerminal for Tap {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Tap {
    /// Only WASI 0.3 uses this, and we do not link it.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

impl OutputStream for Tap {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.0(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_BUDGET)
    }
}

#[async_trait]
impl Pollable for Tap {
    async fn ready(&mut self) {}
}
