//! Turns a passphrase into a key, slowly on purpose.
//!
//! A cipher first asks its host to do this, through a setting whose name is the [`Derivation`] in words. The host has
//! threads and instructions for hashing, and keeps the answer for the command's later stacks. It parses no header.

#![deny(missing_docs)]

mod hash;

use argon2::{Algorithm, Argon2, Params, Version};
pub use hash::Hash;
use sha2::{Digest, Sha256};

/// The memory that Argon2 gets unless the user says otherwise, which is the most that cryptsetup takes by default.
pub const MEMORY_ALLOWANCE: u64 = 1 << 30;
const MAX_LENGTH: usize = 128;
const BITLOCKER_ROUNDS: u64 = 1 << 20;

/// How a key is derived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// RFC 8018, with a hash and a number of iterations.
    Pbkdf2(Hash, u32),
    /// RFC 9106.
    Argon2 {
        /// Argon2id, and otherwise Argon2i.
        is_hybrid: bool,
        /// The memory.
        kibibytes: u32,
        /// How often it goes over that.
        passes: u32,
        /// In how many parts.
        lanes: u32,
    },
    /// BitLocker's chain of SHA-256, whose password is already a hash.
    BitLocker,
}

/// One key to derive.
#[derive(Clone, PartialEq, Eq)]
pub struct Derivation {
    /// With its costs.
    pub method: Method,
    /// The key's size in bytes, at most 128.
    pub length: usize,
    /// From the volume's header.
    pub salt: Vec<u8>,
    /// From the user.
    pub password: Vec<u8>,
}

impl Derivation {
    /// The name of the setting whose value is this key, in hex.
    pub fn to_setting(&self) -> String {
        let method = match self.method {
            Method::Pbkdf2(hash, iterations) => format!("pbkdf2 {} {iterations}", hash.name()),
            Method::Argon2 { is_hybrid, kibibytes, passes, lanes } => {
                format!("{} {kibibytes} {passes} {lanes}", if is_hybrid { "argon2id" } else { "argon2i" })
            }
            Method::BitLocker => "bitlocker".into(),
        };
        format!("derive {} {} {} {method}", self.length, hex::encode(&self.salt), hex::encode(&self.password))
    }

    /// `None` for any other setting.
    pub fn of_setting(name: &str) -> Option<Self> {
        let words = Vec::from_iter(name.splitn(9, ' '));
        let ["derive", length, salt, password, method @ ..] = &words[..] else { return None };
        let method = match *method {
            ["pbkdf2", hash, iterations] => Method::Pbkdf2(Hash::named(hash)?, iterations.parse().ok()?),
            [name @ ("argon2i" | "argon2id"), kibibytes, passes, lanes] => {
                let [kibibytes, passes, lanes] = [kibibytes, passes, lanes].map(|number| number.parse().ok());
                Method::Argon2 { is_hybrid: name == "argon2id", kibibytes: kibibytes?, passes: passes?, lanes: lanes? }
            }
            ["bitlocker"] => Method::BitLocker,
            _ => return None,
        };
        Some(Self {
            method,
            length: length.parse().ok()?,
            salt: hex::decode(salt).ok()?,
            password: hex::decode(password).ok()?,
        })
    }

    /// In bytes.
    pub fn memory(&self) -> u64 {
        if let Method::Argon2 { kibibytes, .. } = self.method { u64::from(kibibytes) << 10 } else { 0 }
    }

    /// Steps that each take a fast processor about 100 ns.
    pub fn steps(&self) -> u64 {
        match self.method {
            Method::Pbkdf2(hash, iterations) => {
                u64::from(iterations) * self.length.min(MAX_LENGTH).div_ceil(hash.size()) as u64
            }
            Method::Argon2 { kibibytes, passes, .. } => u64::from(kibibytes) * u64::from(passes),
            Method::BitLocker => BITLOCKER_ROUNDS,
        }
    }

    /// The key, or why the numbers make none. The caller bounds [`memory`](Self::memory) and the time.
    pub fn run(&self) -> Result<Vec<u8>, String> {
        if !(1..=MAX_LENGTH).contains(&self.length) {
            return Err(format!("a key cannot have {} bytes", self.length));
        }
        let mut key = vec![0; self.length];
        match self.method {
            Method::Pbkdf2(hash, iterations) => hash.pbkdf2(&self.password, &self.salt, iterations, &mut key),
            Method::Argon2 { is_hybrid, kibibytes, passes, lanes } => {
                let algorithm = if is_hybrid { Algorithm::Argon2id } else { Algorithm::Argon2i };
                // The crate multiplies the lanes before it checks them.
                let derived =
                    Params::new(kibibytes, passes, lanes.min(Params::MAX_P_COST + 1), None).and_then(|params| {
                        Argon2::new(algorithm, Version::V0x13, params).hash_password_into(
                            &self.password,
                            &self.salt,
                            &mut key,
                        )
                    });
                derived.map_err(|error| format!("Argon2 fails: {error}"))?;
            }
            Method::BitLocker if self.password.len() + self.salt.len() != 48 => {
                return Err("a salt has the wrong size".into());
            }
            Method::BitLocker => {
                let mut state = [&[0; 32], &self.password[..], &self.salt, &[0; 8]].concat();
                for round in 0..BITLOCKER_ROUNDS {
                    state[80..].copy_from_slice(&round.to_le_bytes());
                    let hash = Sha256::digest(&state);
                    state[..32].copy_from_slice(&hash);
                }
                key = state[..32].into();
            }
        }
        Ok(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_derivation_survives_being_a_setting() {
        let argon2 = Method::Argon2 { is_hybrid: false, kibibytes: 64, passes: 3, lanes: 2 };
        for method in [Method::Pbkdf2(Hash::Sha512, 7), argon2, Method::BitLocker] {
            let derivation = Derivation { method, length: 32, salt: vec![1; 16], password: Vec::new() };
            assert!(Derivation::of_setting(&derivation.to_setting()) == Some(derivation));
        }
        assert!(
            ["key", "derive", "derive 1 00 00 pbkdf2 md5 1"].iter().all(|name| Derivation::of_setting(name).is_none())
        );
    }
}
