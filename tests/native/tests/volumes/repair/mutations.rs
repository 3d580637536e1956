//! Seeded damage to metadata.

use std::collections::BTreeMap;

use fastrand::Rng;
use usbstack_native_tests::volumes::{assert_kept, faults, readable, repair};

use super::{Driver, kinds, small_exfat};
use crate::image::{Image, MIB, fat};
use crate::mutations::{mutate, sample};

/// For each format, unless `USBSTACK_REPAIR_MUTATIONS` says otherwise.
const QUICK_COUNT: u64 = 120;

/// Gives the outcome.
fn check(image: &Image<impl Driver>, boot_is_whole: bool) -> String {
    let (bytes, mut before) = (image.bytes(), readable(&image.driver));
    let Ok(report) = repair(&image.driver, false) else {
        assert!(image.bytes() == bytes, "an error means that nothing was written");
        return "refused".into();
    };
    let after = readable(&image.driver);
    // The sample's files are all sevens. Other bytes are metadata, which a repair must change.
    for content in before.iter_mut().filter_map(|(_, content)| content.as_mut()) {
        content.truncate(content.iter().take_while(|&&byte| byte == 7).count());
    }
    assert_kept(&before, &after, &report.findings);
    assert_eq!(report.writable, image.open(true).is_ok());
    if !faults(&report).is_empty() {
        // A FAT boot sector can be of a kind that has no dirty flag.
        let has_flag = image.is_exfat() || bytes[if bytes[22..24] == [0, 0] { 66 } else { 38 }] == 0x29;
        assert!(!(report.writable && has_flag), "{:?} {:02x?}", report.findings, &bytes[..96]);
        return format!("left: {}", kinds(&report).last().unwrap());
    }
    assert!(report.writable);
    assert_eq!(repair(&image.driver, true).unwrap().findings, [], "after {:#?}", report.findings);
    // fsck checks fields of the boot sector that no driver uses.
    if report.notes.is_empty() && boot_is_whole {
        image.fsck();
    }
    if report.findings.is_empty() { "sound" } else { "repaired" }.into()
}

fn survives(image: Image<impl Driver>) {
    let count = std::env::var("USBSTACK_REPAIR_MUTATIONS").map_or(QUICK_COUNT, |count| count.parse().unwrap());
    let ((sound, pieces), mut outcomes) = (sample(&image), BTreeMap::new());
    for seed in 0..count {
        let mut bytes = sound.clone();
        mutate(&mut Rng::with_seed(seed), &mut bytes, &pieces);
        bytes.resize(sound.len(), 0);
        image.poke(0, &bytes);
        let boot_is_whole = bytes[..512] == sound[..512];
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&image, boot_is_whole)));
        *outcomes.entry(outcome.unwrap_or_else(|_| format!("FAILED seed {seed}"))).or_insert(0) += 1;
    }
    println!("{outcomes:?}");
    assert!(outcomes.keys().all(|outcome| !outcome.starts_with("FAILED")), "{outcomes:?}");
    assert!(outcomes["repaired"] > count / 3, "{outcomes:?}");
}

#[test]
fn mutated_exfat_never_loses_a_readable_file_to_repair() {
    survives(small_exfat());
}

#[test]
fn mutated_fat_never_loses_a_readable_file_to_repair() {
    for (size, width) in [(MIB / 4, "-F12"), (3 * MIB, "-F16"), (MIB / 2, "-F32")] {
        survives(fat(size, &[width, "-s1"]));
    }
}
