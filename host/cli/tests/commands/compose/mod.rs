//! Composing, swapping, auditing and counting.

mod audit;
mod authority;
mod built_ins;
mod forge;
mod messages;
mod stats;
mod swapping;
