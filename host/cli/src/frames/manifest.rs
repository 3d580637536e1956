//! The file of `cp --manifest`. A file's line waits until nothing can change its outcome, so each file has one line.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Map, Value, json};
use usbstack_text::printable_json;

use crate::Status;

/// Several times what the application lets wait, with the deepest paths that people have.
const MAX_WAITING_BYTES: usize = 256 << 20;

type Fields = Map<String, Value>;

pub struct Manifest {
    name: String,
    out: BufWriter<Box<dyn Write + Send>>,
    /// As JSON, which takes far less memory than fields do.
    waiting: Vec<String>,
    /// By path.
    amendments: HashMap<String, Vec<Vec<u8>>>,
    waiting_bytes: usize,
    /// How many lines of each type there are, and of files with each outcome.
    counts: BTreeMap<String, u64>,
}

fn text<'a>(fields: &'a Fields, key: &str) -> &'a str {
    fields.get(key).and_then(Value::as_str).unwrap_or_default()
}

fn parse(json: &[u8]) -> Result<Fields> {
    serde_json::from_slice(json).context("the application sent a line that is not a JSON object")
}

impl Manifest {
    /// `-` is stdout.
    pub fn create(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let out: Box<dyn Write + Send> = match &*name {
            "-" => Box::new(io::stdout()),
            _ => Box::new(File::create(path).with_context(|| format!("cannot write the manifest {name}"))?),
        };
        let (waiting, amendments, waiting_bytes, counts) = Default::default();
        Ok(Self { name, out: BufWriter::new(out), waiting, amendments, waiting_bytes, counts })
    }

    /// A line of the command's own.
    pub fn add(&mut self, line: &Value) -> Result<()> {
        self.receive(line.to_string().as_bytes(), None)?;
        self.settle()
    }

    pub(super) fn receive(&mut self, json: &[u8], sha256: Option<String>) -> Result<()> {
        let mut fields = parse(json)?;
        fields.extend(sha256.map(|hash| ("sha256".into(), hash.into())));
        self.waiting.push(Value::from(fields).to_string());
        self.wait_for(json)
    }

    pub(super) fn amend(&mut self, json: &[u8]) -> Result<()> {
        self.amendments.entry(text(&parse(json)?, "path").into()).or_default().push(json.into());
        self.wait_for(json)
    }

    fn wait_for(&mut self, json: &[u8]) -> Result<()> {
        self.waiting_bytes += json.len();
        ensure!(self.waiting_bytes <= MAX_WAITING_BYTES, "more than {MAX_WAITING_BYTES} bytes wait for the manifest");
        Ok(())
    }

    pub(super) fn settle(&mut self) -> Result<()> {
        self.write_waiting(true)
    }

    /// After a run. What a stack left unsettled, because it was stopped, may not have reached its target.
    pub fn end_run(&mut self) -> Result<()> {
        self.write_waiting(false)
    }

    fn write_waiting(&mut self, is_settled: bool) -> Result<()> {
        let (amendments, mut written) = (std::mem::take(&mut self.amendments), Ok(()));
        for line in std::mem::take(&mut self.waiting) {
            let mut fields = parse(line.as_bytes())?;
            if matches!(text(&fields, "outcome"), "copied" | "salvaged") {
                if !is_settled {
                    fields.insert("outcome".into(), "unconfirmed".into());
                }
                for amendment in amendments.get(text(&fields, "path")).into_iter().flatten() {
                    fields.extend(parse(amendment)?);
                }
            }
            let key = if text(&fields, "type") == "file" { "outcome" } else { "type" };
            *self.counts.entry(text(&fields, key).into()).or_default() += 1;
            written = written.and_then(|()| writeln!(self.out, "{}", printable_json(&Value::from(fields).to_string())));
        }
        self.waiting_bytes = 0;
        // Not as a source: a closed pipe would pass for no failure.
        written
            .and_then(|()| self.out.flush())
            .map_err(|error| anyhow!("cannot write the manifest {}: {error}", self.name))
    }

    /// Whether a stack has said what it works on, as each does that knows manifests.
    pub fn has_volume(&self) -> bool {
        self.counts.contains_key("volume")
    }

    pub fn finish(mut self, status: Status) -> Result<()> {
        let count = |key: &str| self.counts.get(key).copied().unwrap_or(0);
        let summary = json!({
            "type": "summary", "time": jiff::Timestamp::now().to_string(), "exit_code": status, "errors": count("error"),
            "copied": count("copied"), "skipped": count("skipped"), "salvaged": count("salvaged"),
            "failed": count("failed"), "unconfirmed": count("unconfirmed"),
        });
        self.add(&summary)
    }
}
