//! Images that mkfs.exfat made and exfat-fuse filled must copy out identical, in little memory.

use std::os::unix::fs::FileExt;

use usbstack_testkit::noise;

use crate::common::{Desk, statistic};

const LARGE: u64 = 679_000_000;
const MEMORY_LIMIT_KB: u64 = 64_000_000 / 1024;

/// Runs a script while exfat-fuse has the image at `mnt`.
fn with_exfat_fuse(desk: &Desk, script: &str) {
    desk.sh(&format!(
        "mkdir -p mnt; as_root=$([ $EUID = 0 ] || echo sudo); loop=$($as_root losetup -f --show stick.img)
        trap '$as_root umount mnt; $as_root losetup -d $loop' EXIT
        $as_root mount.exfat-fuse -o uid=$EUID $loop mnt >/dev/null; {script}; sync -f mnt"
    ));
    desk.sh("while [ -n \"$(losetup -j stick.img)\" ]; do sleep 0.1; done; fsck.exfat -n stick.img");
}

fn copies_out_identical(desk: &Desk) {
    desk.sh("$USBSTACK cp -r ::/ out; diff -r tree out");
}

/// With a warm compile cache.
fn peak_kb(desk: &Desk, arguments: &str) -> u64 {
    let peak = desk.sh(&format!("env time -f %M -o peak $USBSTACK {arguments} >/dev/null; cat peak"));
    let peak = peak.trim().parse().unwrap();
    println!("usbstack {arguments}: {peak} KiB");
    assert!(peak < MEMORY_LIMIT_KB);
    peak
}

#[test]
fn a_large_file_is_copied_once_and_in_little_memory_both_ways() {
    let desk = Desk::new(8 << 30, &["mkfs.exfat"]);
    desk.sh(&format!("mkdir tree; head -c {LARGE} /dev/urandom >tree/large"));
    with_exfat_fuse(&desk, "cp tree/large mnt");
    copies_out_identical(&desk);
    peak_kb(&desk, "cp ::/large out");

    let table = desk.sh("rm -r out; $USBSTACK --stats cat ::/large 2>&1 >/dev/null");
    println!("{table}");
    assert!((LARGE..LARGE + LARGE / 1000).contains(&statistic(&table, "host", 1)));
    assert_eq!(statistic(&table, "-> app", 0), LARGE);

    desk.sh("$USBSTACK mkdir ::/warm");
    peak_kb(&desk, "cp tree/large ::/ours");
    with_exfat_fuse(&desk, "cmp tree/large mnt/ours");
}

#[test]
fn a_file_ten_times_larger_takes_no_more_memory() {
    let desk = Desk::new(8 << 30, &["mkfs.exfat"]);
    desk.write("large", b"the start of the large file");
    with_exfat_fuse(&desk, "cp large mnt");
    let start = desk.find(&desk.read("large"));
    // A contiguous file grows by its lengths alone, over clusters that the sparse image does not store.
    let peaks = [LARGE, 10 * LARGE].map(|size| {
        desk.edit_entries("large", |set| [40, 56].map(|at| set[at..][..8].copy_from_slice(&size.to_le_bytes())));
        desk.image().write_all_at(b"end", start + size - 3).unwrap();
        assert_eq!(desk.sh(&format!("$USBSTACK cat ::/large | tail -c +{}", size - 2)), "end");
        peak_kb(&desk, "cat ::/large")
    });
    // A few transfers more or fewer are in flight at the peak, as the emulator's thread is scheduled.
    assert!(peaks[1] < peaks[0] + 8192);
}

#[test]
fn a_whole_stick_of_any_size_takes_little_memory() {
    let desk = Desk::new(6 << 30, &["true"]);
    desk.sh("truncate -s 6G zeros; truncate -s 1M warm; $USBSTACK flash -y warm; $USBSTACK dump - 2>/dev/null | true");
    // Nothing is stored, so the zeros take no room.
    peak_kb(&desk, "--fault lose-writes flash -y zeros");
    peak_kb(&desk, "dump out --map map");
}

