//! AES on sectors. Each step takes many blocks at once, since without AES instructions that is four times as fast.

use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use aes::{Aes128, Aes192, Aes256};
use usbstack_fs_common::damaged;
use usbstack_storage::Result;

use crate::elephant;

pub type Block = [u8; 16];

/// The polynomial of XTS (IEEE 1619), without its top term.
const FEEDBACK: u64 = 0x87;

/// One AES key.
pub struct Aes(Box<Schedule>);

enum Schedule {
    Short(Aes128),
    Middle(Aes192),
    Long(Aes256),
}

impl Aes {
    /// A key of 16, 24 or 32 bytes.
    pub fn new(key: &[u8]) -> Result<Self> {
        let schedule = match key.len() {
            16 => Aes128::new_from_slice(key).map(Schedule::Short),
            24 => Aes192::new_from_slice(key).map(Schedule::Middle),
            _ => Aes256::new_from_slice(key).map(Schedule::Long),
        };
        schedule.map(|it| Self(it.into())).map_err(|_| damaged(format!("an AES key cannot have {} bytes", key.len())))
    }

    pub(crate) fn encrypt(&self, blocks: &mut [Block]) {
        let blocks = aes::Block::cast_slice_from_core_mut(blocks);
        match &*self.0 {
            Schedule::Short(aes) => aes.encrypt_blocks(blocks),
            Schedule::Middle(aes) => aes.encrypt_blocks(blocks),
            Schedule::Long(aes) => aes.encrypt_blocks(blocks),
        }
    }

    fn decrypt(&self, blocks: &mut [Block]) {
        let blocks = aes::Block::cast_slice_from_core_mut(blocks);
        match &*self.0 {
            Schedule::Short(aes) => aes.decrypt_blocks(blocks),
            Schedule::Middle(aes) => aes.decrypt_blocks(blocks),
            Schedule::Long(aes) => aes.decrypt_blocks(blocks),
        }
    }
}

/// How a sector's number becomes its initial vector.
pub enum Iv {
    /// Its low 32 bits.
    Plain,
    /// All of it.
    Plain64,
    /// All of it, encrypted with this key.
    Encrypted(Aes),
}

/// How the blocks of a sector are chained.
pub enum Mode {
    /// They are not.
    Ecb,
    /// Each to the one before.
    Cbc,
    /// With the key of the tweaks.
    Xts(Aes),
    /// CBC around BitLocker's diffuser, with the key of the sector keys.
    Elephant(Aes),
}

/// Decrypts sectors.
pub struct Cipher {
    /// The key of the data.
    pub key: Aes,
    /// The chaining.
    pub mode: Mode,
    /// The initial vectors.
    pub iv: Iv,
    /// How many bytes a sector's number counts for: its size, 512 whatever that is, or 1.
    pub unit: u64,
    /// The number of the sector at position 0.
    pub first: u64,
}

pub fn xor(block: &mut Block, other: &Block) {
    *block = (u128::from_ne_bytes(*block) ^ u128::from_ne_bytes(*other)).to_ne_bytes();
}

fn fill_with_tweaks(masks: &mut [Block], first: Block) {
    let first = u128::from_le_bytes(first);
    let (mut low, mut high) = (first as u64, (first >> 64) as u64);
    for mask in masks {
        *mask = (u128::from(high) << 64 | u128::from(low)).to_le_bytes();
        (low, high) = ((low << 1) ^ ((high >> 63) * FEEDBACK), high << 1 | low >> 63);
    }
}

impl Cipher {
    /// Decrypts whole sectors of `size` bytes, the first of which is at `position`.
    pub fn decrypt(&self, position: u64, size: usize, bytes: &mut [u8]) {
        let number = |index: usize| self.first.wrapping_add((position + (index * size) as u64) / self.unit);
        let mask = if matches!(self.iv, Iv::Plain) { u32::MAX.into() } else { u64::MAX };
        let mut ivs =
            Vec::from_iter((0..bytes.len() / size).map(|index| u128::from(number(index) & mask).to_le_bytes()));
        if let Iv::Encrypted(key) = &self.iv {
            key.encrypt(&mut ivs);
        }
        if let Mode::Xts(key) = &self.mode {
            key.encrypt(&mut ivs);
        }
        let mut masks = vec![Block::default(); size / size_of::<Block>()];
        for (index, (sector, iv)) in bytes.as_chunks_mut().0.chunks_exact_mut(masks.len()).zip(ivs).enumerate() {
            match self.mode {
                Mode::Ecb => {}
                Mode::Xts(_) => {
                    fill_with_tweaks(&mut masks, iv);
                    sector.iter_mut().zip(&masks).for_each(|(block, mask)| xor(block, mask));
                }
                Mode::Cbc | Mode::Elephant(_) => {
                    masks[0] = iv;
                    masks[1..].copy_from_slice(&sector[..sector.len() - 1]);
                }
            }
            self.key.decrypt(sector);
            sector.iter_mut().zip(&masks).for_each(|(block, mask)| xor(block, mask));
            if let Mode::Elephant(key) = &self.mode {
                elephant::undo(key, number(index), sector);
            }
        }
    }
}
