//! The libraries know no command line, so the flags that would help are added here.

use std::error::Error;

use usbstack_compose::Remedy;
use usbstack_runtime::Exceeded;

pub fn on_composing(error: &usbstack_compose::Error) -> String {
    match error.remedy() {
        Some(Remedy::Trust(package)) => format!("{error}; if you mean to allow that, pass --trust {package}"),
        Some(Remedy::Supply(package)) => format!("{error}; supply it with --dep {package}=FILE"),
        _ => error.to_string(),
    }
}

pub fn on_cause(cause: &(dyn Error + 'static)) -> String {
    match cause.downcast_ref() {
        Some(Exceeded::Memory(_)) => format!("{cause}; --limit-memory allows more"),
        Some(Exceeded::Compute(_)) => {
            format!("{cause}; USBSTACK_BACKTRACE=1 shows where, and --limit-compute allows more")
        }
        _ => cause.downcast_ref().map_or_else(|| cause.to_string(), on_composing),
    }
}

/// An error and its causes, on one line.
pub fn on_failure(error: &anyhow::Error) -> String {
    error.chain().map(on_cause).collect::<Vec<_>>().join(": ")
}
