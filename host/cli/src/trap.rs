//! Why a call into a stack ended without returning.

use usbstack_runtime::Stopped;
use usbstack_runtime::wasmtime::{FrameInfo, WasmBacktrace};

use crate::{Status, TRAPPED, advice, complain, failure};

/// The user asked to stop, which needs no message.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// A trap, as an error that ends the command with the exit code of one.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Trapped(String);

fn frames(error: &anyhow::Error) -> &[FrameInfo] {
    error.downcast_ref::<WasmBacktrace>().map_or(&[], WasmBacktrace::frames)
}

/// The error of a call into a stack, as [`Interrupted`] or [`Trapped`].
pub fn explained(error: anyhow::Error) -> anyhow::Error {
    if error.is::<Stopped>() { Interrupted.into() } else { Trapped(describe(&error)).into() }
}

fn describe(error: &anyhow::Error) -> String {
    // Only the innermost: if its module has no name, the next name is that of an innocent caller.
    let module = frames(error).first().and_then(|frame| frame.module().name()).unwrap_or("a component");
    // Cargo names a module NAME-HASH.wasm, with underscores for the hyphens in NAME.
    let from_cargo = module.strip_suffix(".wasm").and_then(|stem| stem.rsplit_once('-'));
    let culprit = from_cargo.map_or_else(|| module.to_owned(), |(name, _)| name.replace('_', "-"));
    format!("{culprit} was stopped: {}", advice::on_cause(error.root_cause()))
}

/// Says what happened, and gives the exit code for that.
pub fn report(error: &anyhow::Error) -> Status {
    if error.is::<Stopped>() {
        return failure::interrupted();
    }
    failure::fail("trap", describe(error));
    if std::env::var_os("USBSTACK_BACKTRACE").is_some_and(|value| !value.is_empty() && value != "0") {
        frames(error).iter().for_each(|frame| complain(format_args!("  in {}", frame.func_name().unwrap_or("?"))));
    }
    TRAPPED
}
