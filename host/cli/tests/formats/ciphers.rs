//! Each encrypted image gives the plaintext that its maker, or dislocker, says it has.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use usbstack_testkit::{Run, bash};

use crate::common::{BINARY, Desk, IMAGE, environment, usbstack};
use crate::images::unpack;

/// The hash of the plaintext, which is left in the file `plain`.
fn dump(folder: &Path, image: &str, key: &[u8]) -> String {
    fs::write(folder.join("key"), key).unwrap();
    _ = fs::remove_file(folder.join("plain"));
    usbstack(["-i", image, "--key-file", "key", "dump", "plain"]).current_dir(folder).succeeds()[..64].into()
}

#[test]
fn luks_images_open_with_no_limit_flag() {
    let folder = tempfile::tempdir().unwrap();
    for image in unpack("luks", folder.path()) {
        dump(folder.path(), &image, b"password");
        let expected = Vec::from_iter((0..4).flat_map(|sector| [sector; 512]));
        assert!(fs::read(folder.path().join("plain")).unwrap() == expected, "{image}");
    }
}

/// cryptsetup's `images.conf`: each image's passwords, and the hash of its plaintext.
fn described(folder: &Path) -> BTreeMap<String, BTreeMap<String, String>> {
    let text = fs::read_to_string(folder.join("images.conf")).unwrap();
    let sections = text.split('[').filter_map(|section| section.split_once(']'));
    let values = |lines: &str| {
        lines
            .lines()
            .filter_map(|line| line.split_once('='))
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| (key.into(), value.into()))
            .collect()
    };
    sections.map(|(name, lines)| (format!("{name}.img"), values(lines))).collect()
}

#[test]
fn bitlocker_images_give_the_plaintext_of_cryptsetup_or_dislocker() {
    let folder = tempfile::tempdir().unwrap();
    let (images, folder) = (unpack("bitlocker", folder.path()), folder.path());
    let (described, file, mut faults) =
        (described(folder), |name: String| fs::read(folder.join(name)).unwrap(), Vec::new());
    for image in images {
        let (values, stem) = (described.get(&image).cloned().unwrap_or_default(), image.split('.').next().unwrap());
        let mut keys = Vec::from_iter(
            ["PW", "RP", "RP2"].iter().filter_map(|name| values.get(*name)).map(|it| it.clone().into_bytes()),
        );
        keys.extend(values.get("SK_VMK_GUID").map(|guid| file(format!("{}.BEK", guid.to_uppercase()))));
        let referee_key = match stem {
            "dissect_recovery_key" | "dissect_startup_key" => {
                keys.push(file(format!("{stem}.bek")));
                format!("-f {stem}.bek")
            }
            "dissect_recovery_password" | "dissect_vista" | "dissect_win7_partial" => {
                let password = RECOVERY_PASSWORDS.iter().find(|(name, _)| *name == stem).unwrap().1;
                keys.push(password.into());
                format!("-p{password}")
            }
            _ => {
                keys.extend(keys.is_empty().then(|| b"password12!@".into()));
                if stem == "dissect_suspended" {
                    "-c".into()
                } else {
                    format!("'-u{}'", String::from_utf8_lossy(&keys[0]))
                }
            }
        };
        if LOST_TABLES.contains(&stem) {
            assert!(usbstack(["-i", &image, "ls"]).current_dir(folder).fails(1).contains("is not supported"));
            continue;
        }
        let hash = dump(folder, &image, &keys[0]);
        let succeeds =
            |script: &str| bash(script).envs(environment()).current_dir(folder).output().unwrap().status.success();
        for key in &keys[1..] {
            fs::write(folder.join("key"), key).unwrap();
            assert!(succeeds(&format!("cmp -n 512 plain <({BINARY} -i {image} --key-file key dump -)")), "{image}");
        }
        let is_right = match values.get("SHA256SUM") {
            Some(expected) => hash == *expected,
            None if BEYOND_DISLOCKER.contains(&stem) => succeeds("cmp -i 3:0 -n 4 plain <(echo NTFS)"),
            // dislocker fills up an image that is cut short, and stops where the encrypted part ends.
            None => succeeds(&format!(
                "rm -f theirs; dislocker-file -r -V {image} {referee_key} -- theirs
                cmp -n $(stat -c %s plain theirs | sort -n | head -n 1) plain theirs"
            )),
        };
        faults.extend((!is_right).then_some(image));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Their tables of what is encrypted were blanked, and cryptsetup and dislocker refuse them too.
const LOST_TABLES: [&str; 2] = ["bitlk-aes-xts-128-eow", "bitlk-partially-encrypted-aes-cbc-128"];
/// It reads neither encrypt-on-write nor a Vista volume that is cut short.
const BEYOND_DISLOCKER: [&str; 3] = ["dissect_decrypted", "dissect_eow_partial", "dissect_vista"];

/// From the tests of dissect.fve, whose images these are.
const RECOVERY_PASSWORDS: [(&str, &str); 3] = [
    ("dissect_recovery_password", "284867-596541-514998-422114-660297-261613-215424-199408"),
    ("dissect_vista", "517506-503998-044583-576191-587004-635965-501270-087802"),
    ("dissect_win7_partial", "131450-120197-153989-250338-511368-495572-680944-381546"),
];

#[test]
fn dislocker_reads_the_volumes_that_our_tests_make() {
    use usbstack_native_tests::formats::bitlocker;
    let desk = Desk::holding(&[("a", b"one")]);
    desk.write("locked", &bitlocker::volume(bitlocker::XTS, "sesame", &desk.read(IMAGE)));
    desk.sh("dislocker-file -r -V locked -usesame -- plain; cmp -n 32M plain stick.img");
}
