use usbstack_native_tests::formats::bitlocker;
use usbstack_testkit::Run;

use crate::common::{Desk, IMAGE};

const QUICK: &str = "--pbkdf pbkdf2 --pbkdf-force-iterations 1000";

/// FAT with one file, which cryptsetup has encrypted where it lay. `plain` is the image before that.
fn luks(options: &str) -> Desk {
    let desk = Desk::new(4 << 20, &["mkfs.fat", "-S", "4096"]);
    desk.sh(&format!(
        "seq 99999 >file; $USBSTACK cp file ::/; cp stick.img plain; printf sesame >key; truncate -s +8M stick.img
        cryptsetup reencrypt -q --encrypt --disable-locks --force-offline-reencrypt --reduce-device-size 8M -d key {options} stick.img"
    ));
    desk
}

fn luks1() -> Desk {
    let desk = luks(&format!("{QUICK} --sector-size 512 -c aes-cbc-essiv:sha256 -h sha512"));
    desk.sh("cryptsetup convert -q --disable-locks --type luks1 stick.img");
    desk
}

#[test]
fn luks_opens_in_each_version_mode_and_derivation() {
    let argon2 = "--pbkdf argon2id --pbkdf-memory 64 --pbkdf-force-iterations 4";
    let options = [format!("{argon2} --sector-size 512"), format!("{QUICK} -s 256 --sector-size 4096")];
    for desk in options.iter().map(|options| luks(options)).chain([luks1()]) {
        desk.sh("$USBSTACK --key-file key dump out; cmp -n 4M out plain");
        desk.sh("echo sesame | $USBSTACK --key-file - cat ::/file | cmp - file");
    }
}

#[test]
fn a_missing_or_wrong_key_and_a_write_are_refused_by_name() {
    let desk = luks(QUICK);
    desk.sh("echo other >wrong; cp stick.img before");
    assert!(desk.refusal(&["ls"]).ends_with("the volume is locked; pass --key-file FILE"));
    assert!(desk.refusal(&["--key-file", "wrong", "ls"]).contains("the key is wrong"));
    assert!(desk.stick(&["--key-file", "wrong", "dump", "out"]).fails(1).contains("the key is wrong"));
    for write in [&["rm", "::/file"][..], &["format", "--yes"]] {
        assert!(desk.stick(&[&["--key-file", "key"], write].concat()).fails(1).contains("LUKS2 is read-only"));
    }
    desk.sh("cmp stick.img before");
    // The passphrase is typed once the prompt has turned the echo off.
    let typing = "{ until grep -qs Passphrase screen; do sleep 0.1; done; sleep 1; echo sesame; }";
    let shown = desk.sh(&format!("{typing} | timeout 300 script -qefc \"$USBSTACK ls\" screen"));
    assert!(shown.matches("Passphrase for usbstack:luks").count() == 1 && shown.contains("file"), "{shown}");
}

#[test]
fn the_second_header_stands_in_for_the_first() {
    luks(QUICK).sh("dd if=/dev/zero of=stick.img count=1 conv=notrunc status=none; $USBSTACK --key-file key cat ::/file | cmp - file");
}

#[test]
fn only_the_user_can_change_the_allowance_for_deriving_a_key() {
    let desk = luks("--pbkdf argon2id --pbkdf-memory 300000 --pbkdf-force-iterations 4");
    assert_eq!(desk.stick(&["--key-file", "key", "ls"]).succeeds(), "file\n");
    assert!(desk.refusal(&["--key-file", "key", "--limit-memory", "200M", "ls"]).contains("--limit-memory"));
    // The iterations of the first key slot of LUKS1.
    let desk = luks1();
    desk.sh(r"printf '\xff\xff\xff\xff' | dd of=stick.img bs=1 seek=212 conv=notrunc status=none");
    assert!(desk.refusal(&["--key-file", "key", "ls"]).contains("more than the 120s allowed; --limit-compute"));
}

#[test]
fn bitlocker_opens_in_a_partition_beside_another_volume() {
    let desk = Desk::new(4 << 20, &["mkntfs", "-qFf"]);
    desk.sh("seq 99999 >file; ntfscp -q stick.img file file; echo 'sésame' >key; echo other >wrong");
    desk.write("locked", &bitlocker::volume(bitlocker::XTS, "sésame", &desk.read(IMAGE)));
    desk.sh(
        "rm stick.img; truncate -s 16M stick.img; printf '2048,8192,c\\n10240,,7\\n' | sfdisk -q stick.img
        mkfs.fat --offset 2048 stick.img 4096 >/dev/null 2>&1; dd if=locked of=stick.img seek=10240 conv=notrunc status=none
        $USBSTACK ls 2>&1 | grep -q 'partition 2 (BitLocker'; $USBSTACK --key-file key cat ::/file | cmp - file",
    );
    desk.sh("$USBSTACK --key-file key dump plain; cmp -n 4 -i 3:0 plain <(echo NTFS)");
    assert!(desk.refusal(&["--key-file", "wrong", "--partition", "2", "ls"]).ends_with("which has a password"));
}
