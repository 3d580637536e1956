//! Data takes a shortcut only where every part on the way knows of it.

use usbstack_builtins::{COMPONENTS, component};
use usbstack_compose::Composer;
use usbstack_testkit::{Run, mkfs, noise};

use super::forge::{self, BLOCK, VOLUME};
use crate::common::{Folder, statistic};

const SIZE: usize = 3 << 20;
const CIPHER: &str = "--dep example:xor=xor.wasm --key-file example:xor=key";

fn with_file() -> Folder {
    let folder = Folder::default();
    folder.write("file", noise(1, SIZE));
    mkfs(&folder.join("stick.img"), 16 << 20, &["mkfs.exfat"]);
    folder
}

#[test]
fn a_writes_bytes_are_handed_off_on_every_link() {
    let folder = with_file();
    let output = folder.usbstack("-i stick.img --stats cp file ::/").output().unwrap();
    let table = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{table}");
    let row = table.lines().find(|row| row.starts_with("exfat -> app")).unwrap();
    assert!(row.ends_with(&format!(" 0  {SIZE:16}")), "{table}");
    assert!(statistic(&table, "host", 1) < SIZE as u64 + 200_000, "{table}");
}

/// Formats and fills the stick through `stack`, which has the cipher, and reads it through one that has no trick.
fn arrives_encrypted(folder: &Folder, stack: &str, flags: &str) {
    let plain = "package test:plain;
        let transport = new usbstack:scsi-bot { ... };
        let cipher = new example:xor { block: transport.block, ... };
        let fs = new usbstack:exfat { block: cipher.block, ... };
        export fs.volume;";
    folder.write("plain.wac", plain);
    folder.write("tried.wac", stack);
    folder.write("xor.wasm", usbstack_test_artifacts::bytes("xor"));
    folder.write("key", "secret");
    folder.usbstack(&format!("-i stick.img {CIPHER} --stack plain.wac format --yes")).succeeds();
    folder.usbstack(&format!("-i stick.img {flags} --stack tried.wac cp file ::/")).succeeds();
    folder.usbstack(&format!("-i stick.img {CIPHER} --stack plain.wac cp ::/file back")).succeeds();
    let file = folder.read("file");
    assert!(folder.read("back") == file && !folder.read("stick.img").windows(64).any(|bytes| *bytes == file[..64]));
}

#[test]
fn no_wiring_leads_data_around_a_layer() {
    let stack = r#"package test:around;
        let transport = new usbstack:scsi-bot { ... };
        let cipher = new example:xor { block: transport.block, ... };
        let fs = new usbstack:exfat { block: cipher.block, ...transport, ... };
        let app = new usbstack:files { volume: fs.volume, parcels: transport.parcels, ... };
        export app.run;"#;
    arrives_encrypted(&with_file(), stack, CIPHER);
}

#[test]
fn layers_that_were_joined_elsewhere_get_no_shortcut_past_their_inside() {
    let folder = with_file();
    // With no built-ins it leaves the optional imports open, as wac does.
    let joiner = Composer::new(&[]).dep("example:xor", usbstack_test_artifacts::bytes("xor"));
    let source = "package test:joined;
        let cipher = new example:xor { ... };
        export new example:fs { block: cipher.block, ... }...;";
    let joined = joiner.dep("example:fs", component("exfat").unwrap()).compose("joined.wac", source).unwrap();
    folder.write("joined.wasm", joined.bytes());
    let stack = "package test:outer;
        let transport = new usbstack:scsi-bot { ... };
        export new example:joined { block: transport.block, ... }.volume;";
    arrives_encrypted(&folder, stack, "--dep example:joined=joined.wasm --key-file example:joined=key");
}

#[test]
fn a_new_with_no_dots_may_leave_out_only_what_is_optional() {
    let compose = |import| {
        let part = forge::component(&[BLOCK, import], &[VOLUME]);
        let source = "package test:closed; export new test:fs { block: new test:disk {}.block }.volume;";
        let composer = Composer::new(COMPONENTS).dep("test:fs", part).dep("test:disk", forge::component(&[], &[BLOCK]));
        composer.host_services().compose("closed.wac", source).map(drop).map_err(|error| error.to_string())
    };
    assert_eq!(compose("wasi:logging/logging@0.1.0-draft"), Ok(()));
    assert!(compose("wasi:io/poll@0.2.0").unwrap_err().contains("end its arguments with `...`"));
}
