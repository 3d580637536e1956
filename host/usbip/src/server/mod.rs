//! The server: a back end's devices, for one client each.

mod command;
mod export;
mod replies;
mod session;
mod zero_packet;

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use usbstack_backend::Backend;

use crate::error::Fault;
use crate::{Options, link};

/// A client has one for each device, and one for the list.
const MAX_CONNECTIONS: usize = 128;
/// A failed accept tends to fail again at once, as when file descriptors run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(500);

/// Exports every device of a back end but its hubs, on threads of its own.
///
/// Dropping it ends the connections, and returns once the devices are released.
pub struct Server {
    shared: Arc<Shared>,
    address: SocketAddr,
    acceptor: Option<JoinHandle<()>>,
}

struct Shared {
    backend: Arc<dyn Backend>,
    options: Options,
    /// The bus and address of each imported device.
    imported: Mutex<HashSet<(u8, u8)>>,
    stopping: AtomicBool,
}

impl Server {
    /// Serves the clients that connect to `listener`, until it is dropped.
    pub fn start(listener: TcpListener, backend: Arc<dyn Backend>, options: Options) -> io::Result<Self> {
        let address = listener.local_addr()?;
        let shared = Arc::new(Shared { backend, options, imported: Mutex::default(), stopping: false.into() });
        let accepting = shared.clone();
        let acceptor = thread::Builder::new().spawn(move || accepting.accept(&listener))?;
        Ok(Self { shared, address, acceptor: Some(acceptor) })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.stopping.store(true, Ordering::SeqCst);
        // Only a connection wakes a blocked accept on every system.
        let mut own = self.address;
        if own.ip().is_unspecified() {
            own.set_ip(if own.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        if let (Ok(_), Some(acceptor)) = (TcpStream::connect(own), self.acceptor.take()) {
            acceptor.join().unwrap();
        }
    }
}

impl Shared {
    fn accept(&self, listener: &TcpListener) {
        let connections = &Mutex::new(HashMap::new());
        thread::scope(|scope| {
            let start = |id: u64, (stream, client): (TcpStream, SocketAddr)| -> io::Result<()> {
                let mut open = connections.lock().unwrap();
                if open.len() >= MAX_CONNECTIONS {
                    self.options.log(format_args!("{client}: turned away, as {MAX_CONNECTIONS} connections are open"));
                    return Ok(());
                }
                let kept = stream.try_clone()?;
                thread::Builder::new().spawn_scoped(scope, move || {
                    match session::serve(self, stream, client) {
                        Ok(()) | Err(Fault::Closed) => {}
                        Err(fault) => self.options.log(format_args!("{client}: {fault}")),
                    }
                    connections.lock().unwrap().remove(&id);
                })?;
                open.insert(id, kept);
                Ok(())
            };
            for id in 0.. {
                let accepted = listener.accept();
                if self.stopping.load(Ordering::SeqCst) {
                    break;
                }
                if let Err(error) = accepted.and_then(|accepted| start(id, accepted)) {
                    self.options.log(format_args!("cannot accept a connection: {error}"));
                    thread::sleep(ACCEPT_PAUSE);
                }
            }
            connections.lock().unwrap().values().for_each(link::hang_up);
        });
    }
}
