//! Ciphers as dm-crypt names them, such as `aes-xts-plain64`.

use usbstack_crypt::{Aes, Cipher, Iv, Mode};
use usbstack_derivation::Hash;
use usbstack_read_only_fs::unsupported;
use usbstack_storage::Result;

use crate::SECTOR;

#[derive(Clone, Copy)]
enum Chaining {
    Ecb,
    Cbc,
    Xts,
}

#[derive(Clone, Copy)]
enum Vector {
    Plain,
    Plain64,
    Essiv(Hash),
}

#[derive(Clone, Copy)]
pub struct Spec(Chaining, Vector);

pub fn hash(name: &str) -> Result<Hash> {
    Hash::named(name).ok_or_else(|| unsupported(format_args!("the hash {name:.40}")))
}

impl Spec {
    pub fn parse(name: &str) -> Result<Self> {
        let unknown = || unsupported(format_args!("the cipher {name:.80}"));
        let rest = name.strip_prefix("aes-").ok_or_else(unknown)?;
        let (chaining, vector) = match rest.split_once('-').unwrap_or((rest, "")) {
            ("ecb", _) => (Chaining::Ecb, "plain"),
            ("cbc", vector) => (Chaining::Cbc, vector),
            ("xts", vector) => (Chaining::Xts, vector),
            _ => return Err(unknown()),
        };
        Ok(Self(
            chaining,
            match vector {
                "plain" => Vector::Plain,
                "plain64" => Vector::Plain64,
                other => Vector::Essiv(hash(other.strip_prefix("essiv:").ok_or_else(unknown)?)?),
            },
        ))
    }

    pub fn cipher(self, key: &[u8], first: u64) -> Result<Cipher> {
        let iv = match self.1 {
            Vector::Plain => Iv::Plain,
            Vector::Plain64 => Iv::Plain64,
            Vector::Essiv(hash) => Iv::Encrypted(Aes::new(&hash.of(&[key]))?),
        };
        let (key, mode) = match (self.0, key.split_at(key.len() / 2)) {
            (Chaining::Ecb, _) => (key, Mode::Ecb),
            (Chaining::Cbc, _) => (key, Mode::Cbc),
            (Chaining::Xts, (data, tweak)) => (data, Mode::Xts(Aes::new(tweak)?)),
        };
        Ok(Cipher { key: Aes::new(key)?, mode, iv, unit: SECTOR, first })
    }
}
