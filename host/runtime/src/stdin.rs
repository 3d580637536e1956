//! The process's stdin, which ends when the guest is interrupted.

use bytes::Bytes;
use wasmtime_wasi::cli::{IsTerminal, StdinStream};
use wasmtime_wasi::p2::{InputStream, Pollable, StreamError, StreamResult};

use crate::stop::{Stage, Stop};

pub(crate) struct Stdin(pub Stop);

impl IsTerminal for Stdin {
    fn is_terminal(&self) -> bool {
        std::io::stdin().is_terminal()
    }
}

impl StdinStream for Stdin {
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncRead + Send + Sync> {
        std::io::stdin().async_stream()
    }

    fn p2_stream(&self) -> Box<dyn InputStream> {
        Box::new(Stream { inner: std::io::stdin().p2_stream(), stop: self.0.clone() })
    }
}

struct Stream {
    inner: Box<dyn InputStream>,
    stop: Stop,
}

#[wasmtime_wasi::async_trait]
impl Pollable for Stream {
    async fn ready(&mut self) {
        tokio::select! {
            () = self.inner.ready() => {}
            () = self.stop.reached(Stage::Interrupted) => {}
        }
    }
}

#[wasmtime_wasi::async_trait]
impl InputStream for Stream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        if self.stop.requested() { Err(StreamError::Closed) } else { self.inner.read(size) }
    }
}
