//! A TCP proxy that adds latency, and takes no bandwidth.

use std::io::{IoSliceMut, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::fd::AsRawFd;
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt};
use nix::sys::time::{TimeVal, TimeValLike};

use crate::usbip::rig::listen;

/// A sleep overshoots by up to this much, so the end of each delay is spent awake.
const SLEEP_ERROR: Duration = Duration::from_micros(150);
const CHUNK: usize = 256 << 10;

pub struct DelayProxy {
    address: SocketAddr,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    streams: Vec<TcpStream>,
    sent: usize,
    holds_replies: bool,
    is_stopped: bool,
}

impl DelayProxy {
    /// Delays each direction by half of `round_trip`.
    pub fn start(server: SocketAddr, round_trip: Duration) -> Self {
        let (listener, shared) = (listen(), Arc::<Shared>::default());
        let proxy = Self { address: listener.local_addr().unwrap(), shared: shared.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !shared.state.lock().unwrap().is_stopped) {
                let Ok(server) = TcpStream::connect(server) else { continue };
                shared.state.lock().unwrap().streams.extend([&client, &server].map(|each| each.try_clone().unwrap()));
                shared.carry(client.try_clone().unwrap(), server.try_clone().unwrap(), round_trip / 2, false);
                shared.carry(server, client, round_trip / 2, true);
            }
        });
        proxy
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Bytes that clients have sent.
    pub fn sent(&self) -> usize {
        self.shared.state.lock().unwrap().sent
    }

    /// While this is on, nothing reaches a client.
    pub fn hold_replies(&self, hold: bool) {
        self.shared.state.lock().unwrap().holds_replies = hold;
        self.shared.changed.notify_all();
    }

    /// Breaks the open connections. New ones work.
    pub fn cut(&self) {
        for stream in self.shared.state.lock().unwrap().streams.drain(..) {
            stream.shutdown(Shutdown::Both).ok();
        }
    }
}

impl Drop for DelayProxy {
    fn drop(&mut self) {
        self.shared.state.lock().unwrap().is_stopped = true;
        self.hold_replies(false);
        self.cut();
        TcpStream::connect(self.address).ok();
    }
}

/// Reads, and says how long ago the kernel received the last of these bytes.
/// The delay counts from then, or the proxy's own waking and copying would lengthen it.
fn receive(stream: &TcpStream, buffer: &mut [u8]) -> nix::Result<(usize, Duration)> {
    let (mut parts, mut control) = ([IoSliceMut::new(buffer)], nix::cmsg_space!(TimeVal));
    let message = recvmsg::<()>(stream.as_raw_fd(), &mut parts, Some(&mut control), MsgFlags::empty())?;
    let waited = message.cmsgs()?.find_map(|control| match control {
        ControlMessageOwned::ScmTimestamp(time) => {
            (UNIX_EPOCH + Duration::from_micros(time.num_microseconds() as u64)).elapsed().ok()
        }
        _ => None,
    });
    Ok((message.bytes, waited.unwrap_or_default()))
}

impl Shared {
    fn carry(self: &Arc<Self>, from: TcpStream, mut to: TcpStream, delay: Duration, is_reply: bool) {
        to.set_nodelay(true).unwrap();
        setsockopt(&from, sockopt::ReceiveTimestamp, &true).unwrap();
        let (line, delayed) = mpsc::channel::<(Instant, Vec<u8>)>();
        let (reading, writing) = (self.clone(), self.clone());
        thread::spawn(move || {
            let mut buffer = vec![0; CHUNK];
            while let Ok((count @ 1.., waited)) = receive(&from, &mut buffer) {
                let due = Instant::now() + delay.saturating_sub(waited);
                reading.state.lock().unwrap().sent += if is_reply { 0 } else { count };
                if line.send((due, buffer[..count].to_vec())).is_err() {
                    break;
                }
            }
        });
        thread::spawn(move || {
            for (due, bytes) in delayed {
                thread::sleep(due.saturating_duration_since(Instant::now() + SLEEP_ERROR));
                while Instant::now() < due {
                    thread::yield_now();
                }
                drop(writing.changed.wait_while(writing.state.lock().unwrap(), |now| is_reply && now.holds_replies));
                if to.write_all(&bytes).is_err() {
                    break;
                }
            }
            to.shutdown(Shutdown::Write).ok();
        });
    }
}
