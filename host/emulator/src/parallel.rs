//! A bus whose devices work beside their caller, as hardware does.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use usbstack_backend::{
    Backend, Completion, Configuration, Device, DeviceInfo, Handle, Request, Result, Transfer, forward_handle,
};

use crate::Emulator;

/// A transfer of this size takes longer than waking a thread does.
const LARGE: u32 = 128 << 10;
/// The transfers after a large one that go to the thread too: its status, and the next command, which reads the image.
const FOLLOWING: usize = 2;
/// Waking a thread costs about as much, so a wait spins for this long first.
const SPIN: Duration = Duration::from_micros(100);

/// Has large transfers answered on a thread of the device's own, so that an image is read or written while the caller
/// works on. An invalid one then fails when it is awaited, and not when it is submitted.
pub struct Parallel(pub Emulator);

struct ParallelDevice(Arc<dyn Device>);

struct ParallelHandle {
    worker: Arc<Worker>,
    thread: Mutex<Option<thread::JoinHandle<()>>>,
    /// How many more small transfers go to the thread.
    following: AtomicUsize,
}

struct Worker {
    handle: Box<dyn Handle>,
    queue: Mutex<VecDeque<(Request, Arc<Job>)>>,
    /// Those in the queue, and the one in hand.
    unfinished: AtomicUsize,
    is_closed: AtomicBool,
    changed: Condvar,
}

#[derive(Default)]
struct Job {
    is_submitted: AtomicBool,
    state: Mutex<State>,
    submitted: Condvar,
}

#[derive(Default)]
struct State {
    waker: Option<Waker>,
    running: Option<Box<dyn Transfer>>,
    /// Taken at once where it can be, since polling later would wait for the device's next transfer.
    completion: Option<Completion>,
}

struct ParallelTransfer(Arc<Job>);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn spin_until(is_ready: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_ready() && start.elapsed() < SPIN {
        thread::yield_now();
    }
}

impl Backend for Parallel {
    fn devices(&self) -> Result<Vec<Arc<dyn Device>>> {
        Ok(self.0.devices()?.into_iter().map(|device| Arc::new(ParallelDevice(device)) as _).collect())
    }
}

impl Device for ParallelDevice {
    fn info(&self) -> &DeviceInfo {
        self.0.info()
    }

    fn configuration(&self, index: u8) -> Result<Configuration> {
        self.0.configuration(index)
    }

    fn active_configuration(&self) -> Result<Configuration> {
        self.0.active_configuration()
    }

    fn open(&self) -> Result<Box<dyn Handle>> {
        let (queue, unfinished, is_closed, changed, thread, following) = Default::default();
        let worker = Arc::new(Worker { handle: self.0.open()?, queue, unfinished, is_closed, changed });
        Ok(Box::new(ParallelHandle { worker, thread, following }))
    }
}

impl Worker {
    fn serve(&self) {
        loop {
            spin_until(|| self.unfinished.load(SeqCst) > 0);
            let queue =
                self.changed.wait_while(lock(&self.queue), |queue| queue.is_empty() && !self.is_closed.load(SeqCst));
            let Some((request, job)) = queue.unwrap_or_else(PoisonError::into_inner).pop_front() else { return };
            job.start(self.handle.submit(request));
            self.change(|_| _ = self.unfinished.fetch_sub(1, SeqCst));
        }
    }

    fn change(&self, change: impl FnOnce(&mut VecDeque<(Request, Arc<Job>)>)) {
        change(&mut lock(&self.queue));
        self.changed.notify_all();
    }

    /// The device, once it has been given every transfer.
    fn idle(&self) -> &dyn Handle {
        drop(self.changed.wait_while(lock(&self.queue), |_| self.unfinished.load(SeqCst) > 0));
        &*self.handle
    }
}

impl Job {
    fn start(&self, submitted: Result<Box<dyn Transfer>>) {
        let (running, completion) = match submitted {
            Ok(mut running) => match running.poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(completion) => (None, Some(completion)),
                Poll::Pending => (Some(running), None),
            },
            Err(error) => (None, Some(Completion::failed(error))),
        };
        let mut state = lock(&self.state);
        (state.running, state.completion) = (running, completion);
        self.is_submitted.store(true, SeqCst);
        self.submitted.notify_all();
        state.waker.take().into_iter().for_each(Waker::wake);
    }

    fn once_submitted(&self) -> MutexGuard<'_, State> {
        let state = self.submitted.wait_while(lock(&self.state), |_| !self.is_submitted.load(SeqCst));
        state.unwrap_or_else(PoisonError::into_inner)
    }
}

impl Handle for ParallelHandle {
    fn submit(&self, request: Request) -> Result<Box<dyn Transfer>> {
        let following = self.following.load(SeqCst);
        self.following.store(if request.length >= LARGE { FOLLOWING } else { following.saturating_sub(1) }, SeqCst);
        if request.length < LARGE && following == 0 && self.worker.unfinished.load(SeqCst) == 0 {
            return self.worker.handle.submit(request);
        }
        let job = Arc::<Job>::default();
        self.worker.change(|queue| {
            queue.push_back((request, job.clone()));
            self.worker.unfinished.fetch_add(1, SeqCst);
        });
        lock(&self.thread).get_or_insert_with(|| {
            let worker = self.worker.clone();
            thread::spawn(move || worker.serve())
        });
        Ok(Box::new(ParallelTransfer(job)))
    }

    forward_handle!(|this| this.worker.idle());
}

impl Drop for ParallelHandle {
    /// The thread shares the device, which must be closed when this returns.
    fn drop(&mut self) {
        self.worker.change(|_| self.worker.is_closed.store(true, SeqCst));
        // A model's panic has been reported.
        _ = lock(&self.thread).take().map(thread::JoinHandle::join);
    }
}

impl Transfer for ParallelTransfer {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Completion> {
        spin_until(|| self.0.is_submitted.load(SeqCst));
        let state = &mut *lock(&self.0.state);
        match (state.completion.take(), &mut state.running) {
            (Some(completion), _) => Poll::Ready(completion),
            (None, Some(running)) => running.poll(context),
            (None, None) => {
                state.waker = Some(context.waker().clone());
                Poll::Pending
            }
        }
    }

    fn cancel(&self) {
        self.0.once_submitted().running.iter().for_each(|running| running.cancel());
    }

    fn is_pending(&self) -> bool {
        self.0.once_submitted().running.as_ref().is_some_and(|running| running.is_pending())
    }
}

impl Drop for ParallelTransfer {
    fn drop(&mut self) {
        self.0.once_submitted().running = None;
    }
}
