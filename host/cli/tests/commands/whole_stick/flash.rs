use usbstack_testkit::{Run, noise};

use super::{MIB, noisy};
use crate::common::{Desk, IMAGE};

/// With `image`, which is not whole sectors, and a copy of the stick as `before`.
fn with_image(stick_mebibytes: usize) -> Desk {
    let desk = noisy(stick_mebibytes);
    desk.write("image", &[noise(1, MIB + 100), vec![0; 2 * MIB], noise(2, 300_000)].concat());
    desk.write("before", &desk.read(IMAGE));
    desk
}

#[test]
fn every_packing_gives_the_same_stick() {
    with_image(8).sh(r#"halves() { head -c 1500000 image | "$@"; tail -c +1500001 image | "$@"; }
        gzip -k image; xz -k image; zstd -q image; xz -T2 --block-size=300000 -C sha256 <image >blocks; cp image.xz misnamed.img
        halves gzip >two.gz; halves xz >two.xz; halves zstd >two.zst
        { printf '\x50\x2a\x4d\x18\x01\0\0\0x'; cat image.zst; } >skipping.zst
        { cat image.gz; head -c 700 /dev/zero; } >padded.gz
        padded=$((($(wc -c <image) + 511) / 512 * 512))
        check() { cmp -n $(wc -c <image) image stick.img; cmp -i $padded before stick.img; cp before stick.img; }
        for file in image image.gz image.xz image.zst blocks misnamed.img two.* skipping.zst padded.gz; do
            $USBSTACK flash -y $file; check
        done
        xz <image | $USBSTACK flash -y -; check
        $USBSTACK --stick-speed high --emulate uas-only flash -y <(cat image); check"#);
}

#[test]
fn what_does_not_fit_or_is_no_image_is_refused_before_any_write() {
    let desk = with_image(2);
    desk.sh("gzip -k image; xz -k image; zstd -q image; head -c 5000 image.xz >cut.xz; head -c 5000 image.gz >cut.gz
        : >empty; tar cz empty >a.tar.gz");
    for (file, cause) in [
        ("image", "does not fit"),
        ("image.gz", "does not fit"),
        ("image.xz", "unpacks to at least 3445828 bytes"),
        ("image.zst", "does not fit"),
        ("cut.xz", "cut short"),
        ("cut.gz", "cut short"),
        ("empty", "is empty"),
        ("a.tar.gz", "a tar archive"),
        (IMAGE, "it is the source"),
        ("missing", "cannot read missing"),
    ] {
        let told = desk.stick(&["flash", "-y", file]).fails(1);
        assert!(told.contains(cause) && desk.read(IMAGE) == desk.read("before"), "{file}: {told}");
    }
}

#[test]
fn a_fault_that_shows_late_leaves_no_start_that_looks_like_an_image() {
    with_image(4).sh(
        r#"blank() { grep -q "only partly written" log; cmp -n 1048576 stick.img /dev/zero; cp before stick.img; }
        refused $USBSTACK flash -y <(cat image image) 2>log; grep -q 'does not fit' log; blank
        for packer in gzip xz zstd; do
            $packer <image >packed; head -c -20 packed | refused $USBSTACK flash -y - 2>log; grep -q 'cut short' log; blank
            printf wrong | dd of=packed bs=1 seek=1200000 conv=notrunc status=none
            refused $USBSTACK flash -y packed 2>log; blank
        done"#,
    );
}

#[test]
fn a_stick_that_loses_writes_or_lies_about_its_size_is_caught() {
    for fault in ["lose-writes", "lose-writes@60-", "real-blocks=4096", "real-blocks=6000", "flip-bit=6700"] {
        let told = with_image(8).stick(&["--max-transfer", "64K", "--fault", fault, "flash", "-y", "image"]).fails(1);
        assert!(told.contains("gives back other bytes than it took"), "{fault}: {told}");
    }
    for flags in ["", "--table mbr", "--table gpt --wipe"] {
        for desk in [noisy(8), Desk::exfat()] {
            let told = desk.sh(&format!("refused $USBSTACK --fault lose-writes format -y {flags} 2>&1"));
            assert!(told.contains("the stick loses writes"), "{flags}: {told}");
        }
    }
}

#[test]
fn it_shows_what_will_go_and_asks_and_drops_the_old_backup_gpt() {
    let desk = with_image(16);
    desk.sh("$USBSTACK format -y --table gpt -L Holiday; cp stick.img before");
    let told = desk.stick(&["flash", "image"]).fails(1);
    for part in ["Emulated stick", "16.0 MiB", "partition 1: exFAT \"Holiday\", 14.0 MiB", "pass --yes"] {
        assert!(told.contains(part), "{part} in {told}");
    }
    assert!(desk.on_terminal("flash image", r"n\n").contains("nothing was changed"));
    assert!(desk.read(IMAGE) == desk.read("before"));
    assert!(desk.on_terminal("flash image", r"y\n").contains("read the same back"));
    assert_eq!(desk.sh("wipefs stick.img"), "");
}
