//! Files are written on a second thread, unless `-v` asks for them one by one. The outcome must be the same.

use crate::common::Desk;

/// Folders of more than one batch, with a large file among the small ones.
fn desk() -> Desk {
    let desk = Desk::exfat();
    for (folder, number) in ["a", "a/inner", "b"].into_iter().flat_map(|folder| (0..150).map(move |n| (folder, n))) {
        let size = if number == 100 { 100_000 } else { number * 60 };
        desk.write(&format!("tree/{folder}/{number}"), &vec![number as u8; size]);
    }
    desk.sh("mkdir tree/empty; find tree -exec touch -d 2020-02-02T02:02:02 {} +; $USBSTACK cp -r tree ::/");
    desk
}

/// The exit code and messages of a copy into a folder that `prepare` has filled, and what that then holds.
fn outcome(desk: &Desk, prepare: &str, flags: &str) -> String {
    desk.sh(&format!(
        "rm -rf out; mkdir -p out/tree/a out/tree/b; cd out/tree; ({prepare}; cd ../..
        $USBSTACK cp -r {flags} ::/tree out 2>&1 >/dev/null || echo exit $?) | sort
        find . -type f -exec cksum {{}} + | sort; find . ! -newermt 2020-02-02T02:02:02 | sort"
    ))
}

#[test]
fn every_file_and_folder_arrives_with_its_time() {
    let desk = desk();
    desk.sh("$USBSTACK cp -r ::/tree out; diff -r tree out");
    assert_eq!(desk.sh("find out -printf '%T+\\n' | sort -u"), "2020-02-02+02:02:02.0000000000\n");
}

#[test]
fn a_file_that_cannot_be_written_has_the_same_outcome_as_one_by_one() {
    let desk = desk();
    for (prepare, told) in [
        ("mkdir a/7 b/149", "::/tree/b/149: a folder is in the way; copied as"),
        ("echo old >a/.usbstack-0.part", " 4 ./a/.usbstack-0.part"),
        ("trap '' XFSZ; ulimit -f 8", "::/tree/a/inner/140: too large for the target folder"),
    ] {
        let behind = outcome(&desk, prepare, "");
        assert!(behind.contains(told), "{behind}");
        assert_eq!(behind, outcome(&desk, prepare, "-v"));
    }
}

#[test]
fn a_large_file_arrives_whole_or_not_at_all() {
    let desk = Desk::exfat();
    desk.sh("mkdir tree; seq 1000000 >tree/a; truncate -s 5243000 tree/a; head -c 4194304 tree/a >tree/b
        $USBSTACK cp -r tree ::/; $USBSTACK cp -r ::/tree whole; diff -r tree whole");
    // The first limit stops only the last piece of `a`, and the second one in its middle.
    for kib in [5120, 4096] {
        let told = desk.sh(&format!(
            "rm -rf out; (trap '' XFSZ; ulimit -f {kib}; $USBSTACK cp -r ::/tree out 2>&1 || echo exit $?)
            cmp tree/b out/b; echo left: $(ls -A out)"
        ));
        assert!(told.contains("::/tree/a: too large for the target folder"), "{told}");
        assert!(told.ends_with("exit 1\nleft: b\n"), "{told}");
    }
}
