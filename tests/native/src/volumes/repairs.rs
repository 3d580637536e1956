//! What every repair must keep.

use std::io::Cursor;

use usbstack_storage::{
    EntryKind, FileSystem, Finding, Form, OpenOptions, Repair, RepairOptions, RepairReport, Result, Selector,
    Timestamp, Volume,
};
use usbstack_testkit::TestDisk;

use super::Files;

pub type Memory = TestDisk<Cursor<Vec<u8>>>;
/// Each path that is listed. A file has as much of its start as can be read, and a folder has `None`.
pub type Readable = Vec<(String, Option<Vec<u8>>)>;

/// Cross-links can make a small image hold any number of entries.
const MAX_ENTRIES: usize = 20_000;
/// The findings that may take a path away. Its content must then be under another.
const RENAMING: [&str; 4] = ["half-done-move", "duplicate-name", "invalid-name", "folder-loop"];

pub fn repair(driver: &impl Repair, dry_run: bool) -> Result<RepairReport> {
    let now = Timestamp { seconds: 1_700_000_000, nanoseconds: 0, utc_offset: Some(0) };
    driver.repair(Selector::default(), RepairOptions { dry_run, now, max_transfer: None })
}

/// The kind and path of each finding that is not mended.
pub fn faults(report: &RepairReport) -> Vec<String> {
    let left = report.findings.iter().filter(|finding| !finding.mended);
    left.map(|Finding { kind, path, .. }| path.as_ref().map_or(kind.clone(), |path| format!("{kind} {path}"))).collect()
}

pub fn readable(driver: &impl Volume) -> Readable {
    let Ok(mut fs) = driver.open(Selector::default(), OpenOptions::default()) else { return Vec::new() };
    let (mut found, mut folders) = (Vec::new(), vec![(String::new(), vec![fs.info().root])]);
    while let Some((parent, ids)) = folders.pop() {
        let entries = fs.list_all(ids[ids.len() - 1]).into_iter().flat_map(|listing| listing.entries);
        for entry in entries.take(MAX_ENTRIES - found.len()) {
            let path = format!("{parent}/{}", entry.name);
            if entry.kind == EntryKind::Directory {
                folders.extend((!ids.contains(&entry.id)).then(|| (path.clone(), [&ids[..], &[entry.id]].concat())));
                found.push((path, None));
                continue;
            }
            let mut content = Vec::new();
            while let Ok(data) = fs.read_data(entry.id, content.len() as u64, 1 << 20, Form::Held, &[])
                && !data.is_empty()
            {
                content.extend_from_slice(&data);
            }
            found.push((path, Some(content)));
        }
    }
    found
}

/// Panics unless all that could be read is still there, under its own path unless a finding says otherwise.
#[track_caller]
pub fn assert_kept(before: &Readable, after: &Readable, findings: &[Finding]) {
    let renamings: Vec<_> = findings.iter().filter(|finding| RENAMING.contains(&finding.kind.as_str())).collect();
    for (path, content) in before {
        let within = |top: &str| path.strip_prefix(top).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let is_named = |finding: &&Finding| {
            let old_name =
                finding.message.split_once("its other name, ").and_then(|(_, rest)| rest.strip_suffix(", is removed"));
            old_name.or(finding.path.as_deref()).is_some_and(within)
        };
        // A slot of noise, such as a damaged "..", may have been listed. It has no content of its own.
        let is_noise = |name: &str| {
            name.starts_with('.')
                || name.ends_with('.')
                || name.contains(|c: char| c.is_control() || r#""%*:<>?\|"#.contains(c))
        };
        let was_noise = findings.iter().any(|finding| finding.kind == "stray-entries") && path.split('/').any(is_noise);
        if was_noise && content.as_ref().is_none_or(Vec::is_empty) {
            continue;
        }
        let may_move = was_noise || renamings.iter().any(is_named);
        let is_kept = |(new_path, new): &(String, Option<Vec<u8>>)| {
            (may_move || new_path == path)
                && content.is_some() == new.is_some()
                && content.iter().zip(new).all(|(old, new)| new.starts_with(old))
        };
        assert!(after.iter().any(is_kept), "{path:?} is lost after {findings:#?}");
    }
}
