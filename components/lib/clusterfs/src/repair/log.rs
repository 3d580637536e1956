//! What a repair found.

use std::fmt::Display;

use usbstack_storage::{Error, Finding, RepairReport, VolumeInfo};

/// Of each sort, so that a flood of what was mended cannot hide what was not.
const MAX_LISTED: usize = 1000;

/// The kinds of findings. docs/repair.md lists their names, on which scripts rely.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Dirty,
    BootSector,
    TableCopies,
    Bitmap,
    UpCase,
    FreeCount,
    Label,
    HalfDoneMove,
    CrossLink,
    FolderLoop,
    BadCluster,
    Chain,
    Size,
    DamagedEntry,
    StrayEntries,
    DotEntries,
    InvalidName,
    DuplicateName,
    LostChain,
    ForeignEntry,
    Unreadable,
    TooShort,
    Unwritable,
    Stopped,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Dirty => "dirty",
            Self::BootSector => "boot-sector",
            Self::TableCopies => "table-copies",
            Self::Bitmap => "bitmap",
            Self::UpCase => "up-case-table",
            Self::FreeCount => "free-count",
            Self::Label => "label",
            Self::HalfDoneMove => "half-done-move",
            Self::CrossLink => "cross-link",
            Self::FolderLoop => "folder-loop",
            Self::BadCluster => "bad-cluster",
            Self::Chain => "chain",
            Self::Size => "size",
            Self::DamagedEntry => "damaged-entry",
            Self::StrayEntries => "stray-entries",
            Self::DotEntries => "dot-entries",
            Self::InvalidName => "invalid-name",
            Self::DuplicateName => "duplicate-name",
            Self::LostChain => "lost-chain",
            Self::ForeignEntry => "foreign-entry",
            Self::Unreadable => "unreadable",
            Self::TooShort => "too-short",
            Self::Unwritable => "unwritable",
            Self::Stopped => "stopped",
        }
    }
}

#[derive(Default)]
pub struct Log {
    findings: Vec<Finding>,
    notes: Vec<Finding>,
    mended: usize,
    left: usize,
    noted: usize,
}

fn finding(kind: Kind, path: Option<&str>, message: impl Display, mended: bool) -> Finding {
    let path = path.map(|path| if path.is_empty() { "/" } else { path }.into());
    Finding { kind: kind.name().into(), path, message: message.to_string(), mended }
}

impl Log {
    /// Call this once the change is on the medium. The root's path is empty.
    pub fn mended(&mut self, kind: Kind, path: Option<&str>, message: impl Display) {
        self.findings.extend((self.mended < MAX_LISTED).then(|| finding(kind, path, message, true)));
        self.mended += 1;
    }

    pub fn left(&mut self, kind: Kind, path: Option<&str>, message: impl Display) {
        let is_listed = self.left < MAX_LISTED || kind == Kind::Stopped;
        self.findings.extend(is_listed.then(|| finding(kind, path, message, false)));
        self.left += 1;
    }

    pub(super) fn stopped(&mut self, error: &Error) {
        self.left(Kind::Stopped, None, format_args!("the repair stopped: {error}"));
    }

    pub(super) fn note(&mut self, kind: Kind, path: &str, message: impl Display) {
        self.notes.extend((self.noted < MAX_LISTED).then(|| finding(kind, Some(path), message, false)));
        self.noted += 1;
    }

    /// For a new pass over the folders, which meets the same things again.
    pub(super) fn forget_notes(&mut self) {
        (self.notes, self.noted) = Default::default();
    }

    pub fn all_mended(&self) -> bool {
        self.left == 0
    }

    pub(super) fn count(&self) -> usize {
        self.mended + self.left
    }

    pub(super) fn into_report(self, volume: VolumeInfo, writable: bool) -> RepairReport {
        let omitted = (self.count() + self.noted - self.findings.len() - self.notes.len()) as u64;
        RepairReport { volume, findings: self.findings, notes: self.notes, omitted, writable }
    }
}

/// Such as "1 cluster" or "2 clusters".
pub fn counted(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
