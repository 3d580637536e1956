//! A key slot: the volume's key, spread over many stripes and encrypted under one passphrase.

use usbstack_crypt::Keys;
use usbstack_derivation::{Derivation, Hash, Method};
use usbstack_fs_common::{PageCache, damaged};
use usbstack_storage::{Disk, Result};

use crate::SECTOR;
use crate::spec::Spec;

/// Both specifications fix it.
const STRIPES: u32 = 4000;
const MAX_KEY: usize = 64;
/// That of SHA-1. Fewer bytes could pass a wrong key.
const LEAST_DIGEST: usize = 20;

pub struct Slot {
    /// Of the key that the stripes are encrypted with. It lacks the password.
    pub derivation: Derivation,
    pub spec: Spec,
    pub offset: u64,
    pub stripes: u32,
    pub hash: Hash,
    pub key_size: usize,
    /// What the volume's key gives as the password of `check`.
    pub digest: Vec<u8>,
    pub check: Derivation,
}

pub fn derivation(method: Method, salt: &[u8], length: usize) -> Derivation {
    Derivation { method, length, salt: salt.into(), password: Vec::new() }
}

impl Slot {
    /// The volume's key, or `None` if the password is not this slot's.
    pub fn open(&self, cache: &mut PageCache<impl Disk>, password: &[u8], keys: &Keys) -> Result<Option<Vec<u8>>> {
        if !(1..=STRIPES).contains(&self.stripes)
            || !(1..=MAX_KEY).contains(&self.key_size)
            || self.digest.len() < LEAST_DIGEST
        {
            return Err(damaged("a key slot has impossible sizes"));
        }
        let size = self.key_size * self.stripes as usize;
        let mut stripes = vec![0; size.next_multiple_of(SECTOR as usize)];
        cache.read(self.offset, &mut stripes, 0)?;
        let own_key = (keys.derive)(&Derivation { password: password.into(), ..self.derivation.clone() })?;
        self.spec.cipher(&own_key, 0)?.decrypt(0, SECTOR as usize, &mut stripes);
        let check = Derivation { password: self.merge(&stripes[..size]), ..self.check.clone() };
        Ok(((keys.derive)(&check)? == self.digest).then_some(check.password))
    }

    /// Undoes the anti-forensic splitting: each stripe is added in, with a hash between one and the next.
    fn merge(&self, stripes: &[u8]) -> Vec<u8> {
        let mut key = stripes[..self.key_size].to_vec();
        for stripe in stripes.chunks(self.key_size).skip(1) {
            for (part, number) in key.chunks_mut(self.hash.size()).zip(0_u32..) {
                let hashed = self.hash.of(&[&number.to_be_bytes(), part]);
                part.copy_from_slice(&hashed[..part.len()]);
            }
            key.iter_mut().zip(stripe).for_each(|(byte, other)| *byte ^= other);
        }
        key
    }
}
