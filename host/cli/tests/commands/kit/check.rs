use serde_json::Value;
use usbstack_builtins::COMPONENTS;
use usbstack_catalogue::{Catalogue, Kind};
use usbstack_check::{Name, RULES, Target};
use usbstack_native_tests::formats::bitlocker;
use usbstack_testkit::{Run, noise};

use super::folder_with;
use crate::common::Folder;

/// The driver passes as it is. With each flaw, it breaks the rule beside that.
fn catches(guest: &str, package: &str, flags: &str, flaws: &[(&str, &str)]) {
    let (folder, line) = (folder_with(&[guest]), format!("check {guest}.wasm --limit-compute 1s{flags}"));
    let image = folder.read("exfat.img");
    folder.usbstack(&format!("{line} --mutations 10")).succeeds();
    for (flaw, rule) in flaws {
        let output = folder.usbstack(&format!("{line} --set {package}.flaw={flaw} --rule {rule}")).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{flaw}: {output:?}");
        assert!(output.stdout.starts_with(format!("FAILED   {rule}: ").as_bytes()), "{flaw}: {output:?}");
    }
    assert!(folder.read("exfat.img") == image, "the image was changed");
}

#[test]
fn each_flaw_of_a_file_system_breaks_its_rule() {
    let flaws = [
        ("claims-any-disk", "not-mine"),
        ("cursor-stands-still", "cursors"),
        ("lists-twice", "entries"),
        ("sees-damage", "entries"),
        ("stat-disagrees", "ids"),
        ("overlong", "reads"),
        ("rounds-offsets", "reads"),
        ("ends-early", "reads"),
        ("held-unasked", "forms"),
        ("held-is-zeros", "forms"),
        ("hollow-lines", "forms"),
        ("no-end", "end-of-file"),
        ("refuses-bad-hints", "hints"),
        ("panics-on-bad-id", "bad-arguments"),
        ("reads-folders", "bad-arguments"),
        ("always-writable", "read-only"),
        ("zeros-for-errors", "faults-below"),
        ("hides-listing-errors", "faults-below"),
        ("panics-on-damage", "mutations"),
        ("misplaces-writes", "writes"),
        ("never-flushes", "writes"),
    ];
    catches("flawed-fs", "example:flawed", " -i exfat.img", &flaws);
}

#[test]
fn each_flaw_of_a_block_layer_breaks_its_rule() {
    let flaws = [
        ("reads-past-the-end", "bad-arguments"),
        ("pads-short-reads", "answers-below"),
        ("retries-for-ever", "faults-below"),
        ("never-flushes", "writes"),
        ("hides-write-errors", "write-faults"),
    ];
    catches("flawed-layer", "local:flawed-layer", "", &flaws);
}

#[test]
fn each_flaw_of_a_pad_or_a_port_breaks_its_rule() {
    let flaws = [("never-waits", "waiting"), ("repeats-states", "reads"), ("ignores-unplug", "device-faults")];
    catches("flawed-pad", "local:flawed-pad", "", &flaws);
    catches("flawed-port", "local:flawed-port", "", &[("drops-on-timeout", "echo")]);
}

#[test]
fn our_transports_and_the_driver_for_pads_pass() {
    let (folder, catalogue) = (Folder::default(), Catalogue::new(COMPONENTS).unwrap());
    for driver in catalogue.drivers().filter(|driver| !matches!(driver.kind(), Kind::FileSystem | Kind::BlockLayer)) {
        let mut command = folder.usbstack(&format!("check {} --mutations 32", driver.package()));
        if driver.package() == "usbstack:uas" {
            // It waits out whole timeouts in this rule, so the suite `projects` has that.
            let rules = RULES
                .iter()
                .filter(|rule| rule.targets.contains(&Target::Transport) && rule.name != Name::DeviceFaults);
            command.args(rules.map(|rule| format!("--rule={}", rule.name)));
        }
        command.succeeds();
    }
}

