//! A message is the lengths of its two parts, each a `u32` in little-endian, then JSON, and then any data.

use std::io::{self, Read};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use usbstack_storage::{Attributes, Entry, EntryId, EntryKind, Error, ErrorKind, MAX_PAYLOAD, Times, Timestamp};

/// The calls of `volume` that a copy makes.
#[derive(Deserialize, Serialize)]
pub enum Call {
    Open,
    Lookup(EntryId, String),
    Read(EntryId, u64, u32, Vec<(EntryId, u64, u32)>),
    Create(EntryId, String, bool, WireTimes),
    Write(EntryId, u64),
    SetSize(EntryId, u64),
    SetTimes(EntryId, WireTimes),
    Rename(EntryId, EntryId, String, bool),
    Remove(EntryId),
    Flush,
}

/// The volume is open once for writing, and once more to read back.
#[derive(Deserialize, Serialize)]
pub struct Request {
    pub write: bool,
    pub call: Call,
}

/// An entry, if the call gives one. `Open` gives the root.
pub type Reply = Result<Option<WireEntry>, WireError>;

#[derive(Deserialize, Serialize)]
pub struct WireTimes([Option<(i64, u32, Option<i16>)>; 3]);

#[derive(Deserialize, Serialize)]
pub struct WireEntry(EntryId, String, bool, u64, WireTimes);

#[derive(Deserialize, Serialize)]
pub struct WireError(u8, String);

pub fn kind(is_folder: bool) -> EntryKind {
    if is_folder { EntryKind::Directory } else { EntryKind::File }
}

impl From<Times> for WireTimes {
    fn from(Times { created, modified, accessed }: Times) -> Self {
        Self(
            [created, modified, accessed]
                .map(|time| time.map(|time| (time.seconds, time.nanoseconds, time.utc_offset))),
        )
    }
}

impl From<WireTimes> for Times {
    fn from(times: WireTimes) -> Self {
        let stamp = |(seconds, nanoseconds, utc_offset)| Timestamp { seconds, nanoseconds, utc_offset };
        let [created, modified, accessed] = times.0.map(|time| time.map(stamp));
        Self { created, modified, accessed }
    }
}

impl From<Entry> for WireEntry {
    fn from(entry: Entry) -> Self {
        Self(entry.id, entry.name, entry.kind == EntryKind::Directory, entry.size, entry.times.into())
    }
}

impl From<WireEntry> for Entry {
    fn from(WireEntry(id, name, is_folder, size, times): WireEntry) -> Self {
        Self { id, name, kind: kind(is_folder), size, attributes: Attributes::empty(), times: times.into() }
    }
}

impl From<Error> for WireError {
    fn from(error: Error) -> Self {
        Self(error.kind as u8, error.message)
    }
}

impl From<WireError> for Error {
    fn from(WireError(number, message): WireError) -> Self {
        use ErrorKind::*;
        let of_drives =
            [NoDisk, Ambiguous, Access, Busy, Disconnected, NoMedium, NotReady, Timeout, Stall, Protocol, Device];
        let of_volumes = [Unrecognized, Damaged, ReadOnly, NoSpace, TooLarge, Limit, Unsupported, Interrupted];
        let of_files = [NotFound, Exists, NotADirectory, IsADirectory, NotEmpty, InvalidName, InvalidArgument];
        let mut kinds = of_drives.into_iter().chain(of_volumes).chain(of_files);
        kinds.find(|kind| *kind as u8 == number).unwrap_or(Other).because(message)
    }
}

pub fn send(message: &impl Serialize, data: &[u8], mut write: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let json = serde_json::to_vec(message)?;
    let [json_length, data_length] = [json.len(), data.len()].map(|length| (length as u32).to_le_bytes());
    write(&[&json_length, &data_length, &json[..]].concat())?;
    if data.is_empty() { Ok(()) } else { write(data) }
}

pub fn receive<T: DeserializeOwned>(input: &mut impl Read) -> io::Result<(T, Vec<u8>)> {
    let mut lengths = [[0; 4]; 2];
    input.read_exact(lengths.as_flattened_mut())?;
    let mut part = |length| {
        let length = Some(u32::from_le_bytes(length)).filter(|length| *length <= MAX_PAYLOAD);
        let mut bytes = vec![0; length.ok_or(io::ErrorKind::InvalidData)? as usize];
        input.read_exact(&mut bytes).map(|()| bytes)
    };
    Ok((serde_json::from_slice(&part(lengths[0])?)?, part(lengths[1])?))
}
