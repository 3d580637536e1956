//! What is on the medium when, and who has to wait for it.

use std::fs;
use std::time::{Duration, Instant};

use usbstack_storage::ErrorKind;

use super::*;
use crate::tree::Need;

const MIB: u64 = 1 << 20;

impl Mounted {
    /// What an unplug at this moment would leave.
    fn snapshot(&self) -> Self {
        let copy = NamedTempFile::new().unwrap();
        fs::copy(self.image.path(), copy.path()).unwrap();
        Self::on(copy, false)
    }

    /// How much of the sparse image has ever been written.
    fn footprint(&self) -> u64 {
        std::os::unix::fs::MetadataExt::blocks(&self.image.as_file().metadata().unwrap()) * 512
    }
}

#[test]
fn a_stream_of_writes_is_flushed_every_128_mib() {
    let mut mounted = Mounted::new();
    mounted.put(ROOT, "finished", b"early");
    let (file, block) = (mounted.start(ROOT, "busy", b""), vec![1; MIB as usize]);
    (0..129).for_each(|_| mounted.write(file, 0, &block).unwrap());
    assert_eq!(mounted.snapshot().contents("finished"), b"early");
}

#[test]
fn a_failed_flush_names_each_file_at_risk_and_no_other() {
    let mut mounted = Mounted::new();
    let folder = mounted.folder(ROOT, "folder");
    let safe = mounted.put(folder, "safe", b"1");
    mounted.fsync(safe).unwrap();
    let forgotten = mounted.put(folder, "forgotten", b"2");
    mounted.forget(forgotten, 1);
    mounted.put(ROOT, "temporary", b"3");
    mounted.mv("temporary", "moved").unwrap();
    mounted.put(ROOT, "deleted", b"4");
    mounted.remove(ROOT, name("deleted"), PID).unwrap();
    mounted.rig.borrow_mut().failure = Some(ErrorKind::Disconnected);
    assert!(!mounted.finish());
    let told = mounted.told();
    let named: Vec<_> = told.lines().filter_map(|line| line.strip_suffix(": may not have reached the stick")).collect();
    assert_eq!(named, ["folder/forgotten", "moved"]);
}

#[test]
fn the_zeros_of_a_lengthened_file_come_in_steps_and_delay_no_other_files_flush() {
    let mut mounted = Mounted::new();
    let (long, before) = (mounted.start(ROOT, "long", b"head"), mounted.footprint());
    mounted.allocate(long, 16 * MIB).unwrap();
    mounted.release(long);
    mounted.forget(long, 1);
    let other = mounted.put(ROOT, "other", b"data");
    mounted.fsync(other).unwrap();
    assert!(mounted.footprint() < before + MIB);
    assert_eq!(mounted.snapshot().contents("other"), b"data");
    assert_eq!(mounted.lookup(ROOT, name("long")).unwrap().size, 16 * MIB);

    let steps = std::iter::from_fn(|| mounted.tend(Instant::now()).then_some(())).count();
    assert_eq!(steps, 16);
    mounted.tend(Instant::now() + Duration::from_secs(1));
    let mut after = mounted.snapshot();
    assert_eq!(after.lookup(ROOT, name("long")).unwrap().size, 16 * MIB);
    assert!(after.contents("long") == [&b"head"[..], &[0; MIB as usize - 4]].concat());
}

#[test]
fn closing_waits_for_the_zeros_only_of_a_file_that_was_written_to() {
    let mut mounted = Mounted::new();
    let (truncated, sparse_copy) = (mounted.put(ROOT, "truncated", b"old"), mounted.start(ROOT, "copy", b"head"));
    mounted.open(truncated, false).unwrap();
    for (file, waits) in [(truncated, false), (sparse_copy, true)] {
        mounted.allocate(file, 8 * MIB).unwrap();
        assert_eq!(mounted.is_long_wait(Need::Close(file)), waits);
    }
}

#[test]
fn zeros_never_cover_what_a_program_wrote_meanwhile() {
    let mut mounted = Mounted::new();
    let file = mounted.start(ROOT, "file", b"");
    mounted.prepare_gap(file, 12 * MIB, 12 * MIB + 3).unwrap();
    assert!(mounted.is_long_wait(Need::File(file, 12 * MIB)) && mounted.write_zeros_for(Need::All));
    mounted.write(file, 2 * MIB, b"middle").unwrap();
    while mounted.write_zeros_for(Need::File(file, 12 * MIB)) {}
    mounted.write(file, 12 * MIB, b"end").unwrap();
    mounted.allocate(file, 20 * MIB).unwrap();
    let mut mounted = mounted.remount();
    let file = mounted.lookup(ROOT, name("file")).unwrap();
    assert_eq!(file.size, 20 * MIB);
    assert_eq!(mounted.bytes(file.ino.0, 2 * MIB - 1, 8).unwrap(), b"\0middle\0");
    assert_eq!(mounted.bytes(file.ino.0, 12 * MIB - 1, 5).unwrap(), b"\0end\0");
}
