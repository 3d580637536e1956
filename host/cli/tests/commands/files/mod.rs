//! The commands for files, through the real binary.

mod bad_input;
mod copying;
mod editing;
mod hostile;
mod messages;
mod reading;
mod start;
