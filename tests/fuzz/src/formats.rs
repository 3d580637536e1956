//! The read-only formats. As in [`images`](crate::images), an input picks a sample and lists edits to its metadata.

use std::cell::OnceCell;
use std::io::Cursor;

use usbstack_native_tests::formats::{Edit, Format, Specimen, samples};

type Samples = OnceCell<Vec<Specimen<Cursor<Vec<u8>>>>>;

pub fn run(format: Format, input: &[u8]) {
    thread_local!(static SAMPLES: [Samples; 6] = Default::default());
    let (choice, edits) = input.split_first().unwrap_or((&0, &[]));
    let edits = edits.as_chunks().0.iter().map(|&[low, high, place, value]| Edit {
        piece: u16::from_le_bytes([low, high]).into(),
        place: place.into(),
        bytes: vec![value],
    });
    SAMPLES.with(|all| {
        let samples = all[format as usize].get_or_init(|| samples(format));
        samples[usize::from(*choice) % samples.len()].walk_edited(&Vec::from_iter(edits), true);
    });
}
