//! How many commands small files cost, against Linux's own drivers on the same stick.

use std::fs;

use usbstack_testkit::{Run, mkfs, tool};

use crate::lab::Lab;

/// The sources are in the guest's memory: over 9P, the copy would take long enough for many flushes.
/// Each driver writes to an empty volume.
const SCRIPT: &str = r#"
    test $(cat /sys/bus/usb/devices/$USB_LAB_STICK/speed) = 5000
    until_true test -b /dev/sda
    cp -r tree /tmp/tree
    sent() { cat /sys/block/sda/device/iorequest_cnt; }
    linux() { local before=$(sent); mount -t $format -o noatime /dev/sda /mnt; cp -r "$@"; umount /mnt; echo $(($(sent) - before)); }
    ours() { usbstack --capture /tmp/usb.pcap cp -r "$@"; grep -aoF USBC /tmp/usb.pcap | wc -l; }
    linux /tmp/tree /mnt/by-linux
    linux /mnt/by-linux /tmp/out
    ours ::/by-linux out
    usbstack rm -r ::/by-linux
    SECONDS=0
    ours /tmp/tree ::/by-us
    echo $SECONDS
    ours ::/by-us again"#;

/// `cp` also flushes every three seconds, so a slow guest sends this many more for each.
const COMMANDS_PER_FLUSH: u64 = 15;

fn small_files_cost_a_tenth_of_linuxs_commands(format: &str, formatter: &[&str]) {
    let lab = Lab::new(&format!("merging-{format}"));
    let mut random = fastrand::Rng::with_seed(15);
    for number in 0..1200 {
        let folder = lab.path(format!("tree/Folder {:02}", number / 100));
        fs::create_dir_all(&folder).unwrap();
        let content = vec![number as u8; random.usize(1..=16 << 10)];
        fs::write(folder.join(format!("Document {number:04}.dat")), content).unwrap();
    }
    for image in ["stick.img", "warm.img"] {
        mkfs(&lab.path(image), 300 << 20, formatter);
    }
    lab.usbstack(["-i", "warm.img", "mkdir", "::/a"]).succeeds();
    lab.usbstack(["-i", "warm.img", "ls"]).succeeds();
    let guest = lab.boot(["--stick", "stick.img", "--speed", "super"]);
    let printed = guest.sh(format!("format={format}{SCRIPT}")).succeeds();
    let counts = Vec::from_iter(printed.lines().map(|line| line.parse::<u64>().unwrap()));
    let [linux_in, linux_out, ours_out, ours_in, seconds, of_our_copy] = counts[..] else { panic!("{counts:?}") };
    eprintln!(
        "{format} in: {ours_in} in {seconds} s against {linux_in}; out: {ours_out} and {of_our_copy} against {linux_out}"
    );
    for copy in ["out", "again"] {
        tool("diff").arg("-r").arg(guest.path("tree")).arg(guest.path(copy)).succeeds();
    }
    assert!((1..=linux_in / 10 + seconds / 3 * COMMANDS_PER_FLUSH).contains(&ours_in), "{counts:?}");
    assert!((1..=linux_out / 10).contains(&ours_out.max(of_our_copy)), "{counts:?}");
}

#[test]
fn on_exfat() {
    small_files_cost_a_tenth_of_linuxs_commands("exfat", &["mkfs.exfat", "-c", "4K"]);
}

#[test]
fn on_fat32() {
    small_files_cost_a_tenth_of_linuxs_commands("vfat", &["mkfs.fat", "-F", "32", "-s", "8"]);
}
