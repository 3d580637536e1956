//! Items: the tokens of a descriptor (6.2.2.2).

/// 6.2.2.3.
const LONG_ITEM: u8 = 0xfe;

#[derive(Clone, Copy, Default)]
pub struct Item {
    /// The prefix without its size bits: `bTag` and `bType`.
    pub tag: u8,
    /// Of the data, in bytes.
    pub size: u32,
    pub unsigned: u32,
}

impl Item {
    /// Takes an item off the front of `bytes`, unless they end inside it.
    pub fn take(bytes: &mut &[u8]) -> Option<Self> {
        let prefix = *bytes.split_off_first()?;
        let tag = prefix & !3;
        if prefix == LONG_ITEM {
            let length = usize::from(*bytes.first()?);
            return bytes.split_off(..2 + length).map(|_| Self { tag, ..Self::default() });
        }
        let data = bytes.split_off(..[0, 1, 2, 4][usize::from(prefix & 3)])?;
        let unsigned = data.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte));
        Some(Self { tag, size: data.len() as u32, unsigned })
    }

    pub fn signed(self) -> i64 {
        sign_extend(self.unsigned, self.size * 8)
    }
}

/// `value` as a two's complement number of `bits` bits, at most 32.
pub fn sign_extend(value: u32, bits: u32) -> i64 {
    let sign = (1i64 << bits) >> 1;
    (i64::from(value) ^ sign) - sign
}
