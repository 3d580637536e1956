//! A back end that times what happens on each side of it.

use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use usbstack_backend::{
    Backend, Completion, Configuration, Device, DeviceInfo, Handle, Request, Result, Transfer, forward_handle,
};

#[derive(Clone, Copy, Default)]
pub struct Totals {
    /// In submitting, polling and dropping transfers.
    pub inside: Duration,
    /// From each such call to the next.
    pub outside: Duration,
    left: Option<Instant>,
}

#[derive(Clone, Default)]
pub struct Stopwatch(Arc<Mutex<Totals>>);

struct Timed<T>(T, Stopwatch);

impl Stopwatch {
    pub fn around(&self, backend: Arc<dyn Backend>) -> Arc<dyn Backend> {
        Arc::new(Timed(backend, self.clone()))
    }

    pub fn totals(&self) -> Totals {
        *self.0.lock().unwrap()
    }

    fn time<R>(&self, call: impl FnOnce() -> R) -> R {
        let entered = Instant::now();
        let result = call();
        let (left, mut totals) = (Instant::now(), self.0.lock().unwrap());
        let outside = totals.left.replace(left).map_or(Duration::ZERO, |before| entered - before);
        totals.outside += outside;
        totals.inside += left - entered;
        result
    }
}

/// Calls that are not on the data path.
macro_rules! untimed {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $type),*) -> $result {
            self.0.$name($($argument),*)
        }
    )*};
}

impl Backend for Timed<Arc<dyn Backend>> {
    fn devices(&self) -> Result<Vec<Arc<dyn Device>>> {
        Ok(self.0.devices()?.into_iter().map(|device| Arc::new(Timed(device, self.1.clone())) as _).collect())
    }
}

impl Device for Timed<Arc<dyn Device>> {
    untimed! {
        info() -> &DeviceInfo;
        configuration(index: u8) -> Result<Configuration>;
        active_configuration() -> Result<Configuration>;
    }

    fn open(&self) -> Result<Box<dyn Handle>> {
        Ok(Box::new(Timed(self.0.open()?, self.1.clone())))
    }
}

impl Handle for Timed<Box<dyn Handle>> {
    forward_handle!(|this| this.0);

    fn submit(&self, request: Request) -> Result<Box<dyn Transfer>> {
        self.1.time(|| Ok(Box::new(TimedTransfer(Some(self.0.submit(request)?), self.1.clone())) as _))
    }
}

/// It holds the transfer until that ends.
struct TimedTransfer(Option<Box<dyn Transfer>>, Stopwatch);

impl Transfer for TimedTransfer {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Completion> {
        self.1.time(|| {
            let polled = self.0.as_mut().expect("it is not polled after it is ready").poll(context);
            self.0.take_if(|_| polled.is_ready());
            polled
        })
    }

    fn cancel(&self) {
        self.0.iter().for_each(|transfer| transfer.cancel());
    }
}
