//! A job as a `wasi:cli` command: its one argument is the job and its output the outcome, both in JSON.

use std::io::Write;

use usbstack_app::Output;
pub use usbstack_app::wasip2;
pub use usbstack_usb::Wasi;

use crate::{Clock, Job, Outcome, Result};

/// Exports a job that runs on what the component imports from a driver.
#[macro_export]
macro_rules! application {
    ($job:ty, $imported:expr) => {
        $crate::command!(|job: $job, now| job.run($imported, now));
    };
}

/// Exports a job that has the drivers linked in.
#[macro_export]
macro_rules! monolith {
    ($job:ty) => {
        $crate::command!(|job: $job, now| $crate::Job::run_with_drivers(&job, $crate::guest::Wasi, now));
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! command {
    ($run:expr) => {
        use $crate::guest::wasip2;
        struct Command;
        impl wasip2::exports::cli::run::Guest for Command {
            fn run() -> Result<(), ()> {
                $crate::guest::serve($run).map_err(drop)
            }
        }
        wasip2::cli::command::export!(Command);
    };
}

pub fn serve<J: Job>(run: impl FnOnce(J, Clock) -> Result<Outcome>) -> Result<()> {
    let job = serde_json::from_str(&wasip2::cli::environment::get_arguments().concat())?;
    let outcome = run(job, wasip2::clocks::monotonic_clock::now).map_err(|error| error.to_string());
    Ok(Output::stdout().write_all(&serde_json::to_vec(&outcome)?)?)
}
