//! Moves both directions on one thread, by turns.

use std::io::{self, Write};

use usbstack_serial::{MAX_CHUNK, Port};

use crate::Failure;

/// How long a read or a write may hold up the other direction.
pub const TURN_MS: u32 = 10;
/// Reads in one turn, so that a device that never falls silent cannot hold up writes.
const MAX_READS: usize = 128;
/// Input is still polled while a stuck device lets this much pile up, so that the user can quit.
const MAX_PENDING: usize = 2 * MAX_CHUNK;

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

pub fn relay(port: &mut impl Port, mut source: impl Source, mut out: impl Write, linger: f64) -> Result<(), Failure> {
    let patience = (linger * 1000.0 / f64::from(TURN_MS)).ceil() as u64;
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
        let received = receive(port, &mut out, if blocked { usize::MAX } else { sent })?;
        silent_turns = if ended && pending.is_empty() && received == 0 { silent_turns + 1 } else { 0 };
        if silent_turns >= patience.max(1) {
            return Ok(());
        }
    }
}

/// Reads at least once, and until there is `enough` or silence. Says how many bytes came.
fn receive(port: &mut impl Port, out: &mut impl Write, enough: usize) -> Result<usize, Failure> {
    let mut received = 0;
    for _ in 0..MAX_READS {
        let bytes = port.read()?;
        if bytes.is_empty() {
            break;
        }
        out.write_all(&bytes).and_then(|()| out.flush()).map_err(Failure::Stdout)?;
        received += bytes.len();
        if received >= enough {
            break;
        }
    }
    Ok(received)
}
