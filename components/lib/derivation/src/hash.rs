//! The hashes that a header can name.

use pbkdf2::pbkdf2_hmac;
use sha2::Digest;

macro_rules! hashes {
    ($($variant:ident = $name:literal: $type:ty,)*) => {
        /// A hash function.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Hash {
            $(#[doc = $name] $variant,)*
        }

        impl Hash {
            /// By cryptsetup's name for it, such as `sha256`, in either case.
            pub fn named(name: &str) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|hash| hash.name().eq_ignore_ascii_case(name))
            }

            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// Of a digest, in bytes.
            pub fn size(self) -> usize {
                match self {
                    $(Self::$variant => <$type>::output_size(),)*
                }
            }

            /// The digest of `parts`, one after another.
            pub fn of(self, parts: &[&[u8]]) -> Vec<u8> {
                match self {
                    $(Self::$variant => parts.iter().fold(<$type>::new(), Digest::chain_update).finalize().to_vec(),)*
                }
            }

            pub(crate) fn pbkdf2(self, password: &[u8], salt: &[u8], iterations: u32, key: &mut [u8]) {
                match self {
                    $(Self::$variant => pbkdf2_hmac::<$type>(password, salt, iterations, key),)*
                }
            }
        }
    };
}

hashes! {
    Sha1 = "sha1": sha1::Sha1,
    Sha256 = "sha256": sha2::Sha256,
    Sha384 = "sha384": sha2::Sha384,
    Sha512 = "sha512": sha2::Sha512,
    Ripemd160 = "ripemd160": ripemd::Ripemd160,
}
