//! Composing, swapping, auditing and counting.

mod audit;
mod authority;
mod built_ins;
pub mod forge;
mod messages;
mod shortcuts;
mod stats;
mod swapping;
