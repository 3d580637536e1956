//! Follows what a copy does, for its progress, `-v`, `--verify` and `--manifest`.

use std::hash::Hasher;
use std::io::Write;

use twox_hash::XxHash64;
use usbstack_app::{Output, printable};
use usbstack_storage::names::Details;
use usbstack_storage::{Entry, Error, ErrorKind, Result, VolumeInfo};

use super::manifest::{Manifest, Outcome};
use super::names::{Names, SUSPECT};
use super::side::{ReadCopy, Sink, Take};
use crate::args::{Cp, on_stick};
use crate::frames::Frames;
use crate::host::Frame;
use crate::path::{join, split_typed};
use crate::progress::Progress;
use crate::report::{LOSES_WRITES, Report, ends_the_command};

/// Files that may wait to be verified, or for their line in the manifest. It bounds the memory that they take.
const MAX_UNSETTLED: u64 = 1 << 14;

/// Reads a file on the stick once more.
type ReadAgain<'a> = &'a dyn Fn(&Entry, Take) -> Result<()>;

pub struct Ledger<'a, K> {
    sink: &'a K,
    cp: &'a Cp,
    report: &'a Report,
    pub progress: Progress,
    manifest: Option<Manifest<'a>>,
    read_again: ReadAgain<'a>,
    /// Of the file in hand.
    digest: XxHash64,
    size: u64,
    unverified: Vec<Written>,
    files: u64,
    settled: u64,
    known_doubts: usize,
}

struct Written {
    path: String,
    target: String,
    source: Entry,
    digest: u64,
    /// A salvaged file's source cannot be read again.
    is_whole: bool,
}

impl<'a, K: Sink> Ledger<'a, K> {
    pub fn new(sink: &'a K, cp: &'a Cp, report: &'a Report, progress: Progress, read_again: ReadAgain<'a>) -> Self {
        let (manifest, (digest, size, unverified, files, settled, known_doubts)) =
            (Manifest::new(report), Default::default());
        Self {
            sink,
            cp,
            report,
            progress,
            manifest,
            read_again,
            digest,
            size,
            unverified,
            files,
            settled,
            known_doubts,
        }
    }

    fn record(&mut self, record: impl FnOnce(&mut Manifest) -> Result<()>) -> Result<()> {
        self.manifest.as_mut().map_or(Ok(()), record)
    }

    pub fn begin(&mut self, volume: &VolumeInfo) -> Result<()> {
        self.record(|manifest| manifest.volume(volume))
    }

    /// How many files have had their turn, whatever the outcome.
    pub fn files(&self) -> u64 {
        self.files
    }

    pub fn begin_file(&mut self, path: &str) -> Result<()> {
        self.progress.begin_file(path);
        (self.digest, self.size) = Default::default();
        self.record(|manifest| manifest.send(Frame::Begin, &[]))
    }

    pub fn wrote(&mut self, bytes: &[u8]) -> Result<()> {
        self.progress.advance(bytes.len());
        self.size += bytes.len() as u64;
        if self.cp.verify {
            self.digest.write(bytes);
        }
        self.record(|manifest| manifest.send(Frame::Data, bytes))
    }

    /// The copy of `file` is `name` in the folder at `folder`.
    pub fn end_file(
        &mut self,
        path: &str,
        file: &Entry,
        (folder, name): (&str, &str),
        outcome: &Outcome,
    ) -> Result<()> {
        self.files += 1;
        let is_written = matches!(outcome, Outcome::Copied | Outcome::Salvaged(_));
        match outcome {
            Outcome::Skipped => self.progress.spare(file.size),
            Outcome::Failed(_) => {}
            _ => self.progress.finish_file(),
        }
        if !self.cp.verbose && !self.cp.verify && self.manifest.is_none() {
            return Ok(());
        }
        let (target, source) =
            (join(folder, name), Entry { size: if is_written { self.size } else { file.size }, ..file.clone() });
        self.record(|manifest| manifest.file(path, &target, &source, outcome))?;
        if is_written {
            self.tell_copied(path, &target);
        }
        if is_written && self.cp.verify {
            let (digest, is_whole) = (self.digest.finish(), matches!(outcome, Outcome::Copied));
            self.unverified.push(Written { path: path.into(), target, source, digest, is_whole });
        }
        Ok(())
    }

    /// As [`end_file`](Self::end_file), for a link or a special file, which has no bytes to hash or to verify.
    pub fn end_link(
        &mut self,
        path: &str,
        entry: &Entry,
        target: &str,
        details: &Details,
        outcome: &Outcome,
    ) -> Result<()> {
        self.files += 1;
        self.progress.spare(entry.size);
        if matches!(outcome, Outcome::Copied) {
            self.tell_copied(path, target);
        }
        self.record(|manifest| manifest.link(path, target, entry, details, outcome))
    }

    /// What seemed to be copied to `target` is not there.
    pub fn lost(&mut self, path: &str, target: &str, error: &Error) -> Result<()> {
        self.record(|manifest| manifest.removed_link(path, target, error))
    }

    pub fn pass_over_stream(&mut self, path: &str, stream: &Entry) -> Result<()> {
        self.record(|manifest| manifest.stream(path, stream))
    }

    /// The line of `-v`. The copy matters more than its listing, so it goes on if nobody reads that.
    pub fn tell_copied(&self, path: &str, target: &str) {
        if self.cp.verbose {
            let line = format!("'{}' -> '{}'\n", printable(path), printable(target));
            _ = match Frames::new() {
                Some(mut frames) => frames.send(Frame::Text, line.as_bytes()),
                None => Output::stdout().write_all(line.as_bytes()),
            };
        }
    }

