//! The exFAT and FAT drivers, built natively, against other people's formatters and checkers.

mod image;
mod model;
mod raw;
