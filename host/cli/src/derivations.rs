//! Derives keys for the parts that hold a secret, within an allowance that only the user can change.

use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use usbstack_derivation::{Derivation, MEMORY_ALLOWANCE};
use usbstack_runtime::Computed;

/// For all the keys of one command. cryptsetup aims at two seconds a key slot, on the machine that made it.
const TIME_ALLOWANCE: Duration = Duration::from_secs(120);
/// No processor is faster, so work that would not fit at this pace is refused at once.
const STEP: Duration = Duration::from_nanos(50);
/// Each of a command's stacks asks for the same keys again.
const MAX_KEPT: usize = 256;
/// Of the passwords that those were derived from.
const MAX_KEPT_BYTES: usize = 32 << 20;

pub struct Allowance {
    memory: u64,
    /// `None` is for ever.
    time: Option<Duration>,
    spent: Duration,
    kept: Vec<(Derivation, String)>,
}

impl Allowance {
    /// The user's own limits take the place of the allowance.
    pub fn new(memory: Option<u64>, time: Option<Duration>) -> Self {
        let time = Some(time.unwrap_or(TIME_ALLOWANCE)).filter(|time| !time.is_zero());
        Self { memory: memory.unwrap_or(MEMORY_ALLOWANCE), time, spent: Duration::ZERO, kept: Vec::new() }
    }

    pub fn into_settings(self) -> Computed {
        let allowance = Mutex::new(self);
        Arc::new(move |key| Derivation::of_setting(key).map(|it| allowance.lock().unwrap().derive(it)).transpose())
    }

    fn derive(&mut self, derivation: Derivation) -> Result<String, String> {
        if let Some((_, key)) = self.kept.iter().find(|(known, _)| *known == derivation) {
            return Ok(key.clone());
        }
        if derivation.memory() > self.memory {
            let [needed, allowed] = [derivation.memory(), self.memory].map(ByteSize);
            return Err(format!(
                "deriving its key takes {needed} of memory, and {allowed} is allowed; --limit-memory changes that"
            ));
        }
        let (allowed, left) =
            self.time.map_or((Duration::MAX, Duration::MAX), |time| (time, time.saturating_sub(self.spent)));
        let too_slow =
            || format!("deriving its key takes more than the {allowed:?} allowed; --limit-compute changes that");
        if STEP.as_secs_f64() * derivation.steps() as f64 >= left.as_secs_f64() {
            return Err(too_slow());
        }
        // A derivation cannot be stopped, so one that runs out of time is left to end with the process.
        let ((sender, answer), work, start) = (mpsc::channel(), derivation.clone(), Instant::now());
        thread::spawn(move || sender.send(work.run()));
        let key = answer.recv_timeout(left);
        self.spent += start.elapsed();
        let key = hex::encode(key.map_err(|_| too_slow())??);
        let bytes: usize = self.kept.iter().map(|(known, _)| known.password.len() + known.salt.len()).sum();
        if self.kept.len() == MAX_KEPT || bytes > MAX_KEPT_BYTES {
            self.kept.clear();
        }
        self.kept.push((derivation, key.clone()));
        Ok(key)
    }
}
