//! What only Windows has. The recipe for ARM leaves these out.

use usbstack_testkit::{Run, tool};

use crate::common::Desk;
use crate::{on_stick, sh};

/// A path as Windows spells it.
fn spelled(desk: &Desk, form: &str, path: &str) -> String {
    tool("winepath").arg(form).arg(path).current_dir(desk.path(".")).succeeds().trim().into()
}

#[test]
fn no_file_is_replaced_under_another_case_or_its_short_name() {
    let desk = Desk::new(16 << 20, &["true"]);
    let mine = ["My Documents/letter.txt", "a long name.txt", "readme.txt"];
    mine.iter().for_each(|name| desk.write(&format!("out/{name}"), b"mine"));
    let short = |name| spelled(&desk, "--short", &format!("out/{name}")).rsplit(['\\', '/']).next().unwrap().to_owned();
    let aliases = [format!("{}/letter.txt", short("My Documents")), short("a long name.txt"), "README.TXT".into()];
    assert!(aliases[1].contains('~'), "{aliases:?}");
    let theirs =
        Vec::from_iter(aliases.iter().map(String::as_str).chain(["Twin", "twin", "\u{e9}", "\u{c9}", "e\u{301}"]));
    theirs.iter().for_each(|name| desk.write(&format!("t/{name}"), name.as_bytes()));
    desk.sh("mke2fs -qF -t ext4 -d t stick.img");
    let told = on_stick(&desk, &["cp", "-r", "::/", "out"]).fails(1);
    assert_eq!(told.matches("; copied as ").count(), 5, "{told}");
    assert_eq!(mine.map(|name| desk.read(&format!("out/{name}"))), [b"mine"; 3]);
    let contents = desk.sh("find out -type f -exec cat {} ';' -exec echo ';'");
    assert!(theirs.iter().all(|name| contents.lines().any(|line| line == *name)), "{contents}");
    assert_eq!(contents.lines().count(), mine.len() + theirs.len());
}

#[test]
fn paths_may_have_drives_backslashes_and_wildcards() {
    let desk = Desk::exfat();
    ["in/a.jpg", "in/B[1].JPG", "in/c.txt"].iter().for_each(|name| desk.write(name, name.as_bytes()));
    let folder = spelled(&desk, "--windows", "in");
    on_stick(&desk, &["cp", &format!(r"{folder}\*.jpg"), r".\in\c.txt", r"::\"]).succeeds();
    on_stick(&desk, &["cp", "-r", r"::\", &format!(r"{folder}\..\out")]).succeeds();
    on_stick(&desk, &["cp", r"::\c.txt", r"out\c.txt"]).succeeds();
    sh(&desk, "diff -r in out; echo >in/bare; there mkdir ::/all; there cp 'in/*.*' ::/all; there ls ::/all/bare");
}

#[test]
fn a_stack_that_is_run_keeps_to_safe_names() {
    let desk = Desk::new(16 << 20, &["true"]);
    desk.sh(
        "mkdir t out; echo 1 >t/a; echo 2 >t/a.; mke2fs -qF -t ext4 -d t stick.img; $USBSTACK compose -o stack.wasm",
    );
    on_stick(&desk, &["run", "--allow", "all", "--dir", "out", "stack.wasm", "cp", "-r", "::/", "out"]).fails(1);
    assert_eq!(desk.sh("cat out/a out/a_~*"), "1\n2\n");
}

#[test]
fn mount_says_what_to_use() {
    assert!(on_stick(&Desk::exfat(), &["mount", "folder"]).fails(1).contains("use `usbstack cp`"));
}
