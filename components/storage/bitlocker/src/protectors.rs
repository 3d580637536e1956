//! From the user's secret to the volume's key. Each protector wraps the master key, which wraps the volume's.

use encoding_rs::UTF_8;
use usbstack_crypt::Keys;
use usbstack_derivation::{Derivation, Hash, Method};
use usbstack_fs_common::damaged;
use usbstack_read_only_fs::view;
use usbstack_storage::{ErrorKind, Result};
use zerocopy::little_endian::U16;

use crate::datum::{self, Key, kind};

// The kinds of protector.
const CLEAR_KEY: u16 = 0x0000;
const KEY_FILE: u16 = 0x0200;
const RECOVERY_PASSWORD: u16 = 0x0800;
const PASSWORD: u16 = 0x2000;
const USABLE: [(u16, &str); 3] =
    [(PASSWORD, "a password"), (RECOVERY_PASSWORD, "a recovery password"), (KEY_FILE, "a .bek key file")];

/// Each takes a derivation. Windows allows one password, and people keep a few recovery passwords.
const MAX_PROTECTORS: usize = 64;
const VOLUME_KEY_ROLE: u16 = 3;
/// A protector and an external key both start with a GUID and a time.
const AFTER_GUID_AND_TIME: usize = 24;

struct Protector<'a> {
    kind: u16,
    data: &'a [u8],
}

/// Eight groups of six digits, each a number of 16 bits times 11.
fn recovery_key(word: &str) -> Option<Vec<u8>> {
    let digits = Some(word.replace('-', "")).filter(|digits| digits.len() == 48)?;
    let group =
        |index: usize| digits.get(6 * index..6 * index + 6)?.parse::<u32>().ok().filter(|group| group % 11 == 0);
    let groups = (0..8).map(|index| u16::try_from(group(index)? / 11).ok().map(u16::to_le_bytes));
    groups.collect::<Option<Vec<_>>>().map(|groups| groups.concat())
}

/// What a secret may be: each with the kind of protector that takes it.
fn readings(secret: &[u8]) -> Vec<(u16, Vec<u8>)> {
    let external = datum::of_set(secret).ok().and_then(|list| datum::all(list, kind::EXTERNAL_KEY).next());
    if let Some(key) = external.and_then(|external| datum::key(external.body.get(AFTER_GUID_AND_TIME..)?)) {
        return vec![(KEY_FILE, key.bytes)];
    }
    // Windows saves a recovery password among other words, in UTF-16.
    let text = UTF_8.decode(secret).0;
    let recovery = text.split_whitespace().find_map(recovery_key).or_else(|| recovery_key(&text.replace(' ', "")));
    let hash = |bytes: &[u8]| Hash::Sha256.of(&[bytes]);
    let password = Vec::from_iter(text.trim_end_matches(['\r', '\n']).encode_utf16().flat_map(u16::to_le_bytes));
    recovery
        .map(|key| (RECOVERY_PASSWORD, hash(&key)))
        .into_iter()
        .chain([(PASSWORD, hash(&hash(&password)))])
        .collect()
}

impl Protector<'_> {
    fn unwrap(&self, wrapping: &[u8]) -> Option<Key> {
        datum::all(self.data, kind::WRAPPED_KEY).find_map(|wrapped| wrapped.unwrap(wrapping))
    }

    fn open(&self, given: &[u8], keys: &Keys) -> Result<Option<Key>> {
        let stretch = datum::all(self.data, kind::STRETCH).find_map(|stretch| stretch.body.get(4..20));
        let Some(salt) = stretch.filter(|_| self.kind != KEY_FILE) else { return Ok(self.unwrap(given)) };
        let derivation =
            Derivation { method: Method::BitLocker, length: 32, salt: salt.into(), password: given.into() };
        Ok(self.unwrap(&(keys.derive)(&derivation)?))
    }
}

fn master_key(protectors: &[Protector], keys: &Keys) -> Result<Key> {
    let of_kind = |kind| protectors.iter().filter(move |protector| protector.kind == kind);
    if let Some(key) = of_kind(CLEAR_KEY).find_map(|clear| clear.unwrap(&datum::key(clear.data)?.bytes)) {
        log::warn!("BitLocker is suspended on this volume, so anyone can read it");
        return Ok(key);
    }
    let usable =
        Vec::from_iter(USABLE.iter().filter(|(kind, _)| of_kind(*kind).next().is_some()).map(|(_, name)| *name));
    if usable.is_empty() {
        return Err(ErrorKind::Unsupported.because("only a TPM, a smart card or a Windows account opens this volume"));
    }
    for (kind, given) in keys.spellings()?.take(1).flat_map(readings) {
        if let Some(key) = of_kind(kind).find_map(|protector| protector.open(&given, keys).transpose()) {
            return key;
        }
    }
    Err(ErrorKind::Access.because(format!(
        "the key is wrong: it is none of this BitLocker volume's, which has {}",
        usable.join(" and ")
    )))
}

pub fn volume_key(data: &[u8], keys: &Keys) -> Result<Key> {
    let protectors = datum::all(data, kind::PROTECTOR).take(MAX_PROTECTORS).filter_map(|datum| {
        let kind = view::<U16>(datum.body, AFTER_GUID_AND_TIME + 2).ok()?.get();
        Some(Protector { kind, data: &datum.body[AFTER_GUID_AND_TIME + 4..] })
    });
    let master = master_key(&Vec::from_iter(protectors), keys)?;
    let mut wrapped = datum::all(data, kind::WRAPPED_KEY).filter(|datum| datum.role == VOLUME_KEY_ROLE);
    wrapped
        .find_map(|key| key.unwrap(&master.bytes))
        .ok_or_else(|| damaged("the key is right, but the volume's own is lost"))
}
