//! A sandbox's stdin, from a file or from another sandbox.

use std::future::poll_fn;
use std::io::{self, Read};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::task::{Context, Poll, Waker, ready};
use std::thread;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::mpsc;
use usbstack_files::shared::CHUNK;
use usbstack_runtime::Stop;
use usbstack_runtime::wasmtime_wasi::async_trait;
use usbstack_runtime::wasmtime_wasi::cli::{IsTerminal, StdinStream};
use usbstack_runtime::wasmtime_wasi::p2::{InputStream, Pollable, StreamError, StreamResult};

/// Pieces of a file that are read ahead.
const AHEAD: usize = 2;
/// Far more writes than one message between two stacks takes.
const PIPE_WRITES: usize = 64;
/// How soon a guest that waits for input learns of Ctrl-C.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

type Piece = io::Result<Bytes>;

#[derive(Clone)]
pub struct Feed {
    queue: Arc<Mutex<Queue>>,
    /// For a feed that an interrupt ends.
    stop: Option<Arc<OnceLock<Stop>>>,
}

struct Queue {
    pieces: mpsc::Receiver<Piece>,
    /// What has come and is not yet taken. The inner `None` is the end.
    next: Option<Option<Piece>>,
}

/// The other end of [`Feed::pipe`]. The feed ends when this is dropped.
#[derive(Clone)]
pub struct Pipe(mpsc::Sender<Piece>);

impl Pipe {
    /// It never waits, since the two sides take turns.
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        self.0.try_send(Ok(Bytes::copy_from_slice(bytes))).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    /// Ends the feed, though there are clones of this.
    pub fn close(self) {
        _ = self.0.try_send(Err(io::ErrorKind::BrokenPipe.into()));
    }
}

impl Feed {
    fn new(capacity: usize, stop: Option<Arc<OnceLock<Stop>>>) -> (mpsc::Sender<Piece>, Self) {
        let (sender, pieces) = mpsc::channel(capacity);
        (sender, Self { queue: Arc::new(Mutex::new(Queue { pieces, next: None })), stop })
    }

    /// An interrupt does not end it, so that both sides can clean up.
    pub fn pipe() -> (Pipe, Self) {
        let (sender, feed) = Self::new(PIPE_WRITES, None);
        (Pipe(sender), feed)
    }

    /// After an interrupt it fails in place of ending: Ctrl-C stops the writer of a pipe too, in the middle of its data.
    pub fn reading(mut source: impl Read + Send + 'static) -> Self {
        let (sender, feed) = Self::new(AHEAD, Some(Arc::default()));
        thread::spawn(move || {
            let mut buffer = vec![0; CHUNK as usize];
            loop {
                let piece = match source.read(&mut buffer) {
                    Ok(0) => return,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    read => read.map(|length| Bytes::copy_from_slice(&buffer[..length])),
                };
                if piece.is_err() | sender.blocking_send(piece).is_err() {
                    return;
                }
            }
        });
        feed
    }

    pub fn watch(&self, stop: Stop) {
        self.stop.iter().for_each(|slot| _ = slot.set(stop.clone()));
    }

    fn is_interrupted(&self) -> bool {
        self.stop.as_ref().and_then(|slot| slot.get()).is_some_and(Stop::requested)
    }

    fn poll(&self, context: &mut Context<'_>) -> Poll<()> {
        let mut queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        if queue.next.is_none() {
            queue.next = Some(ready!(queue.pieces.poll_recv(context)));
        }
        Poll::Ready(())
    }
}

impl IsTerminal for Feed {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdinStream for Feed {
    /// Only WASI 0.3 uses this, and we do not link it.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncRead + Send + Sync> {
        Box::new(tokio::io::empty())
    }

    fn p2_stream(&self) -> Box<dyn InputStream> {
        Box::new(self.clone())
    }
}

#[async_trait]
impl Pollable for Feed {
    async fn ready(&mut self) {
        while tokio::time::timeout(POLL_INTERVAL, poll_fn(|context| self.poll(context))).await.is_err()
            && !self.is_interrupted()
        {}
    }
}

#[async_trait]
impl InputStream for Feed {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        _ = self.poll(&mut Context::from_waker(Waker::noop()));
        let failure = |error: io::Error| Err(StreamError::LastOperationFailed(error.into()));
        let mut queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        match queue.next.take() {
            Some(Some(Ok(mut bytes))) => {
                let taken = bytes.split_to(size.min(bytes.len()));
                queue.next = (!bytes.is_empty()).then_some(Some(Ok(bytes)));
                Ok(taken)
            }
            Some(Some(Err(error))) => {
                queue.pieces.close();
                failure(error)
            }
            _ if self.is_interrupted() => failure(io::Error::other("interrupted")),
            Some(None) => Err(StreamError::Closed),
            None => Ok(Bytes::new()),
        }
    }
}
