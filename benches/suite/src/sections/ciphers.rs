//! Reading through LUKS and BitLocker, against the bus and dislocker.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use usbstack_native_tests::formats::bitlocker;
use usbstack_report::Bound::AtLeast;
use usbstack_report::Section;
use usbstack_testkit::{Run, bash, mkfs, tool};

use super::commands::{copy_out, on_image_file, timed, verify_file};
use super::row;
use crate::bench::{Bench, MIB, TENTH};
use crate::rounds::{Arm, FEW_ROUNDS};

const KEY: &str = "sesame";
const CIPHERS: [&str; 2] = ["LUKS2, AES-256 XTS", "BitLocker, AES-128 XTS"];
/// A speed, its bytes a second, the size of a command and the seconds that each adds.
const BUSES: [(&str, f64, u64, f64); 2] = [("high", 40e6, 120 << 10, 250e-6), ("super", 400e6, MIB, 100e-6)];
const LUKS: &str = r#"cp plain.img luks.img; truncate -s +8M luks.img
    cryptsetup reencrypt -q --encrypt --disable-locks --force-offline-reencrypt --reduce-device-size 8M -d key \
        --pbkdf pbkdf2 --pbkdf-force-iterations 1000 luks.img"#;

fn unlocked(bench: &Bench, image: &Path) -> Command {
    let mut command = on_image_file(bench, image);
    command.arg("--key-file").arg(bench.path("key"));
    command
}

pub fn measure(bench: &Bench) -> Result<Section> {
    let (size, plain, path) = (bench.large_bytes() / 10, bench.path("plain.img"), &format!("::/{TENTH}"));
    let images = &["luks.img", "bitlocker.img"].map(|name| bench.path(name));
    mkfs(&plain, size.next_multiple_of(MIB) + 4 * MIB, &["mkfs.fat", "-s", "64"]);
    on_image_file(bench, &plain).arg("cp").arg(bench.sources()?.join(TENTH)).arg("::/").succeeds();
    fs::write(bench.path("key"), KEY)?;
    bash(LUKS).current_dir(bench.path("")).succeeds();
    fs::write(&images[1], bitlocker::volume(bitlocker::XTS, KEY, &fs::read(&plain)?))?;

    let mut arms = Vec::new();
    for (cipher, image) in CIPHERS.iter().zip(images) {
        for (speed, ..) in BUSES {
            arms.push(Arm::new(&format!("{cipher}, {speed}"), 1, move |check| {
                let paced = |words: &[&str], out: Option<&Path>| {
                    timed(unlocked(bench, image).args(["--pace", "--stick-speed", speed]).args(words).args(out))
                };
                let copy = |out: &Path| paced(&["cp", path], Some(out)) - paced(&["ls", path], None);
                copy_out(bench, copy, |out| verify_file(out, TENTH, size, check))
            }));
        }
    }
    let whole = |who, command: fn(&Bench, &Path, &Path) -> Command| {
        let (plain, out) = (&plain, bench.path("decrypted.img"));
        Arm::new(who, 1, move |_| {
            let seconds = timed(command(bench, &images[1], &out).stdin(Stdio::null()));
            tool("cmp").args(["-n", &fs::metadata(plain)?.len().to_string()]).args([plain, &out]).succeeds();
            Ok(fs::remove_file(&out).map(|()| seconds)?)
        })
    };
    arms.push(whole("dislocker", |_, image, out| {
        let mut command = tool("dislocker-file");
        command.args(["-r", &format!("-u{KEY}"), "-V"]).arg(image).arg("--").arg(out);
        command
    }));
    arms.push(whole("usbstack", |bench, image, out| {
        let mut command = unlocked(bench, image);
        command.arg("dump").arg(out);
        command
    }));
    let case = bench.referee.repeat("decrypting", "seconds", FEW_ROUNDS, arms)?;
    images.iter().chain([&plain]).try_for_each(fs::remove_file)?;

    let mut section = Section::new("Decryption");
    let mut rows = Vec::new();
    for cipher in CIPHERS {
        let [usb2, usb3] = BUSES.map(|(speed, rate, command, pause)| {
            let bus = size as f64 / rate + size.div_ceil(command) as f64 * pause;
            case.cost(&format!("{cipher}, {speed}")).map(|seconds| bus / seconds.max(1e-3))
        });
        section.target(format!("{cipher}, at USB 2 pace: share of the bus"), AtLeast(0.95), &usb2);
        let rate = case.cost(&format!("{cipher}, super")).map(|seconds| size as f64 * 1e-6 / seconds.max(1e-3));
        rows.push(row(cipher, [usb2, usb3, rate]));
    }
    let ratio = case.cost("usbstack") / &case.cost("dislocker");
    section.text(
        "`cp` of a 68 MB file from FAT under each cipher, in five rounds. The time of `ls` on the same stick is taken off, \
        since deriving the key costs the same for any size.",
    );
    section.table(&["", "share of the bus, USB 2", "share of the bus, USB 3", "MB/s at USB 3"], rows);
    section.text("The whole BitLocker volume to a file, unpaced, with the derivation of its key.");
    let times = row("seconds", [case.cost("usbstack"), case.cost("dislocker"), ratio]);
    section.table(&["", "`dump --key-file`", "`dislocker-file`", "usbstack / dislocker"], [times]);
    section.cases.push(case);
    Ok(section)
}
