use usbstack_testkit::{Run, noise};

use crate::common::Desk;

fn desk() -> Desk {
    Desk::holding(&[("f", b"eff"), ("d/g", &noise(1, 2_500_000)), ("d/e/h", b"")])
}

fn found(desk: &Desk, folder: &str) -> String {
    desk.sh(&format!("cd {folder}; find . -mindepth 1 -printf '%P\n' | sort | xargs")).trim().into()
}

#[test]
fn targets_follow_cps_rules() {
    let desk = desk();
    desk.sh("mkdir into contents both; echo old >old; echo old >real; ln -s real link
        $USBSTACK cp -r ::/ root; $USBSTACK cp -r ::/d new/; $USBSTACK cp -r ::/d into; $USBSTACK cp -r ::/d/. contents
        $USBSTACK cp ::/f ::/d/g \"$PWD/both/\"; $USBSTACK cp ::/f old; $USBSTACK cp ::/f link; diff -r tree root");
    let listings = ["new", "into", "contents", "both"].map(|folder| found(&desk, folder));
    assert_eq!(listings, ["e e/h g", "d d/e d/e/h d/g", "e e/h g", "f g"]);
    assert_eq!([desk.read("old"), desk.read("real")], [b"eff"; 2]);
    assert!(!found(&desk, ".").contains(".usbstack"));
}

