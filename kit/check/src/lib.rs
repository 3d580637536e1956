//! The rules of `usbstack check`, and the components that hold a driver to them.
//!
//! A *checker* stands directly on the driver, and calls it through bare bindings, which forgive nothing. Below a storage
//! driver lies the *rig*, which answers as the checker tells it to. Each [`Trial`] gets a new instance of the whole
//! stack, so that a trap costs only that trial.

mod bindings;
pub mod peripheral;
mod rules;
pub mod storage;

use std::io::Write;

use serde::{Deserialize, Serialize};
pub use usbstack_app::wasip2;
use usbstack_app::{Output, kind_name};

pub use rules::{FAULT_TRIALS, Name, RULES, Rule, Target, Trials};

/// A checker's one argument, in JSON.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trial {
    pub rule: Name,
    /// From 0. It picks the fault or seeds the mutation.
    pub number: u32,
    /// Whether the driver says which disks are its own.
    pub has_signature: bool,
    pub unit: Option<u8>,
    pub partition: Option<u32>,
}

/// What goes wrong below a driver. The host plays these on a device, and the rig on a disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// One call fails, or the endpoint stalls.
    Refusal,
    Unplug,
    /// The user interrupts one call, or the bus spoils one packet.
    Glitch,
}

impl Trial {
    /// The kinds take turns, and each then strikes a little later.
    pub fn fault(&self) -> (Fault, u32) {
        ([Fault::Refusal, Fault::Unplug, Fault::Glitch][self.number as usize % 3], self.number / 3)
    }
}

/// Why a trial did not pass. A checker's last line of output is a `Result<String, Stop>` in JSON, whose string is a remark.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Stop {
    /// The driver broke the rule.
    Broke(String),
    /// The driver gave an error. That breaks the rule too, unless the trial gave it a reason.
    Failed { kind: String, message: String },
    /// The rule has nothing to hold here.
    Skipped(String),
    /// The disk or the device is not the driver's.
    Unfit(String),
}

type Outcome<T = ()> = Result<T, Stop>;

macro_rules! from_errors {
    ($($error:ty),*) => {$(
        impl From<$error> for Stop {
            fn from(error: $error) -> Self {
                Self::Failed { kind: kind_name(error.kind), message: error.message }
            }
        }
    )*};
}

from_errors!(usbstack_storage::Error, usbstack_input::Error, usbstack_serial::Error);

/// Ends the trial unless the driver has done as it must.
macro_rules! require {
    ($holds:expr, $($otherwise:tt)+) => {
        if !$holds {
            return Err($crate::Stop::Broke(format!($($otherwise)+)));
        }
    };
}
use require;

/// `doing` must have failed with one of `kinds`, or with any if there are none.
fn refused<T>(doing: &str, result: Result<T, impl Into<Stop>>, kinds: &[&str]) -> Outcome {
    let wanted = if kinds.is_empty() { "an error".into() } else { format!("`{}`", kinds.join("` or `")) };
    match result.map_err(Into::into) {
        Ok(_) => Err(Stop::Broke(format!("{doing} succeeded, and must give {wanted}"))),
        Err(Stop::Failed { kind, .. }) if kinds.is_empty() || kinds.contains(&&*kind) => Ok(()),
        Err(Stop::Failed { kind, message }) => {
            Err(Stop::Broke(format!("{doing} gave `{kind}` ({message}), and must give {wanted}")))
        }
        Err(other) => Err(other),
    }
}

/// Where an error is a right answer too.
fn may_fail<T>(outcome: Outcome<T>) -> Outcome<Option<T>> {
    match outcome {
        Err(Stop::Failed { .. } | Stop::Skipped(_) | Stop::Unfit(_)) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Says what the trial is about to do, so that the host can tell even after a trap.
fn announce(circumstances: impl std::fmt::Display) {
    _ = writeln!(Output::stdout(), "{circumstances}");
}

#[doc(hidden)]
pub fn serve(check: fn(&Trial) -> Outcome<String>) -> Option<()> {
    let trial = serde_json::from_str(&wasip2::cli::environment::get_arguments().concat()).ok()?;
    Output::stdout().write_all(&serde_json::to_vec(&check(&trial)).ok()?).ok()
}

/// Exports a function of a [`Trial`] as a `wasi:cli` command.
#[macro_export]
macro_rules! checker {
    ($check:expr) => {
        struct Checker;
        impl $crate::wasip2::exports::cli::run::Guest for Checker {
            fn run() -> Result<(), ()> {
                $crate::serve($check).ok_or(())
            }
        }
        $crate::wasip2::cli::command::export!(Checker);
    };
}
