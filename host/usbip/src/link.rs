//! The two halves of a connection. Neither waits without limit in the middle of a message.

use std::io::{self, BufRead, BufReader, ErrorKind, IoSlice, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use socket2::{SockRef, TcpKeepalive};
use zerocopy::{FromBytes, IntoBytes};

use crate::error::Fault;

/// Holds many small messages. Large payloads bypass it.
const BUFFER: usize = 16 << 10;
/// What a peer must move within its patience, so that a trickle can't hold a connection.
const STRIDE: usize = 64 << 10;

pub fn split(stream: TcpStream, patience: Duration) -> io::Result<(Incoming, Outgoing)> {
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(patience))?;
    stream.set_write_timeout(Some(patience))?;
    // An idle peer sends nothing, so only TCP can log that its machine has gone. It counts in seconds.
    let (socket, idle) = (SockRef::from(&stream), patience.max(Duration::from_secs(1)));
    let keepalive = TcpKeepalive::new().with_time(idle).with_interval(idle);
    // Older versions of Windows, and Wine, refuse any other number of tries than their ten.
    socket.set_tcp_keepalive(&if cfg!(windows) { keepalive } else { keepalive.with_retries(2) })?;
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(Some(3 * idle))?;
    let reader = BufReader::with_capacity(BUFFER, stream.try_clone()?);
    Ok((Incoming { reader, patience }, Outgoing { stream, patience }))
}

/// Ends both directions, which wakes every thread that is blocked on them.
pub fn hang_up(stream: &TcpStream) {
    // It fails only if the connection has ended already.
    stream.shutdown(Shutdown::Both).ok();
}

pub struct Incoming {
    reader: BufReader<TcpStream>,
    patience: Duration,
}

impl Incoming {
    /// Waits for the start of a message. `false` if the patience ran out first.
    pub fn arrives(&mut self) -> Result<bool, Fault> {
        loop {
            return match self.reader.fill_buf() {
                Ok([]) => Err(Fault::Closed),
                Ok(_) => Ok(true),
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) if error.kind() == TIMEOUT => Ok(false),
                Err(error) => Err(explain(error, Fault::Closed, Fault::Silent)),
            };
        }
    }

    /// Waits for the start of a message that the peer owes.
    pub fn expect(&mut self) -> Result<(), Fault> {
        if self.arrives()? { Ok(()) } else { Err(Fault::Silent) }
    }

    pub fn read<T: FromBytes + IntoBytes>(&mut self) -> Result<T, Fault> {
        let mut value = T::new_zeroed();
        self.fill(value.as_mut_bytes())?;
        Ok(value)
    }

    /// The caller bounds `count`.
    pub fn read_many<T: FromBytes + IntoBytes + Clone>(&mut self, count: usize) -> Result<Vec<T>, Fault> {
        let mut values = vec![T::new_zeroed(); count];
        self.fill(values.as_mut_bytes())?;
        Ok(values)
    }

    fn fill(&mut self, mut buffer: &mut [u8]) -> Result<(), Fault> {
        let mut pace = Pace::new(self.patience);
        while !buffer.is_empty() {
            let count = pace.step(|| self.reader.read(buffer));
            buffer = &mut buffer[count.map_err(|error| explain(error, Fault::Truncated, Fault::Silent))?..];
        }
        Ok(())
    }
}

pub struct Outgoing {
    stream: TcpStream,
    patience: Duration,
}

impl Outgoing {
    /// Sends all the parts from where they lie, in one system call if they fit.
    pub fn send<'a>(&mut self, parts: impl IntoIterator<Item = &'a [u8]>) -> Result<(), Fault> {
        let mut slices: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).map(IoSlice::new).collect();
        let (mut rest, mut pace) = (&mut slices[..], Pace::new(self.patience));
        while !rest.is_empty() {
            let count = pace.step(|| self.stream.write_vectored(rest));
            IoSlice::advance_slices(
                &mut rest,
                count.map_err(|error| explain(error, Fault::Closed, Fault::NotReading))?,
            );
        }
        Ok(())
    }

    pub fn stream(&self) -> &TcpStream {
        &self.stream
    }
}

/// How a socket reports that its own timeout ran out.
const TIMEOUT: ErrorKind = if cfg!(windows) { ErrorKind::TimedOut } else { ErrorKind::WouldBlock };

fn explain(error: io::Error, closed: Fault, slow: Fault) -> Fault {
    use ErrorKind::*;
    match error.kind() {
        UnexpectedEof | ConnectionReset | ConnectionAborted | BrokenPipe => closed,
        WouldBlock | TimedOut => slow,
        _ => Fault::Io(error),
    }
}

/// Holds one message to a [`STRIDE`] for each span of patience.
struct Pace {
    patience: Duration,
    since: Instant,
    moved: usize,
}

impl Pace {
    fn new(patience: Duration) -> Self {
        Self { patience, since: Instant::now(), moved: 0 }
    }

    fn step(&mut self, call: impl FnOnce() -> io::Result<usize>) -> io::Result<usize> {
        if self.moved >= STRIDE {
            *self = Self::new(self.patience);
        } else if self.since.elapsed() > self.patience {
            return Err(ErrorKind::TimedOut.into());
        }
        match call() {
            Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
            Err(error) if error.kind() == ErrorKind::Interrupted => Ok(0),
            result => result.inspect(|count| self.moved += count),
        }
    }
}
