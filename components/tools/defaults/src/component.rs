//! Answers a part's optional imports where nothing else does: fixed settings, a silent log, plain names and no
//! shortcuts.
//! The composer adds it, so that a composed stack needs no more of its host than WASI and WASI USB.

#![no_main]

use bindings::exports::usbstack::extensions::{names, parcels, shortcuts};
use bindings::exports::wasi::config::store;
use bindings::exports::wasi::logging::logging;
use bindings::usbstack::storage::types::{DiskId, Entry, Error, ErrorKind};

#[allow(unsafe_code)]
mod bindings {
    wit_bindgen::generate!({
        path: [
            "../../../wit/usb", "../../../wit/storage", "../../../wit/extensions",
            "../../../wit/config", "../../../wit/logging",
        ],
        inline: "package usbstack:bindings; world defaults {
            export wasi:config/store@0.2.0-rc.1;
            export wasi:logging/logging@0.1.0-draft;
            export usbstack:extensions/names@0.1.0;
            export usbstack:extensions/shortcuts@0.1.0;
            export usbstack:extensions/parcels@0.1.0;
        }",
        generate_all,
    });

    use super::Defaults;
    export!(Defaults with_types_in self);
}

const MARKER: &[u8] = b"usbstack fixed settings:";
const ROOM: usize = 4096;
/// No UTF-8 has this byte.
const UNUSED: u8 = 0xff;

/// The composer finds the marker in this component's file, and writes `KEY\0VALUE\0` pairs after it.
static SETTINGS: [u8; MARKER.len() + ROOM] = {
    let mut bytes = [UNUSED; MARKER.len() + ROOM];
    bytes.split_at_mut(MARKER.len()).0.copy_from_slice(MARKER);
    bytes
};

fn settings() -> impl Iterator<Item = (&'static str, &'static str)> {
    // The compiler must not take them to be empty.
    let room = &std::hint::black_box(&SETTINGS)[MARKER.len()..];
    let mut words = room.utf8_chunks().next().map_or("", |text| text.valid()).split_terminator('\0');
    std::iter::from_fn(move || words.next().zip(words.next()))
}

struct Defaults;

impl store::Guest for Defaults {
    fn get(key: String) -> Result<Option<String>, store::Error> {
        Ok(settings().find(|(known, _)| *known == key).map(|(_, value)| value.into()))
    }

    fn get_all() -> Result<Vec<(String, String)>, store::Error> {
        Ok(settings().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

impl logging::Guest for Defaults {
    fn log(_: logging::Level, _: String, _: String) {}
}

impl names::Guest for Defaults {
    fn features_of(_: DiskId) -> names::Features {
        names::Features::empty()
    }

    fn details_of(_: DiskId, ids: Vec<u64>) -> Result<Vec<names::Details>, Error> {
        let plain = names::Details { stored_name: None, link_target: None, special: None, streams: Vec::new() };
        Ok(vec![plain; ids.len()])
    }

    fn lookup_bytes(_: DiskId, _: u64, _: Vec<u8>) -> Result<Entry, Error> {
        Err(Error { kind: ErrorKind::NotFound, message: "no such file or folder".into() })
    }
}

impl shortcuts::Guest for Defaults {
    fn command_cost() -> u32 {
        0
    }

    fn allow_pick_up() {}

    fn pick_up() -> String {
        String::new()
    }

    fn allow_merging() {}

    fn merged_places() -> String {
        String::new()
    }
}

impl parcels::Guest for Defaults {
    fn is_kept() -> bool {
        false
    }

    fn put(_: String) -> u64 {
        0
    }

    fn hold(_: u64, _: u32) -> bool {
        false
    }

    fn release(_: u64) {}

    fn get(_: u64, _: u32, _: u32) -> String {
        String::new()
    }
}
