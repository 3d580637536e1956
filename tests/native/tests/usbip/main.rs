//! The USB/IP client and server, on loopback.

mod bad_clients;
mod client;
mod mutation;
mod server;
mod sessions;
mod storage;
mod takeover;
