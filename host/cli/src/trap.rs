//! Why a call into a stack ended without returning.

use std::sync::Mutex;

use usbstack_runtime::Stopped;
use usbstack_runtime::wasmtime::{FrameInfo, Trap, WasmBacktrace};

use crate::{Status, TRAPPED, advice, complain, failure};

/// What a part logged of its panic, which explains the trap that follows.
static LAST_PANIC: Mutex<Option<String>> = Mutex::new(None);

/// The user asked to stop, which needs no message.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// A trap, as an error that ends the command with the exit code of one.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Trapped(pub String);

/// `text` has the place and the message. `None` is that of a part that holds a secret.
pub fn note_panic(package: &str, text: Option<&str>) {
    *LAST_PANIC.lock().unwrap() = Some(match text {
        Some(text) => format!("{package} panicked at {text}"),
        None => format!("{package} panicked; the text is withheld, since it holds a secret"),
    });
}

fn frames(error: &anyhow::Error) -> &[FrameInfo] {
    error.downcast_ref::<WasmBacktrace>().map_or(&[], WasmBacktrace::frames)
}

/// The error of a call into a stack, as [`Interrupted`] or [`Trapped`].
pub fn explained(error: anyhow::Error) -> anyhow::Error {
    if error.is::<Stopped>() {
        return Interrupted.into();
    }
    print_backtrace(&error);
    Trapped(describe(&error)).into()
}

fn module_of(frame: &FrameInfo) -> Option<String> {
    let module = frame.module().name()?;
    // Cargo names a module NAME-HASH.wasm, with underscores for the hyphens in NAME.
    let from_cargo = module.strip_suffix(".wasm").and_then(|stem| stem.rsplit_once('-'));
    Some(from_cargo.map_or_else(|| module.to_owned(), |(name, _)| name.replace('_', "-")))
}

fn describe(error: &anyhow::Error) -> String {
    // Only the innermost: if its module has no name, the next name is that of an innocent caller.
    let culprit = frames(error).first().and_then(module_of).unwrap_or("a component".into());
    let is_abort = error.downcast_ref() == Some(&Trap::UnreachableCodeReached);
    let panic = LAST_PANIC.lock().unwrap().take().filter(|_| is_abort);
    format!("{culprit} was stopped: {}", panic.unwrap_or_else(|| advice::on_cause(error.root_cause())))
}

fn print_backtrace(error: &anyhow::Error) {
    if std::env::var_os("USBSTACK_BACKTRACE").is_none_or(|value| value.is_empty() || value == "0") {
        return;
    }
    for frame in frames(error) {
        // The alternate form leaves out the hash.
        let function = frame.func_name().map(|name| format!("{:#}", rustc_demangle::demangle(name)));
        let function = function.unwrap_or_else(|| format!("function {}", frame.func_index()));
        complain(format_args!("  in {function:.400} ({})", module_of(frame).as_deref().unwrap_or("unnamed")));
    }
}

/// Says what happened, and gives the exit code for that.
pub fn report(error: &anyhow::Error) -> Status {
    if error.is::<Stopped>() {
        return failure::interrupted();
    }
    failure::fail("trap", describe(error));
    print_backtrace(error);
    TRAPPED
}
