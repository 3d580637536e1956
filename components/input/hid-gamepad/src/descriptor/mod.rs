//! Report descriptors. Section numbers are those of HID 1.11.

mod field;
mod item;
mod parser;

use std::fmt;

pub use field::{Field, Logical, Usage};

/// What a report descriptor says about input reports.
#[derive(Debug)]
pub struct Descriptor {
    /// The usage of each top-level application collection.
    pub applications: Vec<Usage>,
    /// The input fields that carry data, in the descriptor's order.
    pub fields: Vec<Field>,
    /// Whether reports start with an id.
    pub numbered: bool,
    /// The bytes in each input report, counting its id, by id. 0 where there is no such report.
    pub input_lengths: [u32; 256],
}

/// Where and how a descriptor is malformed.
#[derive(Debug, PartialEq, Eq)]
pub struct Malformed {
    /// Of the item at fault, in bytes.
    pub offset: usize,
    pub reason: &'static str,
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "malformed report descriptor at offset {}: {}", self.offset, self.reason)
    }
}

impl std::error::Error for Malformed {}

impl Descriptor {
    /// Time and memory are linear in the descriptor's length, whatever counts and ranges it declares.
    pub fn parse(bytes: &[u8]) -> Result<Self, Malformed> {
        parser::parse(bytes)
    }

    /// A report's id, and as much of the report as is declared. `None` if it is short.
    #[inline(always)]
    pub fn identify<'a>(&self, report: &'a [u8]) -> Option<(u8, &'a [u8])> {
        let id = if self.numbered { *report.first()? } else { 0 };
        Some((id, report.get(..self.input_lengths[usize::from(id)] as usize)?))
    }

    pub fn longest_input(&self) -> u32 {
        self.input_lengths.into_iter().max().unwrap_or(0)
    }
}
