//! One command's three phases (5.3), and what real devices do to them.
//!
//! A transfer can be awaited only once, and only alone. So a status read that is queued behind a read's data gets
//! a short timeout: if the status went elsewhere, or never comes, the data transfer tells what happened.

use std::time::Duration;

use usbstack_scsi::{Command, Direction, Outcome};
use usbstack_storage::Result;
use usbstack_usb::{self as usb, Error, Handle, Host, Request, Transfer, TransferType};
use zerocopy::IntoBytes;

use crate::wrapper::{CommandWrapper, Status};
use crate::{BulkOnly, Mode};

pub const FIRST_STATUS_TIMEOUT_MS: u32 = 250;
const MAX_STATUS_TIMEOUT_MS: u32 = 4000;
/// An await that takes longer than this had to wait for the device.
const COPY_TIME: Duration = Duration::from_millis(10);
/// 5.3.3: how often the status is asked for, after the read that was queued.
const MAX_STATUS_READS: u32 = 2;
/// A submit copies its bytes before any moves, so a large write leads with this many, in whole packets.
/// They keep the bus busy while the rest is copied.
const LEAD: usize = 128 << 10;

/// A command in flight. A phase is `None` if it is over, or not submitted yet.
pub struct Exchange<T> {
    pub command: Command,
    tag: u32,
    wrapper: Option<T>,
    data: Option<T>,
    /// After `data`, so that it is dropped later: else the rest would move up into its place.
    lead: Option<T>,
    status: Option<T>,
    /// When the queued status read of a read gives up.
    status_deadline: Option<Duration>,
}

/// How the data phase ended.
#[derive(Default)]
struct Moved {
    bytes: Vec<u8>,
    stalled: bool,
    /// What the status read behind a stall had got. Windows clears a stall by itself, so that read goes on.
    status: Option<Vec<u8>>,
    /// It was still under way when the queued status read gave up.
    late: bool,
}

/// Ends a read, and gives any bytes that it has got.
fn bytes_so_far(read: impl Transfer) -> usb::Result<Option<Vec<u8>>> {
    let is_cut_short = read.cut_short();
    match read.wait() {
        // Then the interrupt is the user's.
        Err(Error::Interrupted) if !is_cut_short => Err(Error::Interrupted),
        result => Ok(result.ok().filter(|bytes| !bytes.is_empty())),
    }
}

impl<H: Host> BulkOnly<H> {
    pub(crate) fn submit(&mut self, command: &Command, data: &[u8]) -> Result<Exchange<H::Transfer>> {
        self.tag = self.tag.wrapping_add(1);
        let together = self.mode != Mode::Stepwise;
        let send = |bytes| Request::write(TransferType::Bulk, self.bulk_out, bytes).timeout_ms(command.timeout_ms);
        let wrapper = CommandWrapper::new(self.tag, command, self.shortest_cdb);
        let mut wrapper = Some(self.handle.submit(send(wrapper.as_bytes()))?);
        wrapper.take_if(|_| !together).map(Transfer::wait).transpose()?;
        let mut lead = None;
        let data = match command.direction {
            // With room for a status that comes in place of the data.
            Direction::In => Some(self.receive(command.length.max(Status::LENGTH), command.timeout_ms)?),
            Direction::Out if together && data.len() >= 2 * LEAD => {
                let (first, rest) = data.split_at(LEAD);
                // It must not time out before the rest does.
                lead = Some(self.handle.submit(send(first).timeout_ms(2 * command.timeout_ms))?);
                Some(self.handle.submit(send(rest))?)
            }
            Direction::Out => Some(self.handle.submit(send(data))?),
            Direction::None => None,
        };
        let queued_behind_data = together && command.direction == Direction::In;
        let status_deadline =
            queued_behind_data.then(|| self.host.now() + Duration::from_millis(self.status_timeout_ms.into()));
        let timeout_ms = if queued_behind_data { self.status_timeout_ms } else { command.timeout_ms };
        let status = together.then(|| self.receive(Status::LENGTH, timeout_ms)).transpose()?;
        Ok(Exchange { command: *command, tag: self.tag, wrapper, data, lead, status, status_deadline })
    }

    fn receive(&self, length: u32, timeout_ms: u32) -> usb::Result<H::Transfer> {
        self.handle.submit(Request::read(TransferType::Bulk, self.bulk_in, length).timeout_ms(timeout_ms))
    }

