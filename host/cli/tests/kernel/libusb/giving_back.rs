//! However a run ends, the kernel has the stick again.

use usbstack_testkit::Run;

use super::{GADGET_STICK, GUEST, QEMU_STICK, sh};

/// Starts a read that blocks on the pipe at descriptor 3, and so keeps the stick. Its process is `$!`.
pub const HOLD: &str = "
    rm -f /run/pipe; mkfifo /run/pipe
    usbstack --bus-id $USB_LAB_GADGET_STICK cat ::/large >/run/pipe &
    exec 3</run/pipe; head -c 1 <&3 >/dev/null
    driver_is $USB_LAB_GADGET_STICK usbfs";

fn assert_given_back(script: &str, status: i32) {
    let guest = GUEST.lock();
    sh(&guest, script).fails(status);
    let check =
        format!("driver {GADGET_STICK}; mount_stick {GADGET_STICK}; trap 'umount /mnt' EXIT; cmp {{tree,/mnt}}/odd");
    assert_eq!(sh(&guest, &check).succeeds(), "usb-storage\n");
}

#[test]
fn after_success() {
    assert_given_back(&format!("{HOLD}; cat <&3 >/dev/null; wait $!"), 0);
}

#[test]
fn after_ctrl_c() {
    assert_given_back(&format!("{HOLD}; kill -INT $!; sleep 0.5; cat <&3 >/dev/null; wait $!"), 130);
}

#[test]
fn after_ctrl_c_while_blocked_on_a_full_pipe() {
    assert_given_back(&format!("{HOLD}; sleep 1; kill -INT $!; wait $!"), 130);
}

#[test]
fn after_a_closed_pipe() {
    assert_given_back(&format!("{HOLD}; exec 3<&-; wait $!"), 0);
}

#[test]
fn after_a_trap_with_a_transfer_pending() {
    let steps = "open 'detach 0' 'claim 0' 'new bulk 0x81 512' submit trap";
    let script = format!(
        r#"trap '[[ $(grep -c ok steps) == 5 ]] || exit 1' EXIT
        usbstack run --allow {GADGET_STICK} probe.wasm {steps} >steps"#
    );
    assert_given_back(&script, 134);
}

#[test]
fn only_once_the_command_has_ended_and_not_between_its_probe_and_its_run() {
    let guest = GUEST.lock();
    for stick in [GADGET_STICK, QEMU_STICK] {
        for command in ["cp -r ::/ /run/once", "info"] {
            let script = format!(
                r#"bindings() {{ dmesg | grep -c "usb-storage {stick}:1.0: USB Mass Storage device detected"; }}
                disk {stick} >/dev/null; before=$(bindings)
                usbstack --bus-id {stick} {command} >/dev/null
                disk {stick} >/dev/null; diff -r tree /run/once; echo $(($(bindings) - before))"#
            );
            assert_eq!(sh(&guest, &script).succeeds(), "1\n", "{command}");
        }
    }
}
