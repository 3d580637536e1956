use usbstack_testkit::Run;

use crate::common::{Desk, IMAGE};

fn paths(desk: &Desk) -> String {
    desk.sh("fsck.exfat -n stick.img >/dev/null; $USBSTACK ls -R --json | sed 's/.*\"path\":\"::.\\([^\"]*\\).*/\\1/' | sort | xargs")
}

#[test]
fn mkdir_makes_parents_only_on_request() {
    let desk = Desk::exfat();
    assert_eq!(desk.refusal(&["mkdir", "::/a/b"]), "::/a/b: there is no folder ::/a; use -p");
    desk.sh("$USBSTACK mkdir -p ::/a/b ::/A/b/c; $USBSTACK mkdir ::/d");
    assert!(desk.refusal(&["mkdir", "::/D"]).starts_with("::/D: "));
    assert_eq!(paths(&desk), "a a/b a/b/c d\n");
}

#[test]
fn rm_takes_folders_only_on_request_and_never_the_root() {
    let desk = Desk::holding(&[("d/e/f", b"1"), ("g", b"2"), ("h", b"3")]);
    assert_eq!(desk.refusal(&["rm", "::/d"]), "::/d: is a folder; use -r");
    for path in ["::/", "::", "::/d/.", "::/d/e/..", "::/none/../h"] {
        assert!(desk.refusal(&["rm", "-rf", path]).ends_with("cannot be deleted or moved"), "{path}");
    }
    assert_eq!(desk.refusal(&["rm", "::/h/"]), "::/h/: not a folder");
    assert_eq!(desk.refusal(&["rm", "::/none"]), "::/none: no such file or folder");
    desk.stick(&["rm", "-rf", "::/d", "::/none", "::/G"]).succeeds();
    assert_eq!(paths(&desk), "h\n");
}

#[test]
fn mv_renames_moves_and_replaces() {
    let desk = Desk::holding(&[("d/x", b"old"), ("x", b"new"), ("y", b""), ("z", b"")]);
    desk.sh("$USBSTACK mv ::/x ::/y ::/d; $USBSTACK mv ::/d ::/D; $USBSTACK mv ::/z ::/Zed");
    assert_eq!(paths(&desk), "D D/x D/y Zed\n");
    assert_eq!(desk.stick(&["cat", "::/D/x"]).succeeds(), "new");
}

#[test]
fn mv_loses_no_file() {
    let desk = Desk::holding(&[("a/f", b"1"), ("b/f", b"2"), ("c/Keep", b"3"), ("keep", b"4")]);
    assert!(desk.refusal(&["mv", "::/keep", "::/c"]).contains("the stick has Keep"));
    assert!(desk.refusal(&["mv", "::/a/f", "::/b/f", "::/c"]).contains("just been moved"));
    assert!(desk.refusal(&["mv", "::/keep", "::/none/"]).contains("not a folder"));
    desk.refusal(&["mv", "::/c", "::/c/inside"]);
    desk.stick(&["mv", "::/c/Keep", ""]).fails(2);
    assert_eq!(paths(&desk), "a b b/f c c/Keep c/f keep\n");
}

#[test]
fn format_asks_first() {
    let desk = Desk::holding(&[("f", b"1")]);
    let before = desk.read(IMAGE);
    assert!(desk.stick(&["format"]).fails(1).contains("pass --yes"));
    let answer = |key| desk.sh(&format!("printf '{key}\\n' | script -qc \"$USBSTACK format -L Typed\" /dev/null"));
    assert!(answer("n").contains("nothing was changed"));
    assert!(desk.read(IMAGE) == before);
    answer("y");
    assert_eq!(desk.sh("blkid -p -s LABEL -o value stick.img; $USBSTACK ls"), "Typed\n");
}

#[test]
fn format_makes_exfat_of_anything() {
    let desk = Desk::new(64 << 20, &["mkfs.fat"]);
    desk.stick(&["format", "--yes", "--label", "Été", "--cluster-size", "8K"]).succeeds();
    assert_eq!(
        desk.sh("fsck.exfat -n stick.img >/dev/null; blkid -p -s LABEL -s TYPE -o value stick.img"),
        "Été\nexfat\n"
    );
}
