//! The commands for files, through the real binary.

mod bad_input;
mod copying;
mod editing;
mod faults;
mod hostile;
mod losing_nothing;
mod messages;
mod operands;
mod reading;
mod record;
mod second_stick;
mod selecting;
mod showing;
mod start;
mod write_behind;
