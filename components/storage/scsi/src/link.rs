//! A transport, with recovery and retries around it.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use usbstack_storage::{Error, ErrorKind, Result};
use usbstack_usb::Host;

use crate::sense::Remedy;
use crate::{Command, Outcome, Sense, TransferOf, Transport};

/// Tries for a command that the drive fails for no lasting reason, and as many for one that needs a reset.
const MAX_ATTEMPTS: u32 = 4;
/// Fewer, because each costs a whole timeout.
const MAX_TIMEOUTS: u32 = 3;
/// How long a silent device gets to answer TEST UNIT READY, with a reset before each. A hard disk may need the last.
const PING_TIMEOUTS_MS: [u32; 3] = [2_000, 4_000, 15_000];
/// How long a unit may take to become ready.
const MAX_WAIT: Duration = Duration::from_secs(15);
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

pub type Attempt<T> = Result<Outcome<TransferOf<T>>>;
/// The drive's last word on a command.
pub type Answer = std::result::Result<Vec<u8>, Sense>;

pub struct Link<T: Transport> {
    host: T::Host,
    pub transport: T,
    /// The unit of each unfinished command, oldest first.
    unfinished: VecDeque<u8>,
    needs_recovery: bool,
    /// It stopped answering, so commands fail at once rather than after a timeout each.
    pub silent: bool,
    /// An interrupt came where it could not be reported.
    interrupted: bool,
    medium_changes: BTreeMap<u8, u32>,
    /// Why a unit first lost a cached write. It says so only once, and we no longer have the bytes.
    pub lost_writes: BTreeMap<u8, Sense>,
}

/// Whether nothing more should be tried in this call.
pub fn is_final(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Interrupted | ErrorKind::Disconnected)
}

impl<T: Transport> Link<T> {
    pub fn new(host: T::Host, transport: T) -> Self {
        let (unfinished, medium_changes, lost_writes) = Default::default();
        Self {
            host,
            transport,
            unfinished,
            needs_recovery: false,
            silent: false,
            interrupted: false,
            medium_changes,
            lost_writes,
        }
    }

    pub fn unfinished(&self) -> usize {
        self.unfinished.len()
    }

    /// Tells one medium in a unit from the next.
    pub fn medium(&self, unit: u8) -> u32 {
        self.medium_changes.get(&unit).copied().unwrap_or(0)
    }

    pub fn check_medium(&self, unit: u8, medium: u32) -> Result<()> {
        if medium == self.medium(unit) {
            return Ok(());
        }
        Err(ErrorKind::NoMedium.because("the medium was removed or changed while it was open"))
    }

    /// Drops an error that has no caller to go to. An interrupt is kept for the next call.
    pub fn keep_interrupt<R>(&mut self, result: Result<R>) {
        self.interrupted |= result.is_err_and(|error| error.kind == ErrorKind::Interrupted);
    }

    pub fn report_interrupt(&mut self) -> Result<()> {
        if std::mem::take(&mut self.interrupted) { Err(usbstack_usb::Error::Interrupted.into()) } else { Ok(()) }
    }

    pub fn start(&mut self, command: &Command, data: &[u8]) -> Result<()> {
        if self.silent {
            return Err(ErrorKind::Timeout.because("the device has stopped answering; plug it in again"));
        }
        command.medium.map_or(Ok(()), |medium| self.check_medium(command.unit, medium))?;
        self.recover()?;
        self.unfinished.push_back(command.unit);
        self.guarded(|transport| transport.start(command, data))
    }

    pub fn advance(&mut self) -> Result<()> {
        if self.unfinished.is_empty() { Ok(()) } else { self.guarded(T::advance) }
    }

    pub fn finish(&mut self, hand_off: bool) -> Attempt<T> {
        let unit = self.unfinished.pop_front().expect("a command was started");
        let outcome = self.guarded(|transport| transport.finish(hand_off))?;
        if let Outcome::Failed(sense) = outcome {
            if sense.is_medium_change() {
                self.medium_changes.insert(unit, self.medium(unit).wrapping_add(1));
            }
            if sense.is_lost_write() {
                self.lost_writes.entry(unit).or_insert(sense);
            }
        }
        Ok(outcome)
    }

    /// Recovers at once from an error, so that the device is fit for its next user even if this call is our last.
    fn guarded<R>(&mut self, call: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        call(&mut self.transport).inspect_err(|_| {
            self.unfinished.clear();
            self.needs_recovery = true;
            let recovered = self.recover();
            self.keep_interrupt(recovered);
        })
    }

