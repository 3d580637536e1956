//! `cp` from one stick to another.

use usbstack_testkit::{Run, noise};

use crate::common::Desk;

/// With an empty FAT volume in `second.img`.
fn two() -> Desk {
    let desk = Desk::holding(&[("big", &noise(1, 3_000_000)), ("d/Café", b"small"), ("d/empty", b"")]);
    desk.sh("truncate -s 16M second.img; mkfs.fat second.img; cp stick.img before");
    desk
}

const ARRIVED: &str =
    "cmp stick.img before; fsck.fat -n second.img; mcopy -sm -i second.img ::/in out; diff -r tree out";

#[test]
fn files_go_to_another_image_or_another_stick_on_the_bus() {
    for target in ["--to-image second.img", "-i second.img --to 1-2", "-i second.img --bus-id 1-1 --to 1209:0001"] {
        let told = two().sh(&format!(
            "$USBSTACK cp -r --verify ::/ ::/in {target} --manifest log; {ARRIVED} >/dev/null
            test -z \"$($USBSTACK cp -ruv ::/ ::/in {target})\"; jq -r .type log | uniq | xargs"
        ));
        assert!(told.ends_with("device target-device volume file summary\n"), "{target}: {told}");
    }
}

#[test]
fn each_stack_reaches_only_its_own_stick() {
    let desk = two();
    // Were both in its grant, a transport would refuse to choose. The first stack has a guard, and the second none.
    let tables = desk.sh("$USBSTACK -i second.img --stats cp -r ::/ ::/in --to 1-2 2>&1");
    assert_eq!(
        [" -> guard", "exfat -> app", "\nfat -> app"].map(|link| tables.matches(link).count()),
        [1; 3],
        "{tables}"
    );
}

#[test]
fn a_failure_says_which_stick_it_is_on() {
    let desk = two();
    let told = desk.sh("truncate -s 1M tiny.img; mkfs.fat tiny.img >/dev/null
        refused $USBSTACK cp -r ::/ ::/ --to-image tiny.img 2>&1; fsck.fat -n tiny.img >/dev/null");
    assert!(told.contains("::/big: on the target stick: "), "{told}");
    desk.sh("refused $USBSTACK --max-transfer 16K --fault unplug-data@100 cp -r ::/ ::/ --to-image second.img; fsck.fat -n second.img");
    assert!(desk.refusal(&["cp", "::/big", "::/", "--to", "1-5"]).contains("found no stick that matches --to"));
    assert!(desk.refusal(&["cp", "::/big", "::/", "--to", "1-1"]).contains("found no stick"));
    desk.refusal(&["cp", "::/big", "::/copy", "--to-image", "stick.img"]);
    desk.stick(&["cp", "::/big", "local", "--to", "1-2"]).fails(2);
}
