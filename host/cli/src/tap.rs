//! An output stream for a sandbox that hands each write to a function.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use usbstack_runtime::wasmtime_wasi::async_trait;
use usbstack_runtime::wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use usbstack_runtime::wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

/// One read of a stick, and more than any line, even with the deepest path.
const WRITE_BUDGET: usize = 1 << 20;

type Listener = dyn Fn(&[u8]) -> io::Result<()> + Send + Sync;

#[derive(Clone)]
pub struct Tap {
    is_terminal: bool,
    listener: Arc<Listener>,
}

impl Tap {
    pub fn new(is_terminal: bool, listener: impl Fn(&[u8]) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self { is_terminal, listener: Arc::new(listener) }
    }
}

impl IsTerminal for Tap {
    fn is_terminal(&self) -> bool {
        self.is_terminal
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
        (self.listener)(&bytes).map_err(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => StreamError::Closed,
            _ => StreamError::LastOperationFailed(error.into()),
        })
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
