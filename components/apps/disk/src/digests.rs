//! What was written, in little enough memory to compare any disk with.

use std::hash::Hasher;

use twox_hash::XxHash64;
use usbstack_files::shared::CHUNK;

/// They take 8 bytes each.
const MAX_DIGESTS: u64 = 1 << 18;

/// A 64-bit hash of each span of a stream.
pub struct Digests {
    span: u64,
    finished: Vec<u64>,
    last: XxHash64,
}

impl Digests {
    pub fn for_disk_of(size: u64) -> Self {
        let span = (size / MAX_DIGESTS).next_power_of_two().max(CHUNK.into());
        Self { span, finished: Vec::new(), last: XxHash64::default() }
    }

    pub fn update(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (part, rest) = bytes.split_at((self.span - self.last.total_len()).min(bytes.len() as u64) as usize);
            self.last.write(part);
            if self.last.total_len() == self.span {
                self.finished.push(std::mem::take(&mut self.last).finish());
            }
            bytes = rest;
        }
    }

    /// Where the first span that differs starts, and the size of all such spans.
    pub fn difference(&self, other: &Self) -> Option<(u64, u64)> {
        let [own, other] = [self, other].map(|each| each.finished.iter().copied().chain([each.last.finish()]));
        let mut different = (0..).zip(own.zip(other)).filter(|(_, (own, other))| own != other);
        different.next().map(|(first, _)| (first * self.span, (1 + different.count() as u64) * self.span))
    }
}
