//! The lines of `cp --manifest`. The host adds the hashes, and writes them once they are settled.

use serde_json::{Value, json};
use usbstack_app::{kind_name, variable};
use usbstack_storage::names::Details;
use usbstack_storage::{Entry, Error, Result, VolumeInfo};

use crate::frames::Frames;
use crate::host::{self, Frame};
use crate::report::Report;
use crate::time;

/// How the copy of a file ended.
pub enum Outcome<'a> {
    Copied,
    /// With this many bytes of zeros.
    Salvaged(u64),
    Skipped,
    Failed(&'a Error),
}

impl Outcome<'_> {
    /// Its name, the bytes that a copy lacks if there is one, and its error.
    fn fields(&self) -> (&'static str, Option<u64>, Option<Value>) {
        match *self {
            Self::Copied => ("copied", Some(0), None),
            Self::Salvaged(missing) => ("salvaged", Some(missing), None),
            Self::Skipped => ("skipped", None, None),
            Self::Failed(error) => ("failed", None, Some(error_json(error))),
        }
    }
}

pub struct Manifest<'a> {
    frames: Frames,
    report: &'a Report,
}

fn error_json(error: &Error) -> Value {
    json!({ "kind": kind_name(error.kind), "message": error.message })
}

impl<'a> Manifest<'a> {
    /// `None` if the user asked for none.
    pub fn new(report: &'a Report) -> Option<Self> {
        variable(host::MANIFEST).and_then(|_| Frames::new()).map(|frames| Self { frames, report })
    }

    pub fn send(&mut self, frame: Frame, bytes: &[u8]) -> Result<()> {
        self.report.printed(self.frames.send(frame, bytes))
    }

    fn line(&mut self, frame: Frame, line: &Value) -> Result<()> {
        self.send(frame, line.to_string().as_bytes())
    }

    pub fn volume(&mut self, VolumeInfo { disk, format, label, serial, dirty, .. }: &VolumeInfo) -> Result<()> {
        let line = json!({
            "type": "volume", "lun": disk.id.unit, "partition": disk.id.partition, "start": disk.start, "size": disk.size,
            "format": format, "label": label, "serial": format!("{:04X}-{:04X}", serial >> 16, serial & 0xffff),
            "dirty": dirty,
        });
        self.line(Frame::Record, &line)
    }

    pub fn link(
        &mut self,
        path: &str,
        target: &str,
        entry: &Entry,
        details: &Details,
        outcome: &Outcome,
    ) -> Result<()> {
        let (name, _, error) = outcome.fields();
        let line = json!({
            "type": if details.special.is_some() { "special" } else { "link" }, "path": path, "target": target,
            "leads_to": details.link_target.as_deref().map(String::from_utf8_lossy),
            "modified": entry.times.modified.and_then(time::text), "outcome": name, "error": error,
        });
        self.line(Frame::Record, &line)
    }

    /// Its first line may be written already, so it gets a second.
    pub fn removed_link(&mut self, path: &str, target: &str, error: &Error) -> Result<()> {
        let line =
            json!({ "type": "link", "path": path, "target": target, "outcome": "failed", "error": error_json(error) });
        self.line(Frame::Record, &line)
    }

    pub fn stream(&mut self, path: &str, stream: &Entry) -> Result<()> {
        self.line(Frame::Record, &json!({ "type": "stream", "path": path, "size": stream.size, "outcome": "skipped" }))
    }

    pub fn file(&mut self, path: &str, target: &str, file: &Entry, outcome: &Outcome) -> Result<()> {
        let (name, missing, error) = outcome.fields();
        let frame = if missing.is_some() { Frame::HashedRecord } else { Frame::Record };
        let [created, modified, accessed] =
            [file.times.created, file.times.modified, file.times.accessed].map(|time| time.and_then(time::text));
        let line = json!({
            "type": "file", "path": path, "target": target, "size": file.size,
            "created": created, "modified": modified, "accessed": accessed,
            "sha256": null, "outcome": name, "missing": missing, "verified": false, "error": error,
        });
        self.line(frame, &line)
    }

    pub fn verified(&mut self, path: &str) -> Result<()> {
        self.line(Frame::Amendment, &json!({ "path": path, "verified": true }))
    }

    /// A file that seemed to be copied was not. What there is of it lies at `target`.
    pub fn failed_later(&mut self, path: &str, target: &str, error: &Error) -> Result<()> {
        let fields = json!({ "path": path, "target": target, "outcome": "failed", "error": error_json(error) });
        self.line(Frame::Amendment, &fields)
    }

    pub fn unconfirmed(&mut self, path: &str) -> Result<()> {
        self.line(Frame::Amendment, &json!({ "path": path, "outcome": "unconfirmed" }))
    }
}
