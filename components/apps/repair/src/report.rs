//! A repair's report, for people and for scripts.

use serde_json::json;
use usbstack_app::{FAILURE, SUCCESS, Status, printable, printable_json};
use usbstack_storage::{Finding, RepairReport};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Sound,
    Repaired,
    /// A dry run found only what it can mend.
    Repairable,
    Damaged,
}

impl Verdict {
    pub fn of(report: &RepairReport, dry_run: bool) -> Self {
        match &report.findings[..] {
            findings if !report.writable || findings.iter().any(|finding| !finding.mended) => Self::Damaged,
            [] => Self::Sound,
            _ if dry_run => Self::Repairable,
            _ => Self::Repaired,
        }
    }

    /// Success means that the volume is sound now, so `repair -n || repair` does what it seems to.
    pub fn status(self) -> Status {
        if matches!(self, Self::Sound | Self::Repaired) { SUCCESS } else { FAILURE }
    }
}

pub fn text(report: &RepairReport, dry_run: bool) -> String {
    let line = |outcome: &str, finding: &Finding| match &finding.path {
        Some(path) => format!("{outcome}: ::{path}: {}", finding.message),
        None => format!("{outcome}: {}", finding.message),
    };
    let mended = if dry_run { "would mend" } else { "mended" };
    let findings = report.findings.iter().map(|each| line(if each.mended { mended } else { "not mended" }, each));
    let notes = report.notes.iter().map(|note| line("note", note));
    let omitted = (report.omitted > 0).then(|| format!("and {} more", report.omitted));
    let lines = findings.chain(notes).chain(omitted).chain([summary(report, dry_run)]);
    lines.map(|line| format!("{}\n", printable(&line))).collect()
}

fn summary(report: &RepairReport, dry_run: bool) -> String {
    let volume = &report.volume;
    let label = if volume.label.is_empty() { String::new() } else { format!(" \"{}\"", volume.label) };
    let place = match (volume.disk.id.unit, volume.disk.id.partition) {
        (0, 0) => String::new(),
        (0, partition) => format!(" in partition {partition}"),
        (unit, 0) => format!(" on unit {unit}"),
        (unit, partition) => format!(" in partition {partition} of unit {unit}"),
    };
    let state = match Verdict::of(report, dry_run) {
        Verdict::Sound => "is sound",
        Verdict::Repaired => "is repaired, and takes writes",
        Verdict::Repairable => "can be repaired",
        Verdict::Damaged if report.writable => "takes writes, but is not known to be sound",
        Verdict::Damaged if dry_run => "would stay read-only",
        Verdict::Damaged => "stays read-only",
    };
    let written = if dry_run { " This was a dry run: nothing was written." } else { "" };
    format!("The {} volume{label}{place} {state}.{written}", volume.format)
}

pub fn json(report: &RepairReport, dry_run: bool) -> String {
    let list = |findings: &[Finding]| -> Vec<_> {
        let each = |Finding { kind, path, message, mended }: &Finding| json!({ "kind": kind, "path": path, "message": message, "mended": mended });
        findings.iter().map(each).collect()
    };
    let result = match Verdict::of(report, dry_run) {
        Verdict::Sound => "sound",
        Verdict::Repaired => "repaired",
        Verdict::Repairable => "repairable",
        Verdict::Damaged => "damaged",
    };
    let volume = &report.volume;
    let object = json!({
        "result": result,
        "dry_run": dry_run,
        "writable": report.writable,
        "format": volume.format,
        "label": volume.label,
        "lun": volume.disk.id.unit,
        "partition": volume.disk.id.partition,
        "findings": list(&report.findings),
        "notes": list(&report.notes),
        "omitted": report.omitted,
    });
    format!("{}\n", printable_json(&object.to_string()))
}

#[cfg(test)]
mod tests {
    use usbstack_storage::{DiskId, DiskInfo, VolumeInfo};

    use super::*;

    fn report(mended: &[bool], writable: bool) -> RepairReport {
        let id = DiskId { partition: 2, ..DiskId::default() };
        let disk = DiskInfo { id, description: String::new(), start: 0, size: 0, block_size: 512, writable: true };
        let (format, label) = ("exFAT".into(), "\u{1b}[2J".into());
        let (serial, root, cluster_size, capacity, max_file_size) = Default::default();
        let volume =
            VolumeInfo { disk, format, label, serial, root, cluster_size, capacity, max_file_size, dirty: true };
        let finding = |&mended| Finding {
            kind: "invalid-name".into(),
            path: Some("/a\n\u{202e}".into()),
            message: "is odd".into(),
            mended,
        };
        RepairReport { volume, findings: mended.iter().map(finding).collect(), notes: Vec::new(), omitted: 0, writable }
    }

    #[test]
    fn only_a_volume_that_is_sound_afterwards_is_a_success() {
        let statuses = |report| [false, true].map(|dry_run| Verdict::of(&report, dry_run).status());
        assert_eq!(statuses(report(&[], true)), [SUCCESS, SUCCESS]);
        assert_eq!(statuses(report(&[true], true)), [SUCCESS, FAILURE]);
        assert_eq!(statuses(report(&[true, false], true)), [FAILURE, FAILURE]);
        assert_eq!(statuses(report(&[], false)), [FAILURE, FAILURE]);
    }

    #[test]
    fn what_comes_from_the_disk_is_escaped() {
        let report = report(&[true, false], false);
        let expected = [
            r"mended: ::/a\n\u{202e}: is odd",
            r"not mended: ::/a\n\u{202e}: is odd",
            r#"The exFAT volume "\u{1b}[2J" in partition 2 stays read-only."#,
        ];
        assert_eq!(text(&report, false).lines().collect::<Vec<_>>(), expected);
        let line = json(&report, false);
        assert!(line.is_ascii() && line.lines().count() == 1, "{line}");
        assert_eq!(serde_json::from_str::<serde_json::Value>(&line).unwrap()["findings"][0]["path"], "/a\n\u{202e}");
    }
}
