//! Each released component alone, through `--dep`, among today's.

use crate::common::Folder;
use crate::common::mount::{EXFAT, FAT32};
use crate::{dep, exercise, released_names, workplace};

/// Reads and writes a format with the commands for files.
fn copies(folder: &Folder, format: &str, flags: &str) {
    folder.assert_reads_tree(&format!("-i {format}.img {flags}"));
    exercise::writes(folder, &format!("{format}.img"), flags);
}

fn mounts(format: &str, flags: &str) {
    for access in ["", "--write"] {
        exercise::mounts(if format == "fat" { &FAT32 } else { &EXFAT }, &format!("{flags} {access}"));
    }
}

fn copies_and_mounts(folder: &Folder, format: &str, flags: &str) {
    copies(folder, format, flags);
    mounts(format, flags);
}

/// A released component in the place of another.
fn in_place_of(package: &str, name: &str) -> String {
    format!("--dep usbstack:{package}=release/deps/usbstack/{name}.wasm")
}

/// No built-in stack names a counter, so this writes one with the counter on its link, and gives the line that runs it.
fn with_counter(folder: &Folder, counter: &str, stack: &str) -> String {
    let link = counter.strip_prefix("count-").unwrap();
    let source = String::from_utf8(folder.read(&format!("release/{stack}"))).unwrap();
    let user = source.lines().find(|line| line.contains(&format!("{{ {link}: "))).unwrap();
    let supplied = user.split(&format!("{{ {link}: ")).nth(1).unwrap().split(',').next().unwrap();
    let counted = format!(
        "let counter = new usbstack:{counter} {{ {link}: {supplied}, ... }};\n{}",
        user.replace(supplied, &format!("counter.{link}"))
    );
    folder.write("counted.wac", source.replace(user, &counted));
    format!("run --allow all {} counted.wac", dep(counter))
}

fn check(name: &str) {
    let (folder, flag) = (&workplace(), dep(name));
    match name {
        "scsi-bot" | "partition" | "exfat" => copies_and_mounts(folder, "exfat", &flag),
        "fat" => copies_and_mounts(folder, "fat", &flag),
        "volume-select" => ["exfat", "fat"].into_iter().for_each(|format| copies_and_mounts(folder, format, &flag)),
        "uas" => copies_and_mounts(folder, "exfat", &format!("--emulate uas {}", in_place_of("scsi-bot", name))),
        "files" => ["exfat", "fat"].into_iter().for_each(|format| copies(folder, format, &flag)),
        "mount" => ["exfat", "fat"].into_iter().for_each(|format| mounts(format, &flag)),
        "read-only" | "cache" | "exfat-basic" => {
            let flag = in_place_of(if name == "exfat-basic" { "exfat" } else { "read-only" }, name);
            folder.assert_reads_tree(&format!("-i exfat.img {flag}"));
            exercise::mounts(&EXFAT, &flag);
        }
        "usb-trace" | "storage-types" => {
            folder.assert_reads_tree(&format!("-i exfat.img run --allow all {flag} files-trace.wac"))
        }
        "list" => exercise::lists(folder, &format!("list {flag}")),
        "gamepad" | "usb-hid" | "hid-gamepad" => exercise::follows_pad(folder, "gamepad", &format!("gamepad {flag}")),
        "xinput" => exercise::follows_pad(folder, "xinput", &format!("gamepad {flag}")),
        "serial" | "cdc-acm" => exercise::echoes(folder, &format!("serial {flag}")),
        "count-block" | "count-volume" => {
            folder.assert_reads_tree(&format!("-i fat.img {}", with_counter(folder, name, "files-fat.wac")))
        }
        "count-gamepad" | "count-reports" => {
            exercise::follows_pad(folder, "gamepad", &with_counter(folder, name, "gamepad.wac"))
        }
        "count-serial" => exercise::echoes(folder, &with_counter(folder, name, "serial.wac")),
        _ => panic!("say here how to use {name}"),
    }
}

/// Makes a test of each component, and one that none is left out.
macro_rules! components {
    ($($name:ident)+) => {
        mod works_among_todays {$(
            #[test]
            fn $name() {
                super::check(&stringify!($name).replace('_', "-"));
            }
        )+}

        #[test]
        fn each_released_component_has_a_test() {
            assert_eq!(released_names("deps/usbstack", ".wasm"), [$(stringify!($name).replace('_', "-")),+]);
        }
    };
}

components!(
    cache cdc_acm count_block count_gamepad count_reports count_serial count_volume exfat exfat_basic fat files gamepad
    hid_gamepad list mount partition read_only scsi_bot serial storage_types uas usb_hid usb_trace volume_select xinput
);
