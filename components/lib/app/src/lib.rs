//! What a `wasi:cli` application needs on `wasm32-unknown-unknown`, where std has no I/O.

#![deny(missing_docs)]

mod advice;
mod failure;
mod input;
mod output;

use std::fmt::Display;
use std::io::Write;

pub use advice::with_advice;
pub use failure::{JSON_ERRORS, error_line, fail, kind_name};
pub use input::Input;
pub use output::Output;
pub use usbstack_text::{folded, is_same_text, printable, printable_json};
pub use wasip2;

/// An exit code.
pub type Status = u8;

/// All that was asked for was done.
pub const SUCCESS: Status = 0;
/// Something failed, and stderr says what.
pub const FAILURE: Status = 1;

/// Exports `fn(Arguments) -> Status` as the component's command. `Arguments` is a clap parser.
///
/// To parse in another way, put a `fn(Vec<String>) -> Result<Arguments, clap::Error>` before it.
#[macro_export]
macro_rules! main {
    ($main:expr $(,)?) => {
        $crate::main!($crate::parse, $main);
    };
    ($parse:expr, $main:expr $(,)?) => {
        struct Application;
        impl $crate::wasip2::exports::cli::run::Guest for Application {
            fn run() -> ::std::result::Result<(), ()> {
                $crate::run_with($parse, $main)
            }
        }
        $crate::wasip2::cli::command::export!(Application);
    };
}

#[doc(hidden)]
#[expect(clippy::result_unit_err, reason = "this is the type of wasi:cli/run")]
pub fn run<A: clap::Parser>(main: impl FnOnce(A) -> Status) -> Result<(), ()> {
    run_with(parse, main)
}

#[doc(hidden)]
pub fn parse<A: clap::Parser>(words: Vec<String>) -> Result<A, clap::Error> {
    A::try_parse_from(words)
}

#[doc(hidden)]
#[expect(clippy::result_unit_err, reason = "this is the type of wasi:cli/run")]
pub fn run_with<A>(
    parse: impl FnOnce(Vec<String>) -> Result<A, clap::Error>,
    main: impl FnOnce(A) -> Status,
) -> Result<(), ()> {
    std::panic::set_hook(Box::new(|panic| complain(panic)));
    let status = match parse(wasip2::cli::environment::get_arguments()) {
        Ok(arguments) => main(arguments),
        Err(usage) => {
            let mut output = if usage.use_stderr() { Output::stderr() } else { Output::stdout() };
            _ = output.write_all(usage.to_string().as_bytes());
            usage.exit_code() as Status
        }
    };
    match status {
        SUCCESS => Ok(()),
        FAILURE => Err(()),
        other => {
            wasip2::cli::exit::exit_with_code(other);
            Err(())
        }
    }
}

/// Writes one line on stderr. The message may quote a device: it is made printable here.
pub fn complain(message: impl Display) {
    // With stderr gone there is nowhere left to report to.
    _ = Output::stderr().write_all(format!("usbstack: {}\n", printable(&with_advice(message))).as_bytes());
}

/// The value of an environment variable.
pub fn variable(name: &str) -> Option<String> {
    wasip2::cli::environment::get_environment().into_iter().find_map(|(key, value)| (key == name).then_some(value))
}
