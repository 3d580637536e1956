//! Making one local file. One that has been read whole is never deleted: a failing stick may not give it twice.

use std::sync::Once;
use std::time::Duration;

use usbstack_app::complain;
use usbstack_app::wasip2::clocks::wall_clock::Datetime;
use usbstack_app::wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, ErrorCode, NewTimestamp, OpenFlags, PathFlags,
};
use usbstack_storage::{Error, ErrorKind, Result};
use usbstack_text::FORBIDDEN_IN_NAMES;

use super::failure;
use crate::batch::{Item, Times};
use crate::copy::names::{Names, create_partial};
use crate::copy::side::Fill;
use crate::host::BEHIND;

const LEAST_HOLE: usize = 4096;

#[derive(Clone, Copy)]
pub struct Manner {
    pub makes_holes: bool,
    /// See [`WRITE_BEHIND`](crate::host::WRITE_BEHIND).
    pub is_behind: bool,
}

pub fn has(folder: &Descriptor, name: &str) -> bool {
    folder.stat_at(PathFlags::empty(), name).is_ok()
}

pub fn set_times_by(
    times: Times,
    set: impl FnOnce(NewTimestamp, NewTimestamp) -> std::result::Result<(), ErrorCode>,
) -> Result<()> {
    let of = |time: Duration| Datetime { seconds: time.as_secs(), nanoseconds: time.subsec_nanos() };
    let [accessed, modified] = times.map(|time| time.map(of).map_or(NewTimestamp::NoChange, NewTimestamp::Timestamp));
    match set(accessed, modified) {
        // Some shares and foreign file systems take files but no times. The data matters more.
        Err(ErrorCode::NotPermitted | ErrorCode::Unsupported) => {
            static TOLD: Once = Once::new();
            TOLD.call_once(|| complain("warning: the target refuses to set times, so some copies have today's"));
            Ok(())
        }
        result => result.map_err(|code| failure(code).context("copied, but without its times")),
    }
}

fn set_times(copy: &Descriptor, times: Times) -> Result<()> {
    set_times_by(times, |accessed, modified| copy.set_times(accessed, modified))
}

pub fn is_hole(bytes: &[u8]) -> bool {
    let (words, rest) = bytes.as_chunks();
    bytes.len() >= LEAST_HOLE
        && words.iter().all(|word| u128::from_ne_bytes(*word) == 0)
        && rest.iter().all(|it| *it == 0)
}

fn write_all(file: &Descriptor, Manner { makes_holes, is_behind }: Manner, fill: Fill) -> Result<Option<String>> {
    let (mut offset, mark) = (0, if is_behind { BEHIND } else { 0 });
    let filled = fill(&mut |mut bytes| {
        if makes_holes && is_hole(bytes) {
            offset += bytes.len() as u64;
            return file.set_size(offset).map_err(failure);
        }
        while !bytes.is_empty() {
            let written = file.write(bytes, offset | mark).map_err(failure)?;
            bytes = &bytes[written as usize..];
            offset += written;
        }
        Ok(())
    });
    let written = if is_behind { file.write(&[], BEHIND).map(drop).map_err(failure) } else { Ok(()) };
    filled.and_then(|other_name| written.map(|()| other_name))
}

/// Why a file or a folder cannot get `name`.
pub fn naming_failure(name: &str, code: ErrorCode) -> Error {
    match (code, name.matches(FORBIDDEN_IN_NAMES).next()) {
        (ErrorCode::NoEntry | ErrorCode::Invalid | ErrorCode::IllegalByteSequence, Some(character)) => {
            ErrorKind::InvalidName.because(format!("the target allows no {character} in a name"))
        }
        _ => failure(code),
    }
}

/// Saves a whole file that cannot have its name, and says where.
fn keep_aside(folder: &Descriptor, partial: String, name: &str, cause: Error) -> Error {
    let substitute = Names::default().substitute(&name.replace(FORBIDDEN_IN_NAMES, "_"), |name| has(folder, name));
    let renamed = folder.rename_at(&partial, folder, &substitute);
    cause.kind.because(format!("{cause}; copied as {}", if renamed.is_ok() { substitute } else { partial }))
}

/// As [`Sink::write_file`](crate::copy::side::Sink::write_file).
pub fn file(folder: &Descriptor, name: &str, times: Times, manner: Manner, fill: Fill) -> Result<()> {
    let (partial, file) = create_partial(name, |partial| {
        let new = OpenFlags::CREATE | OpenFlags::EXCLUSIVE;
        folder.open_at(PathFlags::empty(), partial, new, DescriptorFlags::WRITE).map_err(failure)
    })?;
    let timed = write_all(&file, manner, fill).map(|other_name| (other_name, set_times(&file, times)));
    drop(file);
    // The first failure is the one to report.
    let (other_name, timed) = timed.inspect_err(|_| _ = folder.unlink_file_at(&partial))?;
    let name = other_name.as_deref().unwrap_or(name);
    let named = folder.rename_at(&partial, folder, name);
    named.map_err(|code| keep_aside(folder, partial, name, naming_failure(name, code))).and(timed)
}

pub fn item(folder: &Descriptor, Item { name, times, bytes }: &Item, makes_holes: bool) -> Result<()> {
    let manner = Manner { makes_holes, is_behind: false };
    match *name {
        "" => set_times(folder, *times),
        name => file(folder, name, *times, manner, &mut |write| write(bytes).map(|()| None)),
    }
}