#[test]
fn the_largest_windows_of_xz_and_zstd_need_no_flag() {
    Desk::new(300 << 20, &["true"]).sh("seq 33000000 >image; zstd -q -1 --long=27 image
        xz -kT1 --lzma2=preset=0,dict=128MiB image
        for file in image.zst image.xz; do $USBSTACK flash -y $file; cmp -n $(wc -c <image) image stick.img; done");
}

#[test]
fn twelve_thousand_files_keep_their_bytes_and_times() {
    let desk = Desk::new(512 << 20, &["mkfs.exfat", "-c", "4K"]);
    for number in 0..12_000 {
        let path = format!("tree/{}/{}/file {number}.dat", number % 12, number % 120);
        desk.write(&path, &noise(number, (number * 7919 % 20_000) as usize));
    }
    desk.sh("find tree -exec touch -d @1700000000 {} +");
    with_exfat_fuse(&desk, "cp -r --preserve=timestamps tree/. mnt");
    copies_out_identical(&desk);
    assert_eq!(desk.sh("find out -mindepth 1 -printf '%Ts\n' | uniq -c | xargs"), "12132 1700000000\n");
    peak_kb(&desk, "cp -r ::/ again");
}

#[test]
fn fragmented_files_and_every_kind_of_name_at_every_cluster_size() {
    let names = ["n".repeat(255), "Crème brûlée.TXT".into(), "日本語のファイル".into(), "🎉 party 👩‍👩‍👧".into()];
    for cluster in (12..=25).map(|exponent| 1_u64 << exponent) {
        let desk = Desk::new((40 * cluster).max(32 << 20), &["mkfs.exfat", "-c", &cluster.to_string()]);
        names.iter().for_each(|name| desk.write(&format!("tree/Пап ка/{name}"), name.as_bytes()));
        // Two files that grow in turn take alternate clusters.
        let (piece, pieces) = (cluster + 1, ((1 << 20) / cluster).max(2));
        let grow = format!("for f in a b; do head -c {piece} /dev/urandom | tee -a tree/$f >>mnt/$f; done");
        with_exfat_fuse(&desk, &format!("cp -r tree/. mnt; for _ in $(seq {pieces}); do {grow}; done"));
        copies_out_identical(&desk);
    }
}

#[test]
fn a_local_exfat_folder_gets_case_twins_and_forbidden_names_under_substitutes_even_with_update() {
    let desk = Desk::exfat();
    desk.sh("mkdir t; echo lower >t/readme; echo upper >t/README; echo colon >t/a:b; touch -d 2020-01-01 t/*
        mke2fs -qt ext4 -d t source.img 8M >/dev/null");
    for old in ["readme", "README"] {
        with_exfat_fuse(
            &desk,
            &format!(
                "rm -rf mnt/*; cp t/{old} mnt; ${{USBSTACK/stick.img/source.img}} cp -ru ::/ mnt 2>told && exit 1
                grep -q 'differs only in case' told; grep -q 'allows no : in a name; copied as a_b~1' told
                find mnt -type f -exec cat {{}} + | sort >copied"
            ),
        );
        assert_eq!(desk.read("copied"), b"colon\nlower\nupper\n");
    }
}

#[test]
fn a_target_that_runs_out_of_inodes_has_every_file_before_the_one_that_is_named() {
    let desk = Desk::exfat();
    desk.sh("for folder in $(seq 10 29); do mkdir -p tree/$folder/empty; seq 100 | split -dl 1 - tree/$folder/; done
        $USBSTACK cp -r tree/. ::/; $USBSTACK cp -rv ::/ all | cut -d\\' -f 2 | cut -c 4- >order; mkdir out");
    for inodes in (150..1500).step_by(137) {
        desk.sh(&format!(
            "unshare -rm sh -c 'mount -t tmpfs -o nr_inodes={inodes} none out && ! $USBSTACK cp -r ::/ out 2>told && find out -printf %P\\\\n >made'
            named=$(sed -nE 's|^usbstack: ::/(.*): no space left.*|\\1|p' told); test $(wc -l <told) = 1
            test -z \"$(sed \"\\|^$named$|,\\$d\" order | grep -vxFf made)\""
        ));
    }
}
