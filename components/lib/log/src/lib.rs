//! Sends the records of the `log` crate, and panics, to `wasi:logging`. Only a component can call this.
//!
//! A driver's library logs with `log::warn!` and the like, and its `component.rs` calls [`to_host`].

#![deny(missing_docs)]

use bindings::wasi::logging::logging::{self, Level};

#[allow(unsafe_code, missing_docs)]
mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit/logging",
        inline: "package usbstack:bindings; world log { import wasi:logging/logging@0.1.0-draft; }",
        generate_all,
    });
}

struct Host;

impl log::Log for Host {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let level = match record.level() {
            log::Level::Error => Level::Error,
            log::Level::Warn => Level::Warn,
            log::Level::Info => Level::Info,
            log::Level::Debug => Level::Debug,
            log::Level::Trace => Level::Trace,
        };
        logging::log(level, "", &record.args().to_string());
    }

    fn flush(&self) {}
}

/// A trap carries no text, so the host keeps this message to explain the one that follows.
fn log_panic(panic: &std::panic::PanicHookInfo<'_>) {
    let place = panic.location().map(ToString::to_string).unwrap_or_default();
    logging::log(Level::Critical, "panic", &format!("{place}: {}", panic.payload_as_str().unwrap_or_default()));
}

/// Starts passing records and panics on. Later calls do nothing.
pub fn to_host() {
    std::panic::set_hook(Box::new(log_panic));
    _ = log::set_logger(&Host);
    log::set_max_level(log::LevelFilter::Trace);
}
