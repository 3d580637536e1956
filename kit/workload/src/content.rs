//! File contents that any reader can check: each 8-byte word depends on the file and on its place in it.

const WORD: usize = 8;

/// How much of the data is written afresh, or compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Check {
    EveryByte,
    /// One word in each 4 KiB. More would add the same work to every arm, and so flatter the ratios.
    EachPage,
}

#[derive(Clone, Copy)]
pub struct Content {
    seed: u64,
    stride: usize,
}

/// One step of SplitMix64's output function.
pub(crate) fn scramble(number: u64) -> u64 {
    let product = number.wrapping_mul(0xbf58_476d_1ce4_e5b9);
    product ^ (product >> 31)
}

impl Content {
    /// A new `salt` gives new bytes, so that what an earlier run left cannot pass for this one's.
    pub fn of(file_name: &str, salt: u64, check: Check) -> Self {
        let seed = file_name.bytes().fold(scramble(salt), |seed, byte| scramble(seed ^ u64::from(byte)));
        Self { seed, stride: if check == Check::EveryByte { WORD } else { 4096 } }
    }

    /// Each word that counts among `length` bytes at `offset`: where it starts in them, and its value.
    fn words(self, offset: u64, length: usize) -> impl Iterator<Item = (usize, [u8; WORD])> {
        let first = (offset.next_multiple_of(self.stride as u64) - offset) as usize;
        let starts = (first..length).step_by(self.stride);
        starts.map(move |start| (start, scramble(self.seed.wrapping_add(offset + start as u64)).to_le_bytes()))
    }

    pub fn fill(self, offset: u64, bytes: &mut [u8]) {
        for (start, word) in self.words(offset, bytes.len()) {
            match &mut bytes[start..] {
                rest if rest.len() >= WORD => rest[..WORD].copy_from_slice(&word),
                rest => rest.copy_from_slice(&word[..rest.len()]),
            }
        }
    }

    pub fn is_at(self, offset: u64, bytes: &[u8]) -> bool {
        self.words(offset, bytes.len()).all(|(start, word)| match bytes[start..].first_chunk() {
            Some(found) => *found == word,
            None => word.starts_with(&bytes[start..]),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(content: Content) -> Vec<u8> {
        let mut bytes = vec![0; 8195];
        content.fill(4096, &mut bytes);
        bytes
    }

    #[test]
    fn full_check_finds_any_changed_byte() {
        let content = Content::of("a", 0, Check::EveryByte);
        let mut bytes = filled(content);
        assert!(content.is_at(4096, &bytes));
        for index in (0..16).chain(8180..bytes.len()) {
            bytes[index] ^= 1;
            assert!(!content.is_at(4096, &bytes), "byte {index}");
            bytes[index] ^= 1;
        }
    }

    #[test]
    fn page_check_finds_the_wrong_place_file_or_run() {
        let bytes = filled(Content::of("a", 0, Check::EveryByte));
        let passes = |name, salt, offset| Content::of(name, salt, Check::EachPage).is_at(offset, &bytes);
        assert!(passes("a", 0, 4096));
        assert!(!passes("a", 0, 8192) && !passes("b", 0, 4096) && !passes("a", 1, 4096));
    }
}
