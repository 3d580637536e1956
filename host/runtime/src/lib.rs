//! Runs a component on Wasmtime with WASI, WASI USB and limits. The command and the benchmarks both use it,
//! so what is measured is what ships.

#![deny(missing_docs)]

mod cache;
mod engine;
mod file_io;
mod limits;
mod no_shortcuts;
pub mod private;
mod sandbox;
mod services;
mod state;
mod stdin;
mod stop;

pub use engine::{Runtime, Settings};
pub use file_io::BehindWriter;
pub use limits::{Exceeded, Limits};
pub use sandbox::Sandbox;
pub use services::{Computed, LogLevel, PartSettings, Services};
pub use state::State;
pub use stop::{Stop, Stopped};
pub use {wasmtime, wasmtime_wasi};
