//! Bytes by value, in either form.

use std::borrow::Cow;
use std::ops::Range;

use zerocopy::IntoBytes;

use crate::{ErrorKind, Line, MAX_PAYLOAD, Packed, Payload, Result};

const LINE: usize = size_of::<Line>();

impl Packed {
    /// Copies `bytes` into 64-byte lines, and pads the last.
    pub fn new(bytes: &[u8]) -> Self {
        let (whole, rest) = bytes.as_chunks::<LINE>();
        let mut last = [0; LINE];
        last[..rest.len()].copy_from_slice(rest);
        let all = whole.iter().chain((!rest.is_empty()).then_some(&last));
        let lines = all.map(|line| -> Line { zerocopy::transmute!(*line) }).collect();
        Self { lines, length: bytes.len() as u32 }
    }

    /// The bytes that are really there, whatever `length` claims.
    pub fn as_bytes(&self) -> &[u8] {
        let all = self.lines.as_bytes();
        all.get(..self.length as usize).unwrap_or(all)
    }
}

impl Payload {
    /// Copies `bytes` into lines, the form that crosses a link fastest.
    pub fn copy_of(bytes: &[u8]) -> Self {
        Self::Lines(Packed::new(bytes))
    }

    /// The number of bytes that it writes.
    pub fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Lines(packed) => packed.as_bytes().len(),
            Self::Zeros(length) => *length as usize,
        }
    }

    /// Whether it writes no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes in `range`, which must lie within the payload.
    pub fn bytes(&self, range: Range<usize>) -> Cow<'_, [u8]> {
        match self {
            Self::Bytes(bytes) => bytes[range].into(),
            Self::Lines(packed) => packed.as_bytes()[range].into(),
            Self::Zeros(_) => vec![0; range.len()].into(),
        }
    }

    /// The part in `range`, in the same form. The whole costs no copy.
    pub fn slice(&self, range: Range<usize>) -> Cow<'_, Self> {
        if range == (0..self.len()) {
            return Cow::Borrowed(self);
        }
        Cow::Owned(match self {
            Self::Bytes(bytes) => Self::Bytes(bytes[range].to_vec()),
            Self::Lines(packed) => Self::copy_of(&packed.as_bytes()[range]),
            Self::Zeros(_) => Self::Zeros(range.len() as u32),
        })
    }

    /// Refuses what another component must not send.
    pub(crate) fn checked(&self) -> Result<&Self> {
        if matches!(self, Self::Lines(packed) if packed.length as usize != self.len()) {
            return Err(ErrorKind::InvalidArgument.because("a write claims more bytes than it carries"));
        }
        if self.len() > MAX_PAYLOAD as usize {
            return Err(ErrorKind::Limit.because("one write can carry 16 MiB at most"));
        }
        Ok(self)
    }
}
