//! A host on which nothing takes long, and which tells how long it would have taken.

use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use usbstack_backend::{
    Backend, Completion, Configuration, Device, DeviceInfo, Error, Handle, Request, Result, Transfer, forward_handle,
};
use usbstack_emulator::Emulator;
use usbstack_native::Native;
use usbstack_usb::{self as usb, Host};

/// Changes how a transfer ended before the driver sees it.
pub type Tamper = Box<dyn FnMut(&mut Completion) + Send>;

/// What the driver has done, and what is to be done to it.
#[derive(Default)]
pub struct Log {
    /// The sum of its pauses and of the timeouts that it sat through.
    pub time: Duration,
    pub awaits: u64,
    /// Bytes that awaits have given it.
    pub received: usize,
    /// Transfers that were submitted and not yet awaited or dropped, and the most there have been.
    pub live: usize,
    pub most_live: usize,
    pub opens: u32,
    /// The await, counted from 1, that fails as on Ctrl-C.
    pub interrupt_at: Option<u64>,
    /// Real time that an await allows, for a stick that holds back something that it will send.
    pub grace: Duration,
    /// As a grant for part of a device does.
    pub refuse_resets: bool,
    pub tamper: Option<Tamper>,
}

#[derive(Clone)]
pub struct TestHost {
    native: Native,
    log: Arc<Mutex<Log>>,
}

struct Watched<T> {
    inner: T,
    log: Arc<Mutex<Log>>,
}

struct Running {
    inner: Box<dyn Transfer>,
    handle: Weak<dyn Handle>,
    deadline: Duration,
}

impl TestHost {
    pub fn new(bus: &Emulator) -> Self {
        let log = Arc::<Mutex<Log>>::default();
        Self { native: Native::new(Arc::new(Watched { inner: bus.clone(), log: log.clone() })), log }
    }

    pub fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap()
    }
}

impl Host for TestHost {
    type Transfer = <Native as Host>::Transfer;
    type Handle = <Native as Host>::Handle;
    type Device = <Native as Host>::Device;

    fn devices(&self) -> usb::Result<Vec<Self::Device>> {
        self.native.devices()
    }

    fn now(&self) -> Duration {
        self.log().time
    }

    fn pause(&self, duration: Duration) {
        self.log().time += duration;
    }
}

impl<T> Watched<T> {
    fn watch<U>(&self, inner: U) -> Watched<U> {
        Watched { inner, log: self.log.clone() }
    }
}

impl Backend for Watched<Emulator> {
    fn devices(&self) -> Result<Vec<Arc<dyn Device>>> {
        Ok(self.inner.devices()?.into_iter().map(|device| Arc::new(self.watch(device)) as _).collect())
    }
}

impl Device for Watched<Arc<dyn Device>> {
    fn info(&self) -> &DeviceInfo {
        self.inner.info()
    }

    fn configuration(&self, index: u8) -> Result<Configuration> {
        self.inner.configuration(index)
    }

    fn active_configuration(&self) -> Result<Configuration> {
        self.inner.active_configuration()
    }

    fn open(&self) -> Result<Box<dyn Handle>> {
        self.log.lock().unwrap().opens += 1;
        Ok(Box::new(self.watch(Arc::<dyn Handle>::from(self.inner.open()?))))
    }
}

impl Handle for Watched<Arc<dyn Handle>> {
    forward_handle!(|this| this.inner; configuration, set_configuration, claim_interface, release_interface, set_alternate,
        clear_halt, alloc_streams, free_streams, kernel_driver_active, detach_kernel_driver, attach_kernel_driver);

    fn reset(&self) -> Result<()> {
        if self.log.lock().unwrap().refuse_resets { Err(Error::Access) } else { self.inner.reset() }
    }

    fn submit(&self, mut request: Request) -> Result<Box<dyn Transfer>> {
        let timeout = request.timeout.take().expect("a transfer without a timeout could hang");
        let inner = self.inner.submit(request)?;
        let mut log = self.log.lock().unwrap();
        log.live += 1;
        log.most_live = log.most_live.max(log.live);
        let running = Running { inner, handle: Arc::downgrade(&self.inner), deadline: log.time + timeout };
        Ok(Box::new(Counted(self.watch(running))))
    }
}

struct Counted(Watched<Running>);

impl Running {
    /// The driver is waiting, so what has not ended after the grace never will: the clock jumps to its timeout.
    fn end(&mut self, context: &mut Context<'_>, log: &mut Log) -> Completion {
        if let Poll::Ready(completion) = self.inner.poll(context) {
            return completion;
        }
        std::thread::sleep(log.grace);
        // Any call makes the bus catch up, however busy the machine is.
        let _ = self.handle.upgrade().map(|handle| handle.configuration());
        self.inner.cancel();
        let Poll::Ready(mut completion) = self.inner.poll(context) else { panic!("a paced stick needs a real clock") };
        if completion.status == Err(Error::Interrupted) {
            completion.status = Err(Error::Timeout);
            log.time = self.deadline.max(log.time);
        }
        completion
    }
}

impl Transfer for Counted {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Completion> {
        let log = &mut *self.0.log.lock().unwrap();
        log.awaits += 1;
        if log.interrupt_at == Some(log.awaits) {
            return Poll::Ready(Completion::failed(Error::Interrupted));
        }
        let mut completion = self.0.inner.end(context, log);
        if let Some(tamper) = &mut log.tamper {
            tamper(&mut completion);
        }
        log.received += completion.data.len();
        Poll::Ready(completion)
    }

    fn cancel(&self) {
        self.0.inner.inner.cancel();
    }

    fn is_pending(&self) -> bool {
        self.0.inner.inner.is_pending()
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        if let Ok(mut log) = self.0.log.lock() {
            log.live -= 1;
        }
    }
}
