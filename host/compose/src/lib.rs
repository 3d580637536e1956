//! Joins components as a `.wac` file says, and checks what each may touch.
//!
//! Composing reads types and never code, so it is quick enough for every start. Equal input gives equal bytes.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let composer = usbstack_compose::Composer::new(&[]).dep("example:app", std::fs::read("app.wasm")?);
//! let stack = composer.compose("my.wac", "package example:stack; export new example:app { ... }.run;")?;
//! std::fs::write("stack.wasm", stack.bytes())?;
//! # Ok(()) }
//! ```

#![deny(missing_docs)]

mod application;
mod audit;
mod complete;
mod composer;
mod count;
mod error;
mod explain;
mod name;
mod power;
mod service;
mod shortcuts;
mod slot;
mod source;
mod stack;
mod wiring;

pub use application::Application;
pub use audit::{Audit, Import, Part};
pub use composer::Composer;
pub use error::{Error, Remedy};
pub use power::Power;
pub use service::Service;
pub use slot::Slot;
pub use stack::{Link, Stack};