    /// Comes after each entry. An error ends the copy.
    pub fn checkpoint(&mut self) -> Result<()> {
        let must_wait = self.cp.verify || self.sink.needs_flush();
        if (self.cp.verify || self.manifest.is_some()) && (!must_wait || self.files - self.settled >= MAX_UNSETTLED) {
            self.sink.flush()?;
            self.verify()?;
            self.settle()?;
        }
        Ok(())
    }

    /// Ends a copy that went as `copied` says. What was done before a failure or an interrupt must reach the medium too.
    pub fn finish(mut self, copied: Result<()>) {
        let can_go_on = copied.as_ref().err().is_none_or(|error| error.kind == ErrorKind::NoSpace);
        self.report.ended(copied);
        if can_go_on && !self.unverified.is_empty() {
            let verified = self.sink.flush().and_then(|()| self.verify());
            self.report.ended(verified);
        }
        let is_safe = self.sink.finish();
        let settled = self.settle();
        self.report.ended(settled);
        if is_safe {
            self.progress
                .summarize(if self.cp.verify && can_go_on { "copied and compared" } else { "copied" }, self.report);
        }
    }

    fn settle(&mut self) -> Result<()> {
        let doubts = self.sink.in_doubt(self.known_doubts);
        (self.settled, self.known_doubts) = (self.files, self.known_doubts + doubts.len());
        self.record(|manifest| {
            doubts.iter().try_for_each(|path| manifest.unconfirmed(path))?;
            manifest.send(Frame::Settle, &[])
        })
    }

    /// It comes after many files, and not after each, since a stick that lies about its size spoils earlier ones.
    fn verify(&mut self) -> Result<()> {
        if self.unverified.is_empty() {
            return Ok(());
        }
        let (sink, files, mut faults) = (self.sink, std::mem::take(&mut self.unverified), None);
        let compared = sink.read_back(&mut |read_copy| {
            let faults = faults.insert(Vec::new());
            for file in &files {
                self.progress.expect(file.source.size * if file.is_read_again() { 2 } else { 1 });
            }
            for file in &files {
                self.progress.begin_file(&format!("comparing {}", file.path));
                match self.compare(file, read_copy) {
                    Ok(()) => self.record(|manifest| manifest.verified(&file.path))?,
                    Err(error) if ends_the_command(&error) => return Err(error),
                    Err(error) => faults.push((file, error)),
                }
            }
            Ok(())
        });
        let error = match (faults, compared) {
            (None, Err(error)) if !ends_the_command(&error) => {
                let error = ErrorKind::Device.because(format!("its volume no longer opens ({error}); {LOSES_WRITES}"));
                files.iter().try_for_each(|file| {
                    self.record(|manifest| manifest.failed_later(&file.path, &file.target, &error))
                })?;
                Some(error)
            }
            (faults, compared) => {
                faults.into_iter().flatten().try_for_each(|(file, error)| self.set_aside(file, error))?;
                compared.err()
            }
        };
        error.map_or(Ok(()), |error| Err(self.report.fatal(error.context("cannot verify the copies"))))
    }

    fn compare(&mut self, file: &Written, read_copy: ReadCopy) -> Result<()> {
        self.check("its copy", file.digest, &|take| read_copy(&file.target, take))?;
        let read_again = self.read_again;
        if file.is_read_again() {
            self.check("the source", file.digest, &|take| read_again(&file.source, take))
        } else {
            Ok(())
        }
    }

    /// Reads the file in hand once more now, since it is about to replace one that may be the only good copy.
    pub fn check_source(&mut self, file: &Entry) -> Result<()> {
        let (read_again, digest) = (self.read_again, self.digest.finish());
        self.progress.expect(file.size);
        self.check("the source", digest, &|take| read_again(file, take))
    }

    fn check(&mut self, what: &str, expected: u64, read: &dyn Fn(Take) -> Result<()>) -> Result<()> {
        let mut digest = XxHash64::default();
        let read = read(&mut |bytes| {
            digest.write(bytes);
            self.progress.advance(bytes.len());
            Ok(())
        });
        read.map_err(|error| error.context(format_args!("cannot read {what} again")))?;
        match digest.finish() == expected {
            true => Ok(()),
            false => Err(ErrorKind::Device.because(format!("{what} gives other bytes when it is read again"))),
        }
    }

    /// Under its own name, a later `cp -u` would take the copy for a good one.
    fn set_aside(&mut self, file: &Written, mut error: Error) -> Result<()> {
        let (path, name) = split_typed(&file.target);
        let renamed = self.sink.find_folder(path).ok().flatten().and_then(|folder| {
            let new_name = Names::default().with_mark(name, SUSPECT, |name| self.sink.has(&folder, name));
            self.sink.rename(&folder, name, &new_name).ok().map(|()| join(path, &new_name))
        });
        let target = renamed.as_deref().unwrap_or(&file.target);
        error.message += &format!("; what there is of the copy is {target}");
        self.record(|manifest| manifest.failed_later(&file.path, target, &error))?;
        self.report.problem_at(&file.path, error);
        Ok(())
    }
}

impl Written {
    fn is_read_again(&self) -> bool {
        self.is_whole && on_stick(&self.path)
    }
}
