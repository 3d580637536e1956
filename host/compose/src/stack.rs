use wasmparser::{Validator, WasmFeatures};

use crate::{Error, Part};

/// A composed stack that passed its check.
#[derive(Debug)]
pub struct Stack {
    pub(crate) bytes: Vec<u8>,
    pub(crate) parts: Vec<Part>,
    pub(crate) links: Vec<Link>,
}

/// Calls from one part to another.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Link {
    /// The name of the part that answers.
    pub supplier: String,
    /// The name of the part that calls.
    pub user: String,
    /// Its short name, such as `block`.
    pub interface: String,
    /// If it is counted, the name of the stack's export `func() -> tuple<u64, u64, u64>`,
    /// which gives its calls, its data bytes copied by value and its data bytes handed off.
    pub counter: Option<String>,
    /// If it is counted, the name of the stack's export `func() -> tuple<u64, u64>`, which gives the nanoseconds
    /// that its calls took, and those that were spent on reading the clock for them.
    pub timer: Option<String>,
}

impl Stack {
    /// The whole stack as one component.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Each comes after those that supply it. Counters are not among them.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// From the bottom up.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// Validates all of it, code included. A runtime does that anyway; this is for a stack that goes to a file.
    pub fn validate(&self) -> Result<(), Error> {
        let result = Validator::new_with_features(WasmFeatures::all()).validate_all(&self.bytes);
        result.map(drop).map_err(|error| Error::new(format!("the stack is not valid: {}", crate::error::chain(&error))))
    }
}
