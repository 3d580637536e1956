//! Each gets one line that names the cause, and a non-zero exit.

use std::os::unix::fs::FileExt;

use usbstack_testkit::Run;

use crate::common::{Desk, IMAGE};

#[test]
fn no_stick_or_several() {
    let desk = Desk::exfat();
    let none = desk.usbstack(&["ls", "--emulate", "loopback"]).fails(1);
    assert_eq!(
        none,
        "usbstack: found no stick; `usbstack list` shows what is plugged in, and -i FILE reads an image\n"
    );
    assert!(desk.refusal(&["ls", "-d", "1234:5678"]).starts_with("found no stick that matches"));
    assert!(desk.refusal(&["ls", "--deny", "all"]).starts_with("found no stick that --allow and --deny leave"));
    let several = desk.refusal(&["ls", "-i", IMAGE]);
    assert!(several.starts_with("found several sticks (") && several.contains(" at 1-2)"), "{several}");
    desk.stick(&["ls", "-i", IMAGE, "--bus-id", "1-2"]).succeeds();
    assert!(desk.usbstack(&["ls", "-i", "none.img"]).fails(1).contains("cannot open the image none.img"));
}

#[test]
fn a_foreign_file_system_is_named() {
    for (formatter, name) in
        [(&["mkfs.minix"][..], "this is Minix"), (&["mkswap"], "this is Linux swap"), (&["true"], "blank")]
    {
        let message = Desk::new(16 << 20, formatter).refusal(&["ls"]);
        assert!(message.contains(name), "{message}");
    }
}

#[test]
fn a_damaged_volume() {
    let desk = Desk::exfat();
    for boot_region in [0, 12 * 512] {
        desk.image().write_all_at(b"oops", boot_region + 100).unwrap();
    }
    assert!(desk.refusal(&["ls"]).contains("checksum"));
}

#[test]
fn a_dirty_volume_is_read_but_not_written() {
    let desk = Desk::holding(&[("f", b"1")]);
    desk.image().write_all_at(&[2], 106).unwrap();
    assert_eq!(desk.stick(&["cat", "::/f"]).succeeds(), "1");
    assert!(desk.refusal(&["rm", "::/f"]).contains("usbstack repair"));
}

#[test]
fn a_wrong_path() {
    let desk = Desk::holding(&[("d/f", b"1")]);
    for (arguments, message) in [
        (&["ls", "::/none"][..], "::/none: no such file or folder"),
        (&["cat", "::/d"], "::/d: is a folder"),
        (&["sum", "::/d"], "::/d: is a folder; use -r"),
        (&["cat", "::/d/f/g"], "::/d/f/g: f is not a folder"),
        (&["cp", "::/d", "out"], "::/d: is a folder; use -r"),
        (&["cp", "::/none", "out"], "::/none: no such file or folder"),
        (&["cp", "::/d/f", "::/d/f", "out"], "out: no such folder"),
        (&["cp", "::/d/f", "out/"], "out/: no such folder"),
        (&["cp", "::/d/f", "none/out"], "none: no such folder"),
        (&["cp", "none", "::/"], "none: no such file or folder"),
        (&["cp", "tree/d/f", "::/none/f"], "::/none: no such folder"),
        (&["cp", "::/d/f", "/dev/null"], "/dev/null: not a file or a folder; `usbstack cat` can write to it"),
    ] {
        assert_eq!(desk.refusal(arguments), message);
    }
    assert_eq!(desk.sh("ls -A"), "stick.img\ntree\n");
    assert!(desk.stick(&["cp", "a", "b"]).fails(2).contains("a path there starts with ::/"));
}

#[test]
fn an_image_that_may_not_be_written_runs_as_a_write_protected_stick() {
    // Root may write anything, unless it gives that up.
    let printed = Desk::holding(&[("f", b"kept\n")]).sh("chmod a-w stick.img
        ((EUID)) || USBSTACK=\"setpriv --bounding-set=-dac_override --inh-caps=-dac_override $USBSTACK\"
        $USBSTACK run --allow all files.wac cat ::/f
        refused $USBSTACK run --allow all files.wac rm ::/f 2>&1
        refused $USBSTACK rm ::/f 2>&1");
    let [read, by_the_stick, by_the_host] = printed.lines().collect::<Vec<_>>()[..] else { panic!("{printed}") };
    assert!(read == "kept" && by_the_stick.contains("write-protected"), "{printed}");
    assert!(by_the_host.contains("cannot open the image stick.img for writing: Permission denied"), "{printed}");
}
