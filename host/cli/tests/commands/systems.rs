//! What the command does on Windows and macOS, as far as Linux can show it.

use usbstack_testkit::{Run, noise};

use crate::common::Desk;
use crate::common::windows_names::check_dangerous_names;

#[test]
fn names_that_are_dangerous_on_windows_get_substitutes() {
    check_dangerous_names(|desk, words| desk.stick(&[words, &["--windows-names"]].concat()));
}

#[test]
fn a_second_run_finds_its_own_substitutes_and_no_others() {
    let desk = Desk::new(16 << 20, &["true"]);
    desk.sh(
        "mkdir -p t/docs. out/docs_~1; echo mine >out/docs_~1/notes; touch -d 2001-01-01 out/docs_~1/notes
        echo theirs >t/docs./notes; echo 1 >t/r:1; echo 2 >'t/r?1'; touch -r t/r:1 't/r?1'; echo a >t/Twin; echo b >t/twin
        mke2fs -qF -t ext4 -d t stick.img; copy() { refused $USBSTACK cp -ru --windows-names \"$@\" out; }
        copy ::/r:1; copy '::/r?1'; copy ::/; find out | sort >first; copy ::/; find out | sort | cmp - first",
    );
    assert_eq!(desk.sh("find out -type f -exec cat {} + | sort | xargs"), "1 2 a b mine theirs\n");
    assert_eq!(desk.sh("ls out | grep -cix twin"), "1\n");
    let refusal = desk.stick(&["cp", "--windows-names", "::/twin", "out/aux.txt"]).fails(2);
    assert!(refusal.contains("takes that name for a device"), "{refusal}");
}

#[test]
fn a_write_on_macos_asks_first_and_nothing_else_does() {
    let desk = Desk::holding(&[("file", b"text")]);
    desk.sh("cp stick.img before");
    let on_macos = |words: &[&str]| desk.stick(&[&["--emulate-system", "macos"], words].concat());
    let writes =
        ["cp tree/file ::/new", "rm ::/file", "format --yes", "flash --yes before", "repair", "mount --write tree"];
    for words in writes.into_iter().chain(["serve --listen 127.0.0.1:0", "run --allow all files.wac ls"]) {
        let refusal = on_macos(&Vec::from_iter(words.split(' '))).fails(1);
        assert!(refusal.contains("is mounted") && refusal.contains("pass --unmounted"), "{words}: {refusal}");
    }
    assert!(desk.on_terminal("--emulate-system macos rm ::/file", r"n\n").contains("nothing was changed"));
    desk.sh("cmp stick.img before");
    for words in [&["ls"][..], &["repair", "--dry-run"], &["audit", "--write"], &["--unmounted", "mkdir", "::/a"]] {
        on_macos(words).succeeds();
    }
    desk.on_terminal("--emulate-system macos rm ::/file", r"y\n");
    desk.stick(&["--emulate-system", "windows", "mkdir", "::/b"]).succeeds();
    assert_eq!(desk.stick(&["ls"]).succeeds(), "a\nb\n");
}

// T4, T5
#[test]
fn stalls_and_slow_reads_give_what_they_give_on_linux() {
    let desk = Desk::holding(&[("file", &noise(1, 300_000))]);
    let sum = desk.stick(&["sum", "::/file"]).succeeds();
    for (system, fault) in [("windows", "unit-attention@5"), ("macos", "slow-data=400@9")] {
        assert_eq!(desk.stick(&["--emulate-system", system, "--fault", fault, "sum", "::/file"]).succeeds(), sum);
    }
    let bad = format!("bad-sector={}", desk.find(&noise(1, 300_000)[..16]) / 512);
    let refusal = |system| desk.refusal(&["--emulate-system", system, "--fault", &bad, "sum", "::/file"]);
    assert_eq!([refusal("windows"), refusal("macos")], [refusal("linux"), refusal("linux")]);
    desk.sh("$USBSTACK --emulate serial-stalling --emulate-system macos serial <tree/file | cmp - tree/file");
}

#[test]
fn no_component_names_a_folder_of_its_builder() {
    let checkout = env!("CARGO_MANIFEST_DIR").trim_end_matches("host/cli");
    for (name, bytes) in usbstack_builtins::COMPONENTS {
        let text = String::from_utf8_lossy(bytes);
        for folder in [&format!("{checkout}components"), "/guest/build/", "/registry/src/", "/lib/rustlib/"] {
            assert!(!text.contains(folder), "{name} names {folder}");
        }
    }
}