#[test]
fn times_of_files_and_folders_survive_the_round_trip() {
    let times = Desk::exfat().sh("mkdir -p t/d; touch -d @1000000001 t/d/f; touch -d @1700000002 t/d
        TZ=IST-5:30 $USBSTACK cp -r t ::/; TZ=PST8 $USBSTACK cp -r ::/t out; stat -c %Y out/d/f out/d");
    assert_eq!(times, "1000000001\n1700000002\n");
}

#[test]
fn a_time_without_a_zone_is_local() {
    let desk = Desk::exfat();
    desk.sh("touch -d @1000000000 wall; $USBSTACK cp wall ::/");
    desk.edit_entries("wall", |set| set[22..25].fill(0));
    assert_eq!(desk.sh("TZ=CET-1 $USBSTACK cp ::/wall out; stat -c %Y out"), "999996400\n");
    assert!(desk.stick(&["ls", "-l"]).succeeds().contains("2001-09-09T01:46:40  wall"));
}

#[test]
fn a_bad_sector_costs_one_file_and_leaves_no_part_of_it() {
    let desk = desk();
    let fault = format!("--fault=bad-sector={}", desk.find(&desk.read("tree/d/g")[2_000_000..][..32]) / 512);
    assert!(desk.refusal(&[&fault, "cp", "-r", "::/", "out"]).starts_with("::/d/g: "));
    assert_eq!(found(&desk, "out"), "d d/e d/e/h f");
    desk.write("kept", b"old");
    desk.refusal(&[&fault, "cp", "::/d/g", "kept"]);
    assert_eq!(desk.read("kept"), b"old");
}

#[test]
fn ctrl_c_leaves_no_partial_file_on_either_side() {
    let desk = Desk::holding(&[("big", &noise(3, 12 << 20))]);
    // At full speed the copy would take ten seconds. Job control keeps the shell from masking the signal.
    let status = desk.sh("set -m; mkdir out
        $USBSTACK --pace --stick-speed full cp ::/big out & until [ -s out/.usbstack-0.part ]; do sleep 0.01; done
        kill -INT $!; wait $! || echo $?
        before=$(stat -c %y stick.img); $USBSTACK --pace --stick-speed full cp tree/big ::/second &
        while [ \"$(stat -c %y stick.img)\" = \"$before\" ]; do sleep 0.01; done
        kill -INT $!; wait $! || echo $?; fsck.exfat -n stick.img >/dev/null; $USBSTACK mkdir ::/clean");
    assert_eq!(status, "130\n130\n");
    assert_eq!(found(&desk, "out"), "");
    assert_eq!(desk.stick(&["ls"]).succeeds(), "big\nclean\n");
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let desk = Desk::holding(&[("big", &noise(4, 8 << 20))]);
    let screen = desk
        .sh("TERM=xterm script -qec \"stty cols 100; $USBSTACK --pace --stick-speed high cp ::/big out\" /dev/null");
    assert!(screen.contains("/8.00 MiB"), "{screen}");
    assert!(desk.read("out") == desk.read("tree/big"));
}

#[test]
fn overwriting_on_a_full_stick_keeps_the_old_file() {
    let desk = Desk::holding(&[("f", b"old")]);
    desk.write("f", &vec![1; 33 << 20]);
    assert!(desk.refusal(&["cp", "f", "::/"]).contains("full"));
    assert_eq!(desk.sh("fsck.exfat -n stick.img >/dev/null; $USBSTACK ls; $USBSTACK cat ::/f"), "f\nold");
    desk.write("f", b"new");
    assert_eq!(desk.sh("$USBSTACK cp f ::/; fsck.exfat -n stick.img >/dev/null; $USBSTACK cat ::/f"), "new");
}

#[test]
fn what_a_stick_cannot_hold_is_named_and_the_rest_is_copied() {
    let desk = Desk::exfat();
    desk.sh("mkdir t; cd t; echo 1 >Same; echo 2 >same; touch 'a:b' good $'\\xff'; ln -s good link; mkfifo pipe");
    let messages = desk.stick(&["cp", "-r", "t", "::/"]).fails(1);
    for expected in
        ["t/same: the stick has Same", "t/a:b: ", "link: a stick cannot hold", "pipe: not a regular", "UTF-8"]
    {
        assert!(messages.contains(expected), "{expected} in {messages}");
    }
    assert_eq!(
        desk.sh("fsck.exfat -n stick.img >/dev/null; $USBSTACK ls ::/t; $USBSTACK cat ::/t/same"),
        "Same\ngood\n1\n"
    );
}

#[test]
fn a_stick_can_copy_within_itself_but_not_into_the_source() {
    let desk = desk();
    desk.sh("$USBSTACK cp -r ::/d ::/twin; $USBSTACK cp -r ::/twin out; diff -r tree/d out");
    assert_eq!(desk.refusal(&["cp", "-r", "::/d", "::/D/e"]), "::/d: cannot be copied onto or into itself");
}

#[test]
fn a_copy_never_writes_in_its_own_source() {
    let desk = Desk::holding(&[("d/d/e", b"inner"), ("d/e", b"outer")]);
    assert!(desk.refusal(&["cp", "-r", "::/d/.", "::/"]).contains("a folder that is being copied"));
    assert_eq!(desk.stick(&["cat", "::/e", "::/d/e", "::/d/d/e"]).succeeds(), "outerouterinner");
}

#[test]
fn folders_of_several_sources_merge_and_a_substitute_name_replaces_nothing() {
    let desk = Desk::holding(&[("f~1.txt", b"0\n")]);
    desk.sh("mkdir -p p/s q/s; echo 1 | tee p/f.txt p/s/a; echo 2 | tee q/f.txt q/s/b");
    assert!(desk.refusal(&["cp", "-r", "p/.", "q/.", "::/"]).ends_with("copied as f~2.txt"));
    assert_eq!(desk.sh("$USBSTACK cat f~1.txt f.txt f~2.txt s/a s/b | xargs"), "0 1 2 1 2\n");
}

#[test]
fn a_target_that_is_named_keeps_its_mode() {
    assert_eq!(desk().sh("install -m 600 /dev/null key; $USBSTACK cp ::/f key; stat -c '%a %s' key"), "600 3\n");
}

#[test]
fn an_image_has_one_writer_at_a_time() {
    let desk = desk();
    assert!(desk.sh("refused flock stick.img $USBSTACK rm ::/f 2>&1").ends_with("in use by another program\n"));
}
