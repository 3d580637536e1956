//! Joins components as a `.wac` file says, and checks what each may touch.
//!
//! Composing reads types and never code, so it is quick enough for every start. Equal input gives equal bytes.

mod audit;
mod composer;
mod count;
mod error;
mod explain;
mod name;
mod power;
mod slot;
mod source;
mod stack;
mod wiring;

pub use audit::{Audit, Import, Part};
pub use composer::Composer;
pub use error::Error;
pub use power::Power;
pub use slot::Slot;
pub use stack::{Link, Stack};
