//! Linux's own drivers read what we wrote, and we read and go on from what they wrote.

use std::fs::File;

use usbstack_exfat::Exfat;
use usbstack_fat::Fat;
use usbstack_native_tests::volumes::{Files, Workload, tree_of_folder};
use usbstack_storage::{FileSystem, FormatOptions, OpenOptions, Selector, Times, Timestamp, Volume};
use usbstack_testkit::{Run, TestDisk, tool};

use crate::lab::{Lab, OneBoot};

static GUEST: OneBoot = OneBoot::new(|| Lab::new("volumes").boot([""; 0]));

/// 2024-06-01 12:00 UTC.
const NOON: i64 = 1_717_243_200;

/// Leaves holes, and two files whose clusters alternate.
const CHANGES: &str = r#"
    mkdir -p 'by Linux/déjà vu' && cd 'by Linux'
    for n in {1..40}; do seq $((n * 100)) >"Photo number $n.jpeg"; done
    rm Photo*3.jpeg
    for n in {1..30}; do seq $n 2000 >>odd; seq $n 1500 >>even; done
    echo long >"$(printf 'n%.0s' {1..255})"
    mv even 'déjà vu/写真 🙂'
    truncate -s 100000 odd
    touch -d @1717243200 odd
"#;

fn both_ways<V: Volume>(driver: fn(TestDisk<File>) -> V, format: &str, size: u64, mount: &str, fsck: &str) {
    let guest = GUEST.lock();
    let image = guest.path(format!("{format}.img"));
    File::create(&image).unwrap().set_len(size).unwrap();
    let driver = driver(TestDisk::image(&image, 512));
    let options = FormatOptions {
        format: format.into(),
        label: "OURS".into(),
        serial: 1,
        cluster_size: None,
        max_transfer: None,
    };
    driver.format(Selector::default(), &options).unwrap();
    let open = || driver.open(Selector::default(), OpenOptions { write: true, max_transfer: None }).unwrap();

    let (mut fs, mut workload) = (open(), Workload::new(size, 40_000));
    workload.run(&mut fs, 600);
    let dated = fs.put("/dated", b"").unwrap().id;
    let modified = Some(Timestamp { seconds: NOON, nanoseconds: 0, utc_offset: Some(0) });
    fs.set_times(dated, Times { modified, ..Times::default() }).unwrap();
    fs.flush().unwrap();

    let script = format!(
        "mkdir {format} && mount -o loop {mount} {format}.img {format}
        stat -c %Y {format}/dated && rm {format}/dated
        cp -r {format} {format}-before
        (cd {format}; {CHANGES})
        cp -r {format} {format}-after
        umount {format}"
    );
    assert_eq!(guest.sh(script).succeeds().trim(), NOON.to_string());
    assert!(tree_of_folder(&guest.path(format!("{format}-before"))) == *workload.tree());

    let (mut fs, mut expected) = (open(), tree_of_folder(&guest.path(format!("{format}-after"))));
    assert!(fs.tree() == expected && expected.len() > workload.tree().len() + 40);
    assert_eq!(fs.resolve("/by Linux/odd").unwrap().times.modified.unwrap().seconds, NOON);
    for (path, content) in expected.iter_mut().filter_map(|(path, content)| Some((path, content.as_mut()?))) {
        content.extend(b"and more");
        fs.put(path, content).unwrap();
    }
    fs.flush().unwrap();
    assert!(open().tree() == expected);
    tool(fsck).arg("-n").arg(image).succeeds();
}

#[test]
fn linux_agrees_about_exfat() {
    both_ways(Exfat, "exfat", 32 << 20, "-t exfat", "fsck.exfat");
}

#[test]
fn linux_agrees_about_fat() {
    for (format, size) in [("fat12", 12 << 20), ("fat16", 32 << 20), ("fat32", 64 << 20)] {
        both_ways(Fat, format, size, "-t vfat -o utf8,tz=UTC", "fsck.fat");
    }
}
