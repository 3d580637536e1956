//! Datums: the typed values that the metadata and a key file are lists of.

use aes::Aes256;
use ccm::aead::{AeadInOut, KeyInit};
use ccm::consts::{U12, U16 as Sixteen};
use usbstack_fs_common::damaged;
use usbstack_read_only_fs::view;
use usbstack_storage::Result;
use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U32};

pub mod kind {
    pub const KEY: u16 = 1;
    pub const STRETCH: u16 = 3;
    pub const WRAPPED_KEY: u16 = 5;
    pub const PROTECTOR: u16 = 8;
    pub const EXTERNAL_KEY: u16 = 9;
}

/// The size of the header of a set of datums, which starts with the size of the whole set.
const SET_HEADER: usize = 48;

#[derive(FromBytes)]
#[repr(C)]
struct Header {
    size: U16,
    role: U16,
    kind: U16,
    _flags: U16,
}

pub struct Datum<'a> {
    pub role: u16,
    pub body: &'a [u8],
}

pub struct Key {
    pub method: u16,
    pub bytes: Vec<u8>,
}

pub fn of_set(set: &[u8]) -> Result<&[u8]> {
    set.get(SET_HEADER..view::<U32>(set, 0)?.get() as usize)
        .ok_or_else(|| damaged("its BitLocker metadata is cut short"))
}

/// Those of one kind in a list.
pub fn all(mut list: &[u8], kind: u16) -> impl Iterator<Item = Datum<'_>> {
    let each = std::iter::from_fn(move || {
        let header: Header = view(list, 0).ok()?;
        Some((list.split_off(..usize::from(header.size))?.get(size_of::<Header>()..)?, header))
    });
    each.filter(move |(_, header)| header.kind == kind).map(|(body, header)| Datum { role: header.role.get(), body })
}

/// The first key in a list.
pub fn key(list: &[u8]) -> Option<Key> {
    let (&[low, high, _, _], bytes) = all(list, kind::KEY).next()?.body.split_first_chunk()?;
    Some(Key { method: u16::from_le_bytes([low, high]), bytes: bytes.into() })
}

impl Datum<'_> {
    /// The key that this holds under AES-CCM, if `wrapping` is right.
    pub fn unwrap(&self, wrapping: &[u8]) -> Option<Key> {
        let (nonce, rest) = self.body.split_first_chunk::<12>()?;
        let (tag, wrapped) = rest.split_first_chunk::<16>()?;
        let (cipher, mut plain) = (ccm::Ccm::<Aes256, Sixteen, U12>::new_from_slice(wrapping).ok()?, wrapped.to_vec());
        cipher.decrypt_inout_detached(nonce.into(), &[], plain.as_mut_slice().into(), tag.into()).ok()?;
        key(&plain)
    }
}
