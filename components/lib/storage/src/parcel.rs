//! A write's data, wherever it lies.

use std::borrow::Cow;
use std::ops::Range;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use crate::Payload;

/// The data of a write, which is cheap to clone and to slice. Its bytes may lie in a component further down, so a layer
/// that only passes it on copies nothing.
#[derive(Clone)]
pub struct Parcel {
    place: Place,
    range: Range<usize>,
}

#[derive(Clone)]
enum Place {
    Here(Arc<Payload>),
    Below(Arc<dyn Kept>),
}

/// Bytes that a component below keeps until this is dropped. It is a trait so that only the components that make
/// one import `parcels`.
pub(crate) trait Kept: Send + Sync + RefUnwindSafe {
    fn number(&self) -> u64;
    fn get(&self, range: Range<usize>) -> Vec<u8>;
}

impl Parcel {
    pub(crate) fn kept(kept: impl Kept + 'static, range: Range<usize>) -> Self {
        Self { place: Place::Below(Arc::new(kept)), range }
    }

    /// Its keeper's number for it, and the bytes to skip there.
    pub(crate) fn place_below(&self) -> Option<(u64, usize)> {
        let Place::Below(kept) = &self.place else { return None };
        Some((kept.number(), self.range.start))
    }

    /// Whether it is zeros that take no memory.
    pub fn is_zeros(&self) -> bool {
        matches!(&self.place, Place::Here(payload) if matches!(**payload, Payload::Zeros(_)))
    }

    /// The number of bytes that it writes.
    pub fn len(&self) -> usize {
        self.range.len()
    }

    /// Whether it writes no bytes.
    pub fn is_empty(&self) -> bool {
        self.range.is_empty()
    }

    /// Whether its bytes lie in another component.
    pub fn is_handed_off(&self) -> bool {
        self.place_below().is_some()
    }

    /// The part in `range`, which must lie within it.
    #[must_use]
    pub fn slice(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len(), "the range lies within the parcel");
        Self { place: self.place.clone(), range: self.range.start + range.start..self.range.start + range.end }
    }

    /// Its bytes, which are fetched if they lie elsewhere.
    pub fn bytes(&self) -> Cow<'_, [u8]> {
        match &self.place {
            Place::Here(payload) => payload.bytes(self.range.clone()),
            Place::Below(kept) => kept.get(self.range.clone()).into(),
        }
    }

    /// As [`bytes`](Self::bytes), for a plain `write`.
    pub fn payload(&self) -> Cow<'_, Payload> {
        match &self.place {
            Place::Here(payload) => payload.slice(self.range.clone()),
            Place::Below(kept) => Cow::Owned(Payload::Bytes(kept.get(self.range.clone()))),
        }
    }
}

impl From<Arc<Payload>> for Parcel {
    fn from(payload: Arc<Payload>) -> Self {
        Self { range: 0..payload.len(), place: Place::Here(payload) }
    }
}

impl From<Payload> for Parcel {
    fn from(payload: Payload) -> Self {
        Arc::new(payload).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_of_slices_give_their_own_bytes_in_every_form() {
        let bytes: Vec<u8> = (0..=255).collect();
        for payload in [Payload::Bytes(bytes.clone()), Payload::copy_of(&bytes)] {
            let part = Parcel::from(payload).slice(10..200).slice(5..75);
            assert_eq!(*part.bytes(), bytes[15..85]);
            assert_eq!(*part.payload().bytes(0..70), bytes[15..85]);
        }
        assert!(matches!(*Parcel::from(Payload::Zeros(512)).slice(12..112).payload(), Payload::Zeros(100)));
    }
}