    fn recover(&mut self) -> Result<()> {
        if self.needs_recovery {
            self.transport.recover().map_err(|error| match error.kind {
                ErrorKind::Interrupted | ErrorKind::Disconnected => error,
                _ => error.context("cannot reset the device"),
            })?;
            self.needs_recovery = false;
        }
        Ok(())
    }

    /// One try, by value. No other command may be unfinished.
    pub fn attempt(&mut self, command: &Command, data: &[u8]) -> Attempt<T> {
        self.start(command, data)?;
        self.finish(false)
    }

    /// Tries until it works or there is no hope.
    pub fn run(&mut self, command: &Command, data: &[u8]) -> Result<Vec<u8>> {
        let first = self.attempt(command, data);
        Ok(self.retry_after(command, data, first)??)
    }

    /// A drive may drop what it could not write, so a retry saves the rest of its cache but proves nothing.
    pub fn synchronize_cache(&mut self, unit: u8, medium: u32) -> Result<Answer> {
        let command = Command::synchronize_cache(unit, medium);
        let attempt = |link: &mut Self| {
            let attempt = link.attempt(&command, &[]);
            if let Ok(Outcome::Failed(sense)) = attempt
                && sense.is_fault()
            {
                link.lost_writes.entry(unit).or_insert(sense);
            }
            attempt
        };
        let first = attempt(self);
        self.retry(&command, first, attempt)
    }

    /// Goes on from a first try. The outer error is the transport's.
    pub fn retry_after(&mut self, command: &Command, data: &[u8], first: Attempt<T>) -> Result<Answer> {
        self.retry(command, first, |link| link.attempt(command, data))
    }

    fn retry(
        &mut self,
        command: &Command,
        mut attempt: Attempt<T>,
        again: impl Fn(&mut Self) -> Attempt<T>,
    ) -> Result<Answer> {
        // Counted apart, so that earlier failures never cost the try that follows a reset.
        let (mut failures, mut resets, mut timeouts, mut waited) = (0, 0, 0, Duration::ZERO);
        let may_repeat = |count: &mut u32, most| {
            *count += 1;
            *count < most
        };
        loop {
            match attempt {
                Ok(Outcome::Done(bytes)) if bytes.len() >= command.needed as usize => return Ok(Ok(bytes)),
                Ok(Outcome::Failed(sense)) => match sense.remedy() {
                    Remedy::Retry if may_repeat(&mut failures, MAX_ATTEMPTS) => {}
                    remedy @ (Remedy::Wait | Remedy::Start) if waited < MAX_WAIT => {
                        match self.wait_for(command.unit, remedy, waited) {
                            Ok(pause) => waited += pause,
                            Err(error) => {
                                attempt = Err(error);
                                continue;
                            }
                        }
                    }
                    _ => return Ok(Err(sense)),
                },
                Ok(_) if may_repeat(&mut failures, MAX_ATTEMPTS) => {}
                Ok(_) => return Err(self.short_transfer()),
                Err(error) => match error.kind {
                    ErrorKind::Stall | ErrorKind::Protocol if may_repeat(&mut resets, MAX_ATTEMPTS) => {}
                    ErrorKind::Timeout if !self.silent => {
                        self.silent = !self.answers(command.unit)?;
                        if self.silent || !may_repeat(&mut timeouts, MAX_TIMEOUTS) {
                            return Err(error);
                        }
                    }
                    _ => return Err(error),
                },
            }
            self.report_interrupt()?;
            attempt = again(self);
        }
    }

    /// Pauses for longer each time, and not at all the first: a unit attention is over once it is reported.
    fn wait_for(&mut self, unit: u8, remedy: Remedy, waited: Duration) -> Result<Duration> {
        if remedy == Remedy::Start
            && let Err(error) = self.attempt(&Command::start_unit(unit), &[])
            && (is_final(&error) || error.kind == ErrorKind::Timeout)
        {
            return Err(error);
        }
        let pause = waited.min(LONGEST_PAUSE);
        if !pause.is_zero() {
            self.host.pause(pause);
        }
        Ok(pause.max(SHORTEST_PAUSE))
    }

    /// A drive can hang on one bad block and still serve the others, so ask whether it is there at all.
    fn answers(&mut self, unit: u8) -> Result<bool> {
        for timeout_ms in PING_TIMEOUTS_MS {
            match self.attempt(&Command::ping(unit, timeout_ms), &[]) {
                Err(error) if is_final(&error) => return Err(error),
                Err(error) if error.kind == ErrorKind::Timeout => {}
                _ => return Ok(true),
            }
        }
        Ok(false)
    }

    fn short_transfer(&self) -> Error {
        let advice = self.transport.short_transfer_advice().map(|advice| format!("; {advice}")).unwrap_or_default();
        ErrorKind::Protocol.because(format!("the device keeps moving less data than it should{advice}"))
    }
}
