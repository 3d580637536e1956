//! How many commands small files cost, against Linux's own drivers on the same stick.

use std::fs;

use usbstack_testkit::{Run, mkfs};

use crate::lab::Lab;

const SCRIPT: &str = r#"
    test $(cat /sys/bus/usb/devices/$USB_LAB_STICK/speed) = 5000
    until_true test -b /dev/sda
    sent() { cat /sys/block/sda/device/iorequest_cnt; }
    linux() { local before=$(sent); mount -t exfat -o noatime /dev/sda /mnt; cp -r "$@"; umount /mnt; echo $(($(sent) - before)); }
    ours() { usbstack --capture usb.pcap cp -r "$@"; grep -aoF USBC usb.pcap | wc -l; }
    linux tree /mnt/by-linux
    linux /mnt/by-linux /tmp/out
    ours tree ::/by-us
    ours ::/by-linux out
    ours ::/by-us again"#;

#[test]
fn small_files_cost_a_tenth_of_linuxs_commands_each_way() {
    let lab = Lab::new("merging");
    let mut random = fastrand::Rng::with_seed(15);
    for number in 0..1200 {
        let folder = lab.path(format!("tree/Folder {:02}", number / 100));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("Document {number:04}.dat")), vec![number as u8; random.usize(1..=16 << 10)])
            .unwrap();
    }
    for image in ["stick.img", "warm.img"] {
        mkfs(&lab.path(image), 64 << 20, &["mkfs.exfat", "-c", "4K"]);
    }
    lab.usbstack(["-i", "warm.img", "mkdir", "::/a"]).succeeds();
    lab.usbstack(["-i", "warm.img", "ls"]).succeeds();
    let guest = lab.boot(["--stick", "stick.img", "--speed", "super"]);
    let counts = Vec::from_iter(guest.sh(SCRIPT).succeeds().lines().map(|line| line.parse::<u64>().unwrap()));
    let [linux_in, linux_out, ours_in, ours_out, of_our_copy] = counts[..] else { panic!("{counts:?}") };
    eprintln!("commands in: {ours_in} against {linux_in}; out: {ours_out} and {of_our_copy} against {linux_out}");
    for copy in ["out", "again"] {
        usbstack_testkit::tool("diff").arg("-r").arg(guest.path("tree")).arg(guest.path(copy)).succeeds();
    }
    assert!(ours_in > 0 && ours_in * 10 <= linux_in && ours_out.max(of_our_copy) * 10 <= linux_out, "{counts:?}");
}
