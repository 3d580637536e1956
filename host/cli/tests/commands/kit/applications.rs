//! An application that takes a volume, on the stack that its stick gets.

use usbstack_testkit::Run;

use crate::common::Desk;

fn desk_with_application(desk: Desk) -> Desk {
    desk.write("app.wasm", usbstack_builtins::component("files").unwrap());
    desk
}

#[test]
fn it_reads_any_format_and_writes_only_when_allowed() {
    let desk = desk_with_application(Desk::new(8 << 20, &["mkfs.fat"]));
    assert!(desk.refusal(&["run", "app.wasm", "mkdir", "::/new"]).contains("read-only"));
    desk.stick(&["run", "--write", "app.wasm", "mkdir", "::/new"]).succeeds();
    assert_eq!(desk.stick(&["--driver", "app.wasm", "run", "ls"]).succeeds(), "new\n");
    desk.sh("mkdir t; echo text >t/file; genisoimage -quiet -R -o stick.img t");
    assert_eq!(desk.stick(&["run", "app.wasm", "cat", "::/file"]).succeeds(), "text\n");
}

#[test]
fn mistakes_are_named() {
    let desk = desk_with_application(Desk::exfat());
    assert!(desk.refusal(&["--driver", "app.wasm", "ls"]).contains("`usbstack run` runs it"));
    assert!(desk.stick(&["run", "--write", "files.wac", "ls"]).fails(2).contains("takes a volume"));
    desk.write("fs.wasm", usbstack_test_artifacts::bytes("flawed-fs"));
    assert!(desk.stick(&["--driver", "fs.wasm", "run"]).fails(2).contains("needs an APP.wasm"));
    let told = desk.sh("$USBSTACK --driver fs.wasm run --allow all files.wac ls 2>&1");
    assert!(told.contains("example:flawed is not used: files.wac does not name it"), "{told}");
}
