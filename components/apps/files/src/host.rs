//! What the `usbstack` command tells the application, besides its arguments.
//!
//! Each is an environment variable, so an application that does not know one still runs. All are optional.

use usbstack_app::wasip2::cli::environment::get_environment;

/// The local zone, as JSON: `[[SINCE, MINUTES], ...]` in order of time. Each is the Unix time from which an offset
/// east of UTC holds; the first also holds before its time. It takes the place of `--utc-offset`.
pub const ZONE: &str = "USBSTACK_ZONE";

/// The local files that the run itself uses, which `cp` must leave alone, as JSON: `[[LOWER, UPPER, WHAT], ...]`.
/// The numbers are WASI's metadata hash, and `WHAT` reads as "the image stick.img".
pub const IN_USE: &str = "USBSTACK_IN_USE";

/// The folders that could not be granted, as JSON: `[[FOLDER, CAUSE], ...]`.
pub const NOT_GRANTED: &str = "USBSTACK_NOT_GRANTED";

/// The names that WASI cannot give since they are not UTF-8, as JSON: `[[FOLDER, ESCAPED_NAME], ...]`.
pub const NOT_UTF8: &str = "USBSTACK_NOT_UTF8";

/// If it is set, `cp` and `sum` report their progress on stderr, in place of `--progress`, and end with a summary.
/// A report is [`PROGRESS_MARK`] and a line of `DONE TOTAL PATH`.
pub const PROGRESS: &str = "USBSTACK_PROGRESS";

/// ASCII's record separator. No message holds it, since messages are made printable.
pub const PROGRESS_MARK: char = '\x1e';

/// If it is set, `sum` leaves the hashing to the host, whose processor has instructions for it. Its first write to stdout
/// is then [`HASHING_MARK`], and [`Frame`]s follow.
pub const HASHING: &str = "USBSTACK_HASHING";

/// No text starts like this.
pub const HASHING_MARK: &[u8] = b"\xff\0frames";

/// What a run of bytes on stdout is for. Before the run come this, as one byte, and its length, as four in little-endian.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Frame {
    /// Starts a new hash. It has no bytes.
    Begin,
    /// Bytes to hash.
    Data,
    /// Text to print, and then the hash in hex.
    BeforeHash,
    /// Text to print.
    Text,
}

pub(crate) fn variable(name: &str) -> Option<String> {
    get_environment().into_iter().find_map(|(key, value)| (key == name).then_some(value))
}

/// The rows of one of the JSON variables.
pub(crate) fn rows<T: serde::de::DeserializeOwned>(name: &str) -> Vec<T> {
    variable(name).and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
}
