//! Moves both directions on one thread, by turns.

use std::io::{self, Write};

use usbstack_serial::{ErrorKind, MAX_CHUNK, Port};

use crate::Failure;

/// How long a read or a write may hold up the other direction.
pub const TURN_MS: u32 = 10;
/// Reads in one turn, so that a device that never falls silent cannot hold up writes.
const MAX_READS: usize = 128;
/// Input is still polled while a stuck device lets this much pile up, so that the user can quit.
const MAX_PENDING: usize = 2 * MAX_CHUNK;
/// In a row, before the port counts as broken. One disturbance can fail every read that a driver has queued.
const MAX_BUS_ERRORS: u32 = 256;

/// What a poll of the input finds.
#[non_exhaustive]
pub enum Input {
    /// It may be empty.
    Bytes(Vec<u8>),
    /// There is no more: send the rest, and wait for the answer.
    End,
    /// The user wants out now.
    Quit,
}

/// The bytes to send.
pub trait Source {
    /// Never blocks.
    fn poll(&mut self) -> io::Result<Input>;
}

pub fn relay(
    port: &mut impl Port,
    mut source: impl Source,
    out: impl Write,
    linger: f64,
    note: impl FnMut(&str),
) -> Result<(), Failure> {
    let mut receiver = Receiver { out, note, bus_errors: 0 };
    let linger_turns = (linger * 1000.0 / f64::from(TURN_MS)).ceil() as u64;
    let (mut pending, mut ended, mut silent_turns) = (Vec::new(), false, 0);
    loop {
        while !ended && pending.len() < MAX_PENDING {
            match source.poll().map_err(Failure::Stdin)? {
                Input::Bytes(bytes) if bytes.is_empty() => break,
                Input::Bytes(bytes) => pending.extend(bytes),
                Input::End => ended = true,
                Input::Quit => return Ok(()),
            }
        }
        let sent = if pending.is_empty() { 0 } else { port.write(&pending)? };
        let blocked = sent == 0 && !pending.is_empty();
        pending.drain(..sent);

        // A read that finds nothing costs a whole turn. So unless the device is waiting for us, stop at an echo's worth.
        let received = receiver.receive(port, if blocked { usize::MAX } else { sent })?;
        silent_turns = if ended && pending.is_empty() && received == 0 { silent_turns + 1 } else { 0 };
        if silent_turns >= linger_turns.max(1) {
            return Ok(());
        }
    }
}

/// The direction from the port to the output.
struct Receiver<W, N> {
    out: W,
    note: N,
    /// Bus errors since the last read that worked.
    bus_errors: u32,
}

impl<W: Write, N: FnMut(&str)> Receiver<W, N> {
    /// Reads at least once, and until there is `enough` or silence. Says how many bytes came.
    fn receive(&mut self, port: &mut impl Port, enough: usize) -> Result<usize, Failure> {
        let mut received = 0;
        for _ in 0..MAX_READS {
            let Some(bytes) = self.read(port)? else { continue };
            if bytes.is_empty() {
                break;
            }
            self.out.write_all(&bytes).and_then(|()| self.out.flush()).map_err(Failure::Stdout)?;
            received += bytes.len();
            if received >= enough {
                break;
            }
        }
        Ok(received)
    }

    /// `None` after a bus error. A run of them draws one warning.
    fn read(&mut self, port: &mut impl Port) -> Result<Option<Vec<u8>>, Failure> {
        match port.read() {
            Err(error) if error.kind == ErrorKind::Protocol && self.bus_errors < MAX_BUS_ERRORS => {
                if self.bus_errors == 0 {
                    (self.note)(&format!("{error}; going on, but some bytes may be lost"));
                }
                self.bus_errors += 1;
                Ok(None)
            }
            read => {
                self.bus_errors = 0;
                Ok(Some(read?))
            }
        }
    }
}