#[test]
fn layers_on_a_volume_on_reports_and_on_a_pad_can_be_checked() {
    let folder = folder_with(&[]);
    for (link, flags) in [("volume", " -i exfat.img"), ("reports", ""), ("gamepad", "")] {
        let line = format!("check count-{link} --trust local:count-{link} --rule reads,bad-arguments{flags}");
        assert_eq!(folder.usbstack(&line).succeeds().matches("passed ").count(), 2, "{link}");
    }
}

#[test]
fn our_writing_file_systems_and_our_layers_pass() {
    let folder = folder_with(&[]).with_fat();
    folder.sh("truncate -s 1M mbr.img; cat fat.img >>mbr.img; echo start=2048,type=c | sfdisk -q mbr.img").succeeds();
    for line in ["exfat -i exfat.img", "fat -i mbr.img", "partition -i mbr.img", "cache", "read-only", "raw"] {
        folder.usbstack(&format!("check {line}")).succeeds();
    }
}

#[test]
fn our_read_only_file_systems_pass() {
    let folder = Folder::default();
    let script = "truncate -s 8M ntfs.img; mkntfs -qFf ntfs.img; ntfscp -q ntfs.img tree/large.bin large.bin
        mke2fs -qF -t ext4 -d tree ext.img 8M; genisoimage -quiet -R -J -o iso9660.img tree; genisoimage -quiet -udf -o udf.img tree";
    folder.sh(script).succeeds();
    for driver in ["ntfs", "ext", "iso9660", "udf"] {
        folder.usbstack(&format!("check {driver} -i {driver}.img")).succeeds();
    }
}

#[test]
fn our_ciphers_pass() {
    let folder = Folder::default();
    folder.write("key", "sesame");
    folder.write("bitlocker.img", bitlocker::volume(0x8004, "sesame", &noise(1, 256 << 10)));
    let quick = "--pbkdf pbkdf2 --pbkdf-force-iterations 1000 -s 256 --luks2-keyslots-size 256k --offset 1024";
    folder.sh(&format!("truncate -s 3M luks.img; cryptsetup luksFormat -q {quick} luks.img key")).succeeds();
    for driver in ["luks", "bitlocker"] {
        folder.usbstack(&format!("check {driver} -i {driver}.img --key-file key --mutations 20")).succeeds();
    }
}

#[test]
fn handing_off_is_only_reported_and_json_has_each_rule() {
    let folder = folder_with(&["xor"]);
    for (driver, detail) in [("read-only", "it hands data off"), ("xor.wasm", "it hands no data off")] {
        let line: Value = folder.usbstack(&format!("check {driver} --rule forms --json")).succeeds().parse().unwrap();
        assert_eq!([&line["rule"], &line["verdict"], &line["detail"]], ["forms", "passed", detail]);
    }
}

#[test]
fn what_cannot_be_checked_is_refused_and_does_not_pass() {
    let folder = folder_with(&[]);
    for (line, code, cause) in [
        ("check exfat", 2, "give one with -i IMAGE"),
        ("check ntfs -i exfat.img", 1, "does not open what it is to be checked on"),
        ("check exfat -i missing.img", 1, "cannot open the image missing.img"),
        ("check xinput --emulate serial", 1, "matches no emulated device"),
        ("check files", 1, "it is not a driver"),
        ("check cache --rule echo", 2, "a block-layer has no rule echo"),
        ("check cache --stats", 2, "`check` cannot honour --stats"),
    ] {
        let said = folder.usbstack(line).fails(code);
        assert!(said.contains(cause), "{line}: {said}");
    }
}

#[test]
fn the_manual_has_each_rule_in_its_own_words() {
    let page = include_str!("../../../../../docs/checking.md");
    for rule in RULES {
        let is_row = |line: &str| line.starts_with(&format!("| `{}` |", rule.name)) && line.contains(rule.says);
        assert!(page.lines().any(is_row), "{}", rule.name);
    }
}
