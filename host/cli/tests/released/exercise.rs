//! A use of each kind of application that shows its whole stack at work. `line` is all but the application's arguments.

use std::fs::{self, File};

use usbstack_testkit::Run;

use crate::common::Folder;
use crate::common::mount::{Format, Stick};
use crate::link_release;

/// Copies `tree` to the stick, and has today's drivers and fsck check the result.
pub fn writes(folder: &Folder, image: &str, line: &str) {
    folder.usbstack(&format!("-i {image} rm -r ::/tree")).succeeds();
    folder.usbstack(&format!("-i {image} {line} cp -r tree ::/")).succeeds();
    folder.assert_reads_tree(&format!("-i {image}"));
    folder.sh(&format!("fsck.{} -n {image}", image.trim_end_matches(".img"))).succeeds();
}

pub fn lists(folder: &Folder, line: &str) {
    let listed = folder.usbstack(&format!("--emulate loopback {line}")).succeeds();
    assert!(listed.starts_with("Bus 001 Device"), "{line}: {listed}");
}

/// `pad` is a value of `--emulate`.
pub fn follows_pad(folder: &Folder, pad: &str, line: &str) {
    let running = usbstack_testkit::Running::start(&mut folder.usbstack(&format!("--emulate {pad} {line} --json")));
    assert!(running.line().contains(r#""event":"connected""#), "{line}");
    assert!(running.line().starts_with(r#"{"event":"state","buttons":["#), "{line}");
}

pub fn echoes(folder: &Folder, line: &str) {
    folder.write("typed", "hello\n");
    let mut serial = folder.usbstack(&format!("--emulate serial {line}"));
    assert_eq!(serial.stdin(File::open(folder.join("typed")).unwrap()).succeeds(), "hello\n", "{line}");
}

/// Reads a file through a mount. If `flags` has `--write` it copies the file too, and if not, that must fail.
pub fn mounts(format: &Format, flags: &str) {
    let stick = Stick::new(format);
    link_release(&stick.path(""));
    fs::write(stick.path("file"), usbstack_testkit::noise(1, 300_000)).unwrap();
    stick.usbstack("cp file ::/").succeeds();
    let mounted = stick.mount(flags);
    stick.sh("cmp file mnt/file").succeeds();
    let copied = stick.sh("cp mnt/file mnt/copy").output().unwrap().status.success();
    mounted.end();
    assert_eq!(copied, flags.contains("--write"), "{flags}");
    if copied {
        stick.usbstack("cp ::/copy copy").succeeds();
        stick.sh("cmp file copy").succeeds();
    }
}
