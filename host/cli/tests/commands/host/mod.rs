//! The host, as well-behaved and misbehaving components meet it.

mod cache;
mod core_size;
mod grants;
mod interface;
mod list;
mod misbehaving;
mod rig;
mod run_command;