    /// Whether the command passed, and what it moved.
    pub(crate) fn complete(
        &mut self,
        mut exchange: Exchange<H::Transfer>,
        hand_off: bool,
    ) -> Result<(bool, Outcome<H::Transfer>)> {
        // 5.3.1: a command that is not taken needs reset recovery.
        exchange.wrapper.take().map(Transfer::wait).transpose()?;
        let mut first_status = None;
        if hand_off && self.mode == Mode::HandOff {
            first_status = exchange.status.take().map(Transfer::wait);
            match &first_status {
                Some(Ok(bytes)) if self.is_clean(bytes, exchange.tag) => {
                    self.just_reset = false;
                    return Ok((true, Outcome::Held(exchange.data.expect("only reads are handed off"))));
                }
                Some(Err(error @ (Error::Interrupted | Error::NoDevice))) => return Err((*error).into()),
                // Whether it was only slow is not known yet.
                Some(Err(Error::Timeout)) => {}
                _ => self.mode = Mode::ByValue,
            }
        }
        let mut moved = self.data_phase(&mut exchange)?;
        if first_status.is_some() && !moved.late {
            self.mode = Mode::ByValue;
        }
        let status = match moved.status.take().or_else(|| Status::split_from(&mut moved.bytes, exchange.command.length))
        {
            Some(status) => status,
            None => self.status_phase(&mut exchange, first_status, &moved)?,
        };
        let status = Status::parse(&status, exchange.tag)?;
        self.just_reset = false;
        Ok((status.passed, self.outcome(&exchange.command, status, moved)))
    }

    fn is_clean(&self, status: &[u8], tag: u32) -> bool {
        Status::parse(status, tag).is_ok_and(|status| status.passed && (status.residue == 0 || self.ignores_residue))
    }

    fn data_phase(&mut self, exchange: &mut Exchange<H::Transfer>) -> Result<Moved> {
        let Some(data) = exchange.data.take() else { return Ok(Moved::default()) };
        // Only a read needs the time. After a write, the bus is idle until the next command.
        let timing = exchange.status_deadline.map(|time| (self.host.now(), time));
        let result = data.wait();
        // Once the rest has gone, so has the lead. After an error, dropping the lead is enough.
        let lead = exchange.lead.take().filter(|_| result.is_ok());
        let result = lead.map_or(result, Transfer::wait);
        match result {
            Ok(bytes) => {
                let late = timing.is_some_and(|(began, status_deadline)| {
                    let ended = self.host.now();
                    ended - began > COPY_TIME && ended >= status_deadline
                });
                Ok(Moved { bytes, late, ..Moved::default() })
            }
            // 6.7.2, 6.7.3: clear the halt, then read the status.
            Err(Error::Pipe) => {
                let is_in = exchange.command.direction == Direction::In;
                let status = exchange.status.take_if(|_| is_in).map(bytes_so_far).transpose()?.flatten();
                self.handle.clear_halt(if is_in { self.bulk_in } else { self.bulk_out })?;
                Ok(Moved { stalled: true, status, ..Moved::default() })
            }
            Err(error) => Err(error.into()),
        }
    }

    /// 5.3.3. `first` is what the queued status read gave, if it was awaited already.
    fn status_phase(
        &mut self,
        exchange: &mut Exchange<H::Transfer>,
        first: Option<usb::Result<Vec<u8>>>,
        moved: &Moved,
    ) -> Result<Vec<u8>> {
        let mut answer = first
            .filter(|first| first.is_ok() || !moved.stalled)
            .or_else(|| exchange.status.take().map(Transfer::wait));
        let gave_up = answer == Some(Err(Error::Timeout)) && exchange.status_deadline.is_some();
        answer.take_if(|_| gave_up);
        let mut reads = 0;
        let status = loop {
            match answer {
                Some(Ok(bytes)) if !bytes.is_empty() || reads == MAX_STATUS_READS => break bytes,
                Some(Err(Error::Pipe)) if reads < MAX_STATUS_READS => self.handle.clear_halt(self.bulk_in)?,
                Some(Err(error)) => return Err(error.into()),
                // Some devices end even a complete data phase with an empty packet.
                Some(Ok(_)) | None => {}
            }
            reads += 1;
            answer = Some(self.receive(Status::LENGTH, exchange.command.timeout_ms).and_then(Transfer::wait));
        };
        if gave_up && moved.late {
            self.status_timeout_ms = MAX_STATUS_TIMEOUT_MS.min(self.status_timeout_ms * 2);
        } else if gave_up {
            // The data was there in time and the status was there for the asking: the queued read was lost.
            self.mode = Mode::Stepwise;
        }
        Ok(status)
    }

    fn outcome(&mut self, command: &Command, status: Status, mut moved: Moved) -> Outcome<H::Transfer> {
        let complete = moved.bytes.len() == command.length as usize;
        self.ignores_residue |= status.passed && status.residue != 0 && complete && command.has_fixed_length();
        let residue = if self.ignores_residue { 0 } else { status.residue };
        let all_crossed = if command.direction == Direction::Out { !moved.stalled } else { complete };
        self.suspect_residue = residue != 0 && all_crossed;
        if command.direction == Direction::Out && (moved.stalled || residue != 0) {
            return Outcome::Short;
        }
        // 6.7.2: what the residue covers is padding.
        moved.bytes.truncate(command.length.saturating_sub(residue) as usize);
        Outcome::Done(moved.bytes)
    }
}
