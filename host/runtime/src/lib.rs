//! Runs a component on Wasmtime with WASI, WASI USB and limits. The command and the benchmarks both use it,
//! so what is measured is what ships.

mod cache;
mod engine;
mod limits;
pub mod private;
mod sandbox;
mod state;
mod stdin;
mod stop;

pub use engine::{Runtime, Settings};
pub use limits::Limits;
pub use sandbox::Sandbox;
pub use state::State;
pub use stop::{Stop, Stopped};
pub use {wasmtime, wasmtime_wasi};
