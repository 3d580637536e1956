//! What the `usbstack` command tells the application, besides its arguments.
//!
//! Each is an environment variable, so an application that does not know one still runs. All are optional.

use usbstack_app::variable;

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

/// If it is set, long commands report their progress on stderr, in place of `--progress`, and end with a summary.
/// A report is [`PROGRESS_MARK`] and a line of `DONE TOTAL PATH`.
pub const PROGRESS: &str = "USBSTACK_PROGRESS";

/// ASCII's record separator. No message holds it, since messages are made printable.
pub const PROGRESS_MARK: char = '\x1e';

/// The file that a copy is to replace, if the application sees only a stand-in for its folder, as JSON:
/// `[[SIZE, SECONDS, NANOSECONDS]]`. The time is that of its last change.
pub const REPLACED: &str = "USBSTACK_REPLACED";

/// If it is set, the host reads stdout, and does the hashing, since its processor has instructions for that. The first
/// write is then [`FRAMES_MARK`], and [`Frame`]s follow.
pub const FRAMES: &str = "USBSTACK_FRAMES";

/// No text starts like this.
pub const FRAMES_MARK: &[u8] = b"\xff\0frames";

/// If it is set, `cp` sends the frames of a manifest.
pub const MANIFEST: &str = "USBSTACK_MANIFEST";

/// If it is set, the target of `cp` is on a second stick, whose stack answers [`Frame::ToPeer`] on stdin.
pub const PEER: &str = "USBSTACK_PEER";

/// If it is set, `cp` makes its target a folder on the stick, with any parents.
pub const MAKE_TARGET: &str = "USBSTACK_MAKE_TARGET";

/// If it is set, a backslash separates nothing in a local path, so a name may hold one.
pub const BACKSLASH: &str = "USBSTACK_BACKSLASH";

/// If it is set, a local copy gets only a name that Windows takes as it is, and for a file.
pub const WINDOWS_NAMES: &str = "USBSTACK_WINDOWS_NAMES";

/// If it is set, a local file may answer to other names than its own: another case or normal form, or a short name.
/// It is never replaced under one of those.
pub const ALIASES: &str = "USBSTACK_ALIASES";

/// If it is set, WASI's `write` on a folder takes a [batch](crate::batch) of files, which the command makes there on a
/// thread of its own. It gives how many items are done so far, and an empty one first waits for the rest.
/// The command stops for good at the first item that fails, and leaves nothing of that one.
///
/// A `write` to a file, with [`BEHIND`] added to its offset, also returns before it is done. It may give the failure of
/// an earlier one. An empty one waits for them all.
pub const WRITE_BEHIND: &str = "USBSTACK_WRITE_BEHIND";

/// See [`WRITE_BEHIND`].
pub(crate) const BEHIND: u64 = 1 << 63;

/// What a run of bytes on stdout is for. Before the run come this, as one byte, and its length, as four in little-endian.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Frame {
    /// Starts a new hash. It has no bytes.
    Begin,
    /// Bytes to hash, and for `dump` to keep.
    Data,
    /// Text to print, and then the hash in hex.
    BeforeHash,
    /// Text to print.
    Text,
    /// A line of the manifest.
    Record,
    /// One that is to get the hash as `sha256`.
    HashedRecord,
    /// New values for the fields of the unsettled file records that have this one's `path`.
    Amendment,
    /// The records so far are final.
    Settle,
    /// Bytes for the second stick's stack.
    ToPeer,
    /// What is being dumped, as JSON: `[LUN, PARTITION, SIZE]`.
    Disk,
    /// Where in the image the next data goes, as a `u64` in little-endian.
    Seek,
    /// A ddrescue map of the data so far.
    Map,
    /// Each sector of the disk has been tried.
    End,
}

impl Frame {
    pub fn from_byte(byte: u8) -> Option<Self> {
        use Frame::*;
        let all =
            [Begin, Data, BeforeHash, Text, Record, HashedRecord, Amendment, Settle, ToPeer, Disk, Seek, Map, End];
        all.into_iter().find(|frame| *frame as u8 == byte)
    }
}

/// The rows of one of the JSON variables.
pub(crate) fn rows<T: serde::de::DeserializeOwned>(name: &str) -> Vec<T> {
    variable(name).and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
}
