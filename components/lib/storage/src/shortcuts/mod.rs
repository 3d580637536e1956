//! The `shortcuts` and `parcels` interfaces. `wit/extensions/shortcuts.wit` is their contract.

mod abi;
mod block;
#[doc(hidden)]
pub mod export;
mod import;
mod volume;

use std::ops::Range;

pub use block::{ShortcutBlock, ShortcutDisk};
pub use volume::{ShortcutFileSystem, ShortcutVolume};
use zerocopy::FromZeros;

use crate::{Line, MAX_PAYLOAD, Packed, Payload};

/// Names part of a parcel.
#[doc(hidden)]
pub struct Ticket {
    parcel: u64,
    range: Range<usize>,
}

impl Ticket {
    fn of(payload: &Payload) -> Option<Self> {
        let Payload::Lines(Packed { lines, length }) = payload else { return None };
        let [Line { a: parcel, b: skip, .. }] = lines[..] else { return None };
        let end = skip.checked_add((*length).into()).filter(|end| *end <= MAX_PAYLOAD.into())?;
        (*length as usize > size_of::<Line>()).then_some(Self { parcel, range: skip as usize..end as usize })
    }

    fn payload(&self) -> Payload {
        let line = Line { a: self.parcel, b: self.range.start as u64, ..Line::new_zeroed() };
        Payload::Lines(Packed { lines: vec![line], length: self.range.len() as u32 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_sound_payload_is_taken_for_a_ticket() {
        for length in [0, 1, 64, 65, 512] {
            assert!(Ticket::of(&Payload::copy_of(&vec![0; length])).is_none(), "{length}");
        }
        let ticket = Ticket::of(&Ticket { parcel: 7, range: 512..1024 }.payload()).unwrap();
        assert_eq!((ticket.parcel, ticket.range), (7, 512..1024));
    }

    #[test]
    fn a_ticket_beyond_the_largest_parcel_is_refused() {
        for skip in [u64::from(MAX_PAYLOAD), u64::MAX] {
            let payload = Payload::Lines(Packed { lines: vec![Line { b: skip, ..Line::new_zeroed() }], length: 512 });
            assert!(Ticket::of(&payload).is_none() && payload.checked().is_err());
        }
    }
}
