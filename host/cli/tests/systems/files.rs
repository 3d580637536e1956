//! Files both ways, on what other people's tools made and check.

use usbstack_native_tests::formats::bitlocker;
use usbstack_testkit::{Run, noise};

use crate::common::Desk;
use crate::common::windows_names::check_dangerous_names;
use crate::{foreign, is_windows, on_stick, sh, there};

/// With the bytes that Windows treats specially in text.
fn fill_tree(desk: &Desk) {
    desk.write("tree/large.bin", &noise(1, 1_500_000));
    desk.write("tree/Vidéos/海 1.txt", b"a\nb\r\n\x1a\0c");
    desk.write("tree/empty", b"");
    desk.sh("mkdir tree/bare; touch -d '2020-02-03 04:05:06' tree/large.bin tree/Vidéos");
}

fn both_ways(size: u64, formatter: &[&str], fsck: &str) {
    let desk = Desk::new(size, formatter);
    fill_tree(&desk);
    sh(
        &desk,
        &format!(
            "there cp -r --verify tree ::/; {fsck} stick.img; $USBSTACK cp -r ::/tree here; diff -r tree here
            there cp -r ::/tree back; diff -r tree back; there cp -r ::/tree/. back; diff -r tree back
            for name in large.bin Vidéos; do test $(stat -c %Y back/$name) = $(stat -c %Y tree/$name); done
            there sum -r ::/ | sha256sum --quiet -c; there cat '::/tree/Vidéos/海 1.txt' | cmp - tree/Vid*/*
            there cp - ::/piped <tree/large.bin; there mkdir ::/new; there mv ::/piped ::/new; there rm -r ::/tree
            {fsck} stick.img; $USBSTACK cat ::/new/piped | cmp - tree/large.bin"
        ),
    );
    assert_eq!(on_stick(&desk, &["ls", "-lR"]).succeeds(), desk.stick(&["ls", "-lR"]).succeeds());
}

#[test]
fn exfat() {
    both_ways(16 << 20, &["mkfs.exfat"], "fsck.exfat -n");
}

#[test]
fn fat12() {
    both_ways(8 << 20, &["mkfs.fat", "-F12"], "fsck.fat -n");
}

#[test]
fn fat16() {
    both_ways(32 << 20, &["mkfs.fat", "-F16"], "fsck.fat -n");
}

#[test]
fn fat32() {
    both_ways(64 << 20, &["mkfs.fat", "-F32"], "fsck.fat -n");
}

fn out_of(maker: &str) {
    let desk = Desk::new(16 << 20, &["true"]);
    fill_tree(&desk);
    sh(&desk, &format!("{maker}; there cp -r --exclude lost+found ::/ out; diff -r tree out"));
}

#[test]
fn ntfs() {
    let each = "for file in tree/*; do ntfscp -q stick.img \"$file\" \"${file#*/}\"; done";
    out_of(&format!("mv tree/Vidéos/* tree; rmdir tree/Vidéos tree/bare; mkntfs -qFf stick.img; {each}"));
}

#[test]
fn ext4() {
    out_of("mke2fs -qF -t ext4 -d tree stick.img");
}

#[test]
fn iso9660() {
    out_of("genisoimage -quiet -R -o stick.img tree");
}

#[test]
fn udf() {
    out_of("genisoimage -quiet -udf -o stick.img tree");
}

#[test]
fn luks_and_bitlocker_with_a_key_from_stdin() {
    let desk = Desk::new(4 << 20, &["mkfs.fat"]);
    desk.sh("seq 99999 >file; mcopy -i stick.img file ::/; printf sesame >key");
    desk.write("bitlocker.img", &bitlocker::volume(0x8004, "sesame", &desk.read("stick.img")));
    let options = "--pbkdf argon2id --pbkdf-memory 64 --pbkdf-force-iterations 4 --sector-size 512";
    sh(
        &desk,
        &format!(
            "truncate -s +8M stick.img
            cryptsetup reencrypt -q --encrypt --disable-locks --force-offline-reencrypt --reduce-device-size 8M -d key {options} stick.img
            cat key | there --key-file - cat ::/file | cmp - file
            mv bitlocker.img stick.img; there --key-file - cat ::/file <key | cmp - file"
        ),
    );
}

#[test]
fn a_whole_stick_is_dumped_and_flashed() {
    let desk = Desk::holding(&[("file", &noise(1, 100_000))]);
    sh(
        &desk,
        "there dump copy.img --map map; cmp copy.img stick.img; there dump copy.img --map map; xz -0 -k copy.img
        truncate -s 0 stick.img; truncate -r copy.img stick.img; there flash --yes copy.img.xz; cmp copy.img stick.img",
    );
}

#[test]
fn dangerous_names_get_substitutes() {
    let flag = if is_windows() { &[][..] } else { &["--windows-names"] };
    check_dangerous_names(|desk, words| on_stick(desk, &[words, flag].concat()));
}

#[test]
fn no_output_replaces_the_image() {
    let desk = Desk::holding(&[("stick.img", b"text")]);
    sh(&desk, "cp stick.img before; refused there cp ::/stick.img .; refused there cp ::/stick.img stick.img");
    if is_windows() {
        // Wine cannot tell which file a Unix shell has opened for it.
        let line = format!("$(winepath --windows '{}') -i stick.img cat ::/stick.img >>stick.img", foreign()[1]);
        assert!(desk.sh(&format!("wine cmd /c \"{line}\" 2>&1 || true")).contains("it is the image"));
    } else {
        sh(&desk, "refused there cat ::/stick.img >>stick.img");
    }
    desk.sh("cmp before stick.img");
}

#[test]
fn the_demo_runs() {
    let shown = there(&Desk::exfat(), &["demo"]).succeeds();
    assert!(shown.contains("The files came back identical"), "{shown}");
}
