//! Repairs the regression images of fsck.exfat and fsck.fat, and compares with what those do to them.
//!
//! `USBSTACK_IMAGES` is a folder with `exfat/` and `fat/`, which hold the images packed as their projects keep them.

use std::path::{Path, PathBuf};

use usbstack_exfat::Exfat;
use usbstack_fat::Fat;
use usbstack_native_tests::volumes::{Readable, assert_kept, faults, readable, repair};
use usbstack_partition::Partitions;
use usbstack_storage::{Repair, Volume};
use usbstack_testkit::{Run, TestDisk, bash, tool};

type Disk = Partitions<TestDisk<std::fs::File>>;

fn unpack(archive: &Path, image: &Path) {
    let script = r#"case "$0" in
        *.tar.xz) mkdir "$1.d"; tar -xSf "$0" -C "$1.d"; mv "$1.d"/* "$1";;
        *.fsck.xz) xz -dc "$0" | xxd -r - "$1";;
        *.gz) gzip -dc "$0" > "$1";;
        *) exit 1;;
    esac
    truncate -s /512 "$1""#;
    bash(script).arg(archive).arg(image).succeeds();
}

/// The first line of what the checker finds, if it finds anything.
fn complaint(fsck: &str, image: &Path) -> Option<String> {
    let output = tool(fsck).arg("-n").arg(image).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let is_clean = output.status.success() && text.lines().count() == 2 && !text.contains("corrupted");
    (!is_clean).then(|| text.lines().nth(1).unwrap_or_default().into())
}

fn bytes(files: &Readable) -> usize {
    files.iter().filter_map(|(_, content)| content.as_ref()).map(Vec::len).sum()
}

/// Gives whether fsck is clean afterwards.
fn check<V: Volume + Repair>(archive: &Path, fsck: &str, driver: fn(Disk) -> V) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let [ours, theirs] = ["ours", "theirs"].map(|name| folder.path().join(name));
    let open = |image: &Path| driver(Partitions(TestDisk::image(image, 512)));
    [&ours, &theirs].into_iter().for_each(|image| unpack(archive, image));
    tool(fsck).arg("-y").arg(&theirs).output().unwrap();
    let (before, by_fsck) = (readable(&open(&ours)), readable(&open(&theirs)));
    let (name, foretold) = (archive.file_name().unwrap().display(), repair(&open(&ours), true));
    let report = match repair(&open(&ours), false) {
        Ok(report) => report,
        Err(error) => {
            println!("{name}: not opened: {error}");
            assert!(by_fsck.is_empty() && complaint(fsck, &theirs).is_some(), "{name}: only fsck mends it");
            return false;
        }
    };
    let (foretold, after) = (foretold.unwrap(), readable(&open(&ours)));
    assert_eq!(foretold.findings, report.findings, "{name}");
    assert_kept(&before, &after, &report.findings);
    for (path, content) in by_fsck.iter().filter_map(|(path, content)| Some((path, content.as_ref()?))) {
        // A file that fsck made holds whole clusters, which may be the middle of one of ours.
        let holds = |ours: &Vec<u8>| (0..=ours.len()).step_by(512).any(|start| ours[start..].starts_with(content));
        assert!(after.iter().filter_map(|(_, ours)| ours.as_ref()).any(holds), "{name}: only fsck keeps {path}");
    }
    assert!(bytes(&after) >= bytes(&by_fsck), "{name}");
    // The checkers take no partition table.
    let start = report.volume.disk.start;
    if start > 0 {
        bash(r#"tail -c "+$1" "$0" > "$0.volume"; mv "$0.volume" "$0""#)
            .arg(&ours)
            .arg((start + 1).to_string())
            .succeeds();
    }
    let (complaint, left) = (complaint(fsck, &ours), faults(&report));
    println!("{name}: {} findings; {} bytes kept, by fsck {}", report.findings.len(), bytes(&after), bytes(&by_fsck));
    if let Some(complaint) = &complaint {
        let notes: Vec<_> = report.notes.iter().flat_map(|note| &note.path).collect();
        println!("    {fsck} says: {complaint}\n    left: {left:?}; noted: {notes:?}");
        assert!(!left.is_empty() || !notes.is_empty(), "{name}: we named nothing");
    }
    assert_eq!(report.writable, left.is_empty(), "{name}");
    complaint.is_none()
}

fn check_all<V: Volume + Repair>(format: &str, driver: fn(Disk) -> V) {
    let folder =
        PathBuf::from(std::env::var_os("USBSTACK_IMAGES").expect("run ./justw test-images FOLDER")).join(format);
    let mut archives: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    archives.sort();
    let clean = archives.iter().filter(|archive| check(archive, &format!("fsck.{format}"), driver)).count();
    println!("{clean} of {} {format} images are clean after repair", archives.len());
    assert!(clean > 0);
}

#[test]
fn exfat_images_keep_what_fsck_keeps_and_end_clean_or_named() {
    check_all("exfat", Exfat);
}

#[test]
fn fat_images_keep_what_fsck_keeps_and_end_clean_or_named() {
    check_all("fat", Fat);
}
