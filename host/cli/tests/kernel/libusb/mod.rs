//! The real binary, through libusb, on QEMU's devices and Linux's gadgets.

mod access;
mod giving_back;
mod listing;
mod sticks;

use std::fs;

use usbstack_testkit::{Run, mkfs, noise};

use crate::lab::{Guest, Lab, OneBoot, Script};

/// Shell words that pick each device.
const QEMU_STICK: &str = "$USB_LAB_STICK";
const GADGET_STICK: &str = "$USB_LAB_GADGET_STICK";

/// Every test leaves both sticks with the kernel, unmounted, holding `tree`.
static GUEST: OneBoot = OneBoot::new(|| {
    let lab = Lab::new("commands");
    make_tree(&lab);
    for image in ["qemu.img", "gadget.img", "uas.img", "warm.img"] {
        mkfs(&lab.path(image), 64 << 20, &["mkfs.exfat", "-c", "4K"]);
    }
    for command in ["list", "info", "ls", "ls --stats", "mkdir ::/a"] {
        lab.usbstack(["-i", "warm.img"]).args(command.split(' ')).succeeds();
    }
    fs::copy(usbstack_test_artifacts::path("probe"), lab.path("probe.wasm")).unwrap();
    lab.usbstack(["-i", "warm.img", "run", "probe.wasm"]).succeeds();
    let devices =
        "--stick qemu.img --gadget-stick gadget.img --uas uas.img --kbd --audio --loopback --composite --udev";
    let guest = lab.boot(devices.split(' '));
    for stick in [QEMU_STICK, GADGET_STICK] {
        sh(&guest, &format!("mount_stick {stick}; {FILL}; umount /mnt")).succeeds();
    }
    guest
});

/// Two files that grow in turns are fragmented.
const FILL: &str = r#"
    cp -r tree/files tree/large /mnt
    for piece in {0..15}; do for file in odd even; do
        dd if=tree/$file of=/mnt/$file bs=12k skip=$piece seek=$piece count=1 conv=notrunc status=none
    done; done"#;

fn make_tree(lab: &Lab) {
    let names = ["Café.txt", "写真.jpg", "🎮 save", &"n".repeat(255)].map(String::from);
    let small = names.into_iter().chain((0..60).map(|number| format!("{}/{number}", number % 4)));
    let small = small.enumerate().map(|(index, name)| (format!("files/{name}"), index * 331));
    let others = [("large", (6 << 20) + 123), ("odd", 192 << 10), ("even", 192 << 10)];
    for (seed, (name, size)) in small.chain(others.map(|(name, size)| (name.into(), size))).enumerate() {
        let path = lab.path("tree").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, noise(seed as u64, size)).unwrap();
    }
}

/// A script with the functions of `functions.sh`.
fn sh<'a>(guest: &'a Guest, script: &str) -> Script<'a> {
    guest.sh(format!(". '{}/tests/kernel/libusb/functions.sh'\n{script}", env!("CARGO_MANIFEST_DIR")))
}
