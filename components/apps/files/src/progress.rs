//! How far a long command has come, for a program or for the `usbstack` command's bar.

use std::io::Write;

use bytesize::ByteSize;
use usbstack_app::{Output, complain, printable, variable};

use crate::host;
use crate::report::{Report, count};
use crate::time::Stopwatch;

/// Within a file, reports are this many bytes apart at least.
const STEP: u64 = 256 << 10;

enum Style {
    Hidden,
    /// `--progress`: lines of "DONE TOTAL" on stdout.
    Numbers(Output),
    /// See [`host::PROGRESS`].
    Bar(Output),
}

pub struct Progress {
    style: Style,
    started: Stopwatch,
    /// The file in hand.
    path: String,
    /// The files that are whole, and their bytes.
    finished: (u64, u64),
    /// `done` when the file in hand was begun.
    begun_at: u64,
    done: u64,
    printed: u64,
    total: u64,
}

impl Progress {
    pub fn new(print_numbers: bool) -> Self {
        let style = match variable(host::PROGRESS) {
            Some(_) => Style::Bar(Output::stderr()),
            None if print_numbers => Style::Numbers(Output::stdout()),
            None => Style::Hidden,
        };
        let (started, path) = (Stopwatch::start(), String::new());
        Self { style, started, path, finished: (0, 0), begun_at: 0, done: 0, printed: 0, total: 0 }
    }

    /// Finding the total takes a walk of its own, which is worth it only then.
    pub fn is_shown(&self) -> bool {
        !matches!(self.style, Style::Hidden)
    }

    pub fn expect(&mut self, bytes: u64) {
        self.total = self.total.saturating_add(bytes);
    }

    /// These bytes were expected, and need not move after all.
    pub fn spare(&mut self, bytes: u64) {
        self.total = self.total.saturating_sub(bytes);
    }

    /// For work that has stages in place of files.
    pub fn show_stage(&mut self, name: &str, done: u64, total: u64) {
        (self.done, self.total) = (done, total);
        self.begin_file(name);
    }

    pub fn begin_file(&mut self, path: &str) {
        self.begun_at = self.done;
        if let Style::Bar(_) = self.style {
            self.path = printable(path).into_owned();
            self.print();
        }
    }

    pub fn advance(&mut self, bytes: usize) {
        self.done += bytes as u64;
        if self.done - self.printed >= STEP || self.done == self.total {
            self.print();
        }
    }

    pub fn finish_file(&mut self) {
        self.finished = (self.finished.0 + 1, self.finished.1 + self.done - self.begun_at);
    }

    fn print(&mut self) {
        let (done, total) = (self.done, self.total);
        self.printed = done;
        // The work matters more than its bar.
        _ = match &mut self.style {
            Style::Hidden => Ok(()),
            Style::Numbers(out) => out.write_all(format!("{done} {total}\n").as_bytes()),
            Style::Bar(out) => {
                out.write_all(format!("{}{done} {total} {}\n", host::PROGRESS_MARK, self.path).as_bytes())
            }
        };
    }

    /// Ends a bar with a line such as "copied 3 files, 8.0 MiB, in 0.2 s (38.1 MiB/s)".
    pub fn summarize(&self, verb: &str, report: &Report) {
        let (files, size) = (count(self.finished.0, "file"), ByteSize(self.finished.1));
        self.summarize_as(&format!("{verb} {files}, {size}"), self.finished.1, report);
    }

    /// As [`summarize`](Self::summarize), for work that moved `bytes`.
    pub fn summarize_as(&self, work: &str, bytes: u64, report: &Report) {
        if !matches!(self.style, Style::Bar(_)) || self.path.is_empty() {
            return;
        }
        let seconds = self.started.elapsed().as_secs_f64();
        let speed = ByteSize((bytes as f64 / seconds.max(0.001)) as u64);
        let problems = match report.problems() {
            0 => String::new(),
            problems => format!(", with {}", count(problems, "problem")),
        };
        complain(format_args!("{work}, in {seconds:.1} s ({speed}/s){problems}"));
    }
}
