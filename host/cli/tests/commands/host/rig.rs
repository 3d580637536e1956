use std::sync::{Arc, LazyLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use usbstack_backend::{Backend, Setup, Speed, TransferKind};
use usbstack_emulator::{Descriptors, Emulator, Model, Reply, Token};
use usbstack_runtime::wasmtime::component::Component;
use usbstack_runtime::wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use usbstack_runtime::{Limits, Runtime, Sandbox, Settings, Stop};
use usbstack_wasi_usb::{Grants, UsbCtx, UsbLimits};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut settings = Settings::default();
    settings.cache = Some(crate::common::scratch("cache"));
    Runtime::new(&settings).unwrap()
});
pub static PROBE: LazyLock<Component> = LazyLock::new(|| compile(usbstack_test_artifacts::bytes("probe")));
pub static PROBE_OTHER_NAME: LazyLock<Component> =
    LazyLock::new(|| compile(usbstack_test_artifacts::bytes("probe-other-name")));

pub fn compile(bytes: &[u8]) -> Component {
    RUNTIME.compile(bytes).unwrap()
}

/// Takes whatever is sent, and answers every control request and every IN but those on [`SILENT`].
pub struct Obliging(pub Descriptors);

pub const SILENT: u8 = 0x85;

impl Model for Obliging {
    fn descriptors(&self) -> Descriptors {
        self.0.clone()
    }

    fn control(&mut self, token: &mut Token, setup: Setup, _: &[u8]) -> Reply {
        if setup.request_type & 0x80 == 0 { Reply::Ack } else { Reply::Data(vec![1; token.length]) }
    }

    fn read(&mut self, token: &mut Token) -> Reply {
        if token.endpoint == SILENT { Reply::Nak } else { Reply::Data(vec![1; token.length]) }
    }

    fn write(&mut self, _: &mut Token, _: &[u8]) -> Reply {
        Reply::Ack
    }
}

/// Storage on interface 0, with streams; a keyboard on 1; audio on 2. Its second configuration has only storage.
pub fn composite(product: u16) -> Obliging {
    let descriptors = Descriptors::new(Speed::Super, 0x1209, product)
        .interface(0, 0, [8, 6, 0x50])
        .kernel_driver()
        .bulk_streams(0x81, 2)
        .bulk(0x02)
        .bulk(SILENT)
        .interface(1, 0, [3, 1, 1])
        .kernel_driver()
        .endpoint(0x83, TransferKind::Interrupt, 8, 1)
        .interface(2, 0, [1, 2, 0])
        .interface(2, 1, [1, 2, 0])
        .endpoint(0x84, TransferKind::Isochronous, 192, 1)
        .configuration()
        .interface(0, 0, [8, 6, 0x50]);
    Obliging(descriptors)
}

/// One interface of one class.
pub fn plain(product: u16, class: u8) -> Obliging {
    Obliging(Descriptors::new(Speed::High, 0x1209, product).interface(0, 0, [class, 0, 0]).bulk(0x81))
}

pub struct Rig {
    pub bus: Emulator,
    pub grants: Grants,
    pub limits: Limits,
    pub usb_limits: UsbLimits,
    pub component: Component,
}

pub struct Running {
    stdout: MemoryOutputPipe,
    pub stop: Stop,
    thread: JoinHandle<anyhow::Result<u8>>,
}

impl Rig {
    /// An empty bus. Rules are separated by spaces.
    pub fn new(allow: &str, deny: &str) -> Self {
        let rules = |text: &str| text.split_whitespace().map(|rule| rule.parse().unwrap()).collect::<Vec<_>>();
        let grants = Grants::default().allow(rules(allow)).deny(rules(deny));
        Self {
            bus: Emulator::new(),
            grants,
            limits: Limits::DEFAULT,
            usb_limits: UsbLimits::DEFAULT,
            component: PROBE.clone(),
        }
    }

    pub fn with(self, model: impl Model) -> Self {
        self.bus.plug(model);
        self
    }

    pub fn start(&self, steps: &[&str]) -> Running {
        let stdout = MemoryOutputPipe::new(1 << 20);
        let mut wasi = Sandbox::wasi();
        wasi.arg("probe").args(steps).stdout(stdout.clone());
        let usb = UsbCtx::new(Arc::new(self.bus.clone()), self.grants.clone()).with_limits(self.usb_limits);
        let mut sandbox = Sandbox::new(&RUNTIME, wasi, usb, self.limits).unwrap();
        let (stop, component) = (sandbox.stop(), self.component.clone());
        let thread = thread::spawn(move || {
            let instance = sandbox.instantiate(&component)?;
            let command = sandbox.command(&instance)?;
            sandbox.run(&command)
        });
        Running { stdout, stop, thread }
    }

    /// Runs steps written "STEP -> RESULT". One without an arrow must give "ok".
    #[track_caller]
    pub fn check(&self, script: &[&str]) {
        let pairs: Vec<_> = script.iter().map(|line| line.split_once(" -> ").unwrap_or((line, "ok"))).collect();
        let steps: Vec<_> = pairs.iter().map(|pair| pair.0).collect();
        let lines = self.start(&steps).finish();
        assert_eq!(steps.into_iter().zip(lines.iter().map(String::as_str)).collect::<Vec<_>>(), pairs);
    }

    /// Whether the first device can be opened, and has its kernel driver on interface 0.
    pub fn is_given_back(&self) -> bool {
        self.bus.devices().unwrap()[0].open().unwrap().kernel_driver_active(0).unwrap()
    }
}

impl Running {
    pub fn lines(&self) -> Vec<String> {
        String::from_utf8_lossy(&self.stdout.contents()).lines().map(String::from).collect()
    }

    pub fn wait_for_lines(&self, count: usize) {
        let start = Instant::now();
        while self.lines().len() < count {
            assert!(start.elapsed() < Duration::from_secs(60), "stuck after {:?}", self.lines());
            thread::sleep(Duration::from_millis(2));
        }
    }

    pub fn finish(self) -> Vec<String> {
        let stdout = self.stdout.clone();
        assert_eq!(self.thread.join().unwrap().unwrap(), 0);
        String::from_utf8_lossy(&stdout.contents()).lines().map(String::from).collect()
    }

    /// Why it was stopped.
    pub fn trap(self) -> String {
        self.thread.join().unwrap().unwrap_err().root_cause().to_string()
    }
}
