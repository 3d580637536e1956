//! The two headers of LUKS2, and the JSON in them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde::de::IgnoredAny;
use usbstack_derivation::Method;
use usbstack_fs_common::{PageCache, damaged};
use usbstack_read_only_fs::{is_local, unsupported, view};
use usbstack_storage::{Disk, Result};
use zerocopy::FromBytes;
use zerocopy::big_endian::{U16, U64};

use crate::slot::{Slot, derivation};
use crate::spec::{Spec, hash};
use crate::{Header, MAGIC, text};

const SECOND_MAGIC: [u8; 6] = *b"SKUL\xba\xbe";
/// A header's size is a power of two in this range, and the second lies straight after the first.
const SIZES: std::ops::RangeInclusive<u64> = 16 << 10..=4 << 20;
const JSON: usize = 4096;
const CHECKSUM: std::ops::Range<usize> = 448..512;
const MAX_SLOTS: usize = 32;

#[derive(FromBytes)]
#[repr(C)]
struct Binary {
    magic: [u8; 6],
    version: U16,
    size: U64,
    sequence: U64,
    _label: [u8; 48],
    checksum_hash: [u8; 32],
}

/// Each kind of object has fields of its own, so one that is missing is empty.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Object {
    #[serde(rename = "type")]
    kind: String,
    offset: String,
    size: String,
    iv_tweak: String,
    encryption: String,
    sector_size: u32,
    integrity: Option<IgnoredAny>,
    key_size: usize,
    stripes: u32,
    hash: String,
    salt: String,
    iterations: u32,
    time: u32,
    memory: u32,
    cpus: u32,
    digest: String,
    keyslots: Vec<String>,
    segments: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Keyslot {
    key_size: usize,
    priority: Option<u8>,
    area: Box<Object>,
    af: Box<Object>,
    kdf: Box<Object>,
}

#[derive(Deserialize)]
struct Metadata {
    keyslots: BTreeMap<String, Keyslot>,
    segments: BTreeMap<String, Box<Object>>,
    digests: BTreeMap<String, Box<Object>>,
    config: Config,
}

#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    requirements: BTreeMap<String, Vec<String>>,
}

/// Numbers of 64 bits are strings.
fn number(text: &str) -> Result<u64> {
    text.parse().map_err(|_| damaged(format!("its header has {text:.40?} for a number")))
}

fn bytes(base64: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(base64).map_err(|_| damaged("a salt or a digest in its header is invalid"))
}

/// The sequence number and the metadata of the header at `offset`, if there is one.
fn header_at(cache: &mut PageCache<impl Disk>, offset: u64) -> Result<Option<(u64, Metadata)>> {
    let binary = cache.peek(offset, size_of::<Binary>())?.and_then(|bytes| view::<Binary>(&bytes, 0).ok());
    let Some(binary) = binary.filter(|it| it.magic == if offset == 0 { MAGIC } else { SECOND_MAGIC }) else {
        return Ok(None);
    };
    if binary.version != 2 {
        return Err(unsupported(format_args!("LUKS version {}", binary.version)));
    }
    let size = Some(binary.size.get()).filter(|size| SIZES.contains(size));
    let mut whole = vec![0; size.ok_or_else(|| damaged("its header has an impossible size"))? as usize];
    cache.read(offset, &mut whole, 0)?;
    let sum = hash(&text(&binary.checksum_hash))?.of(&[&whole[..CHECKSUM.start], &[0; 64], &whole[CHECKSUM.end..]]);
    if !whole[CHECKSUM].starts_with(&sum) {
        return Err(damaged("its header has a wrong checksum"));
    }
    let metadata = serde_json::from_str(&text(&whole[JSON..]));
    Ok(Some((
        binary.sequence.get(),
        metadata.map_err(|error| damaged(format!("its header's JSON: {:.200}", error.to_string())))?,
    )))
}

/// The newer of those that are whole.
fn metadata(cache: &mut PageCache<impl Disk>) -> Result<Option<Metadata>> {
    let (mut found, mut fault) = (Vec::new(), None);
    for offset in [0].into_iter().chain(SIZES.step_by(*SIZES.start() as usize).filter(|size| size.is_power_of_two())) {
        match header_at(cache, offset) {
            Ok(header) if offset > 0 && header.is_some() => {
                found.extend(header);
                break;
            }
            Ok(header) => found.extend(header),
            Err(error) if is_local(&error) => _ = fault.get_or_insert(error),
            Err(error) => return Err(error),
        }
    }
    let newest = found.into_iter().min_by_key(|(sequence, _)| Reverse(*sequence));
    newest.map_or(fault.map_or(Ok(None), Err), |(_, metadata)| Ok(Some(metadata)))
}

fn method(kdf: &Object) -> Result<Method> {
    match &*kdf.kind {
        "pbkdf2" => Ok(Method::Pbkdf2(hash(&kdf.hash)?, kdf.iterations)),
        kind @ ("argon2i" | "argon2id") => Ok(Method::Argon2 {
            is_hybrid: kind == "argon2id",
            kibibytes: kdf.memory,
            passes: kdf.time,
            lanes: kdf.cpus,
        }),
        other => Err(unsupported(format_args!("key derivation by {other:.40?}"))),
    }
}

fn slot(Keyslot { key_size, area, af, kdf, .. }: &Keyslot, check: &Object) -> Result<Slot> {
    let digest = bytes(&check.digest)?;
    Ok(Slot {
        derivation: derivation(method(kdf)?, &bytes(&kdf.salt)?, area.key_size),
        spec: Spec::parse(&area.encryption)?,
        offset: number(&area.offset)?,
        stripes: af.stripes,
        hash: hash(&af.hash)?,
        key_size: *key_size,
        check: derivation(method(check)?, &bytes(&check.salt)?, digest.len()),
        digest,
    })
}

pub fn read(cache: &mut PageCache<impl Disk>) -> Result<Option<Header>> {
    let Some(Metadata { keyslots, segments, digests, config }) = metadata(cache)? else { return Ok(None) };
    if let Some(requirement) = config.requirements.get("mandatory").and_then(|all| all.first()) {
        return Err(unsupported(format_args!("a LUKS2 volume that needs {requirement:.40}")));
    }
    let [(name, segment)] = Vec::from_iter(&segments)[..] else {
        return Err(unsupported(format_args!("a LUKS2 volume of {} segments", segments.len())));
    };
    if segment.kind != "crypt" || segment.integrity.is_some() {
        let kind = if segment.integrity.is_some() { "dm-integrity" } else { &segment.kind };
        return Err(unsupported(format_args!("a LUKS2 segment with {kind:.40}")));
    }
    let check = digests.values().find(|digest| digest.segments.contains(name));
    let check = check.ok_or_else(|| damaged("its header has no digest of its key"))?;
    let mut slots = Vec::from_iter(check.keyslots.iter().filter_map(|name| keyslots.get(name)).take(MAX_SLOTS));
    slots.sort_by_key(|slot| Reverse(slot.priority.unwrap_or(1)));
    Ok(Some(Header {
        format: "LUKS2",
        offset: number(&segment.offset)?,
        size: (segment.size != "dynamic").then(|| number(&segment.size)).transpose()?,
        sector: segment.sector_size,
        first_iv: number(&segment.iv_tweak)?,
        spec: Spec::parse(&segment.encryption)?,
        slots: slots.into_iter().map(|keyslot| slot(keyslot, check)).collect(),
    }))
}
