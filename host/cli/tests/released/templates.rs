//! The release's two templates, built against the release's WIT as its guide said.

use usbstack_testkit::{Run, noise};

use crate::common::Folder;
use crate::common::mount::{EXFAT, FAT32, Stick};
use crate::{exercise, workplace};

/// Runs `script` in a copy of a template, with the released WIT beside it.
fn build(folder: &Folder, template: &str, script: &str) {
    let copy = format!("cp -r --no-preserve=mode release/wit release/{template} .; cd {template}");
    folder.sh(&format!("{copy}\n{script}")).env_remove("CARGO_TARGET_DIR").succeeds();
}

/// The template's driver shows any disk as the one file `disk.img`.
fn shows_the_disk_as_a_file(flag: &str) {
    let stick = Stick::new(&EXFAT);
    std::fs::write(stick.path("stick.img"), noise(1, 4 << 20)).unwrap();
    assert_eq!(stick.usbstack(&format!("{flag} ls")).succeeds(), "disk.img\n");
    stick.usbstack(&format!("{flag} cp ::/disk.img copy.img")).succeeds();
    let mounted = stick.mount(flag);
    stick.sh("cmp stick.img copy.img; cmp stick.img mnt/disk.img").succeeds();
    mounted.signal(&["INT"]);
    mounted.exits(0);
}

#[test]
fn the_rust_template_builds_a_file_system_that_works() {
    let folder = workplace();
    build(&folder, "driver", "cargo component build --release --target wasm32-unknown-unknown");
    let driver = folder.join("driver/target/wasm32-unknown-unknown/release/raw.wasm");
    shows_the_disk_as_a_file(&format!("--dep usbstack:exfat={}", driver.display()));

    let verdicts = folder.usbstack(&format!("check {}", driver.display())).succeeds();
    assert!(verdicts.contains("passed   forms: it hands data off"), "{verdicts}");

    // It has no description and takes any disk, so it must be asked only after the built-in file systems.
    let added = format!("--driver {}", driver.display());
    shows_the_disk_as_a_file(&added);
    for (image, format) in [("exfat.img", &EXFAT), ("fat.img", &FAT32)] {
        folder.assert_reads_tree(&format!("-i {image} {added}"));
        exercise::mounts(format, &added);
    }
}

#[test]
fn the_c_template_builds_a_block_layer_that_works() {
    let folder = workplace();
    let script = "
        wit-bindgen c ../wit/usb ../wit/storage --world usbstack:storage/block-layer@0.1.0
        clang --target=wasm32-wasi -O2 -Wall -Wextra -Werror -nostdlib -Wl,--no-entry *.c *.o -lc -o core.wasm";
    build(&folder, "c-driver", script);
    let core = folder.read("c-driver/core.wasm");
    folder.write("offset.wasm", wit_component::ComponentEncoder::default().module(&core).unwrap().encode().unwrap());

    // The layer shows what follows the first MiB.
    folder.sh("truncate -s 1M lost.img; cat exfat.img >> lost.img").succeeds();
    folder.usbstack("-i lost.img ls").fails(1);
    let through_the_layer = "-i lost.img --dep usbstack:partition=offset.wasm";
    folder.assert_reads_tree(through_the_layer);
    folder.usbstack(&format!("{through_the_layer} mkdir ::/new")).succeeds();
    folder.sh("tail -c +1048577 lost.img > found.img; fsck.exfat -n found.img").succeeds();
    assert_eq!(folder.usbstack("-i found.img ls").succeeds().lines().count(), 2);
}
