use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use usbstack_backend::{Backend, Handle};
use usbstack_emulator::{Emulator, Port};
use usbstack_usbip::{Options, Remote, Server};

use crate::usbip::scripted::Scripted;

/// Far longer than anything takes, even on a loaded machine.
pub(crate) const GIVE_UP: Duration = Duration::from_secs(30);

/// Waits until `attempt` gives something.
#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(start.elapsed() < GIVE_UP, "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub(crate) fn listen() -> TcpListener {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap()
}

/// A server on a free port of the loopback address.
pub fn serve(backend: impl Backend + 'static, options: Options) -> Server {
    Server::start(listen(), Arc::new(backend), options).unwrap()
}

/// What a client or a server has reported.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    /// Options that report here. With no `patience`, it is so long that no heartbeat or timeout happens.
    pub fn options(&self, patience: Option<Duration>) -> Options {
        let (mut options, lines) = (Options::default(), self.0.clone());
        options.patience = patience.unwrap_or(4 * GIVE_UP);
        options.report = Arc::new(move |line| lines.lock().unwrap().push(line.into()));
        options
    }

    pub fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// Waits for a line that contains `text`.
    #[track_caller]
    pub fn expect(&self, text: &str) {
        let (start, found) = (Instant::now(), || self.lines().iter().any(|line| line.contains(text)));
        eventually(|| (found() || start.elapsed() > GIVE_UP / 2).then_some(()));
        assert!(found(), "no {text:?} in {:#?}", self.lines());
    }
}

/// Our server, with a scripted device as `1-1`.
pub struct Rig {
    pub server: Server,
    pub bus: Emulator,
    pub device: Port<Scripted>,
    pub server_log: Log,
    pub client_log: Log,
}

impl Rig {
    pub fn new(patience: Option<Duration>) -> Self {
        let (bus, server_log) = (Emulator::new(), Log::default());
        let device = bus.plug(Scripted::default());
        let server = serve(bus.clone(), server_log.options(patience));
        Self { server, bus, device, server_log, client_log: Log::default() }
    }

    pub fn client(&self, address: SocketAddr) -> Remote {
        Remote::connect_with(&address.to_string(), self.client_log.options(None)).unwrap()
    }

    /// The first device at `address`, with both interfaces claimed and its isochronous endpoints selected.
    pub fn open(&self, address: SocketAddr) -> Box<dyn Handle> {
        let handle = self.client(address).devices().unwrap()[0].open().unwrap();
        handle.claim_interface(0).and(handle.claim_interface(1)).and(handle.set_alternate(1, 1)).unwrap();
        handle
    }
}
