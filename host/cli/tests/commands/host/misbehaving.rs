use std::time::Duration;

use super::rig::{Rig, composite};

fn check(script: &[&str]) {
    let rig = Rig::new("all", "").with(composite(1));
    rig.check(&[&["open", "detach 0", "claim 0"], script].concat());
    assert!(rig.is_given_back());
}

#[test]
fn a_second_submit_is_refused_even_after_the_first_has_finished() {
    check(&["new bulk 0x81 512", "submit", "submit -> busy", "await -> 512 bytes"]);
    check(&["new bulk 0x02 4", "submit 4", "cancel", "submit 4 -> busy", "await -> 0 bytes"]);
}

#[test]
fn awaiting_or_cancelling_before_the_submit_is_an_error() {
    check(&["new bulk 0x81 512", "cancel -> not-found", "await -> invalid-param"]);
}

#[test]
fn data_of_the_wrong_length_is_refused() {
    check(&["new bulk 0x02 4", "submit 5 -> invalid-param", "submit 3 -> invalid-param"]);
}

#[test]
fn data_that_comes_with_an_in_transfer_is_ignored() {
    for submit in ["submit 512", "submit 1"] {
        check(&["new bulk 0x81 512", submit, "await -> 512 bytes"]);
    }
}

#[test]
fn only_a_transfer_that_was_cut_short_refuses_a_second_cancel() {
    check(&["new bulk 0x81 512", "submit", "cancel", "cancel", "await -> 512 bytes"]);
    check(&["new bulk 0x85 512", "submit", "cancel", "cancel -> not-found", "await -> interrupted"]);
}

#[test]
fn a_closed_handle_gives_errors_and_ends_its_transfers() {
    check(&[
        "new bulk 0x85 512",
        "submit",
        "new bulk 0x81 512",
        "close",
        "close",
        "claim 0 -> invalid-param",
        "new bulk 0x81 512 -> invalid-param",
        "submit -> invalid-param",
        "await -> invalid-param",
        "cancel",
        "await -> interrupted",
    ]);
}

#[test]
fn a_transfer_does_not_keep_its_dropped_handle_open() {
    check(&["new bulk 0x81 512", "drop-handle", "submit -> invalid-param", "open", "driver 0 -> true"]);
}

#[test]
fn impossible_transfers_are_refused_before_any_allocation() {
    check(&[
        "new bulk 0x81 0xffffffff -> no-mem",
        "new bulk 0x81 0x1000001 -> no-mem",
        "new control 0 0x10000 -> invalid-param",
        "new bulk 0 8 -> invalid-param",
        "new interrupt 0x80 8 -> invalid-param",
        "new bulk 0x91 8 -> invalid-param",
        "new interrupt 0x83 8 0 0 1 -> invalid-param",
        "new isochronous 0x84 0 0 0 -> invalid-param",
        "new isochronous 0x84 0 0 0xffffffff -> invalid-param",
        "new isochronous 0x84 100 0 3 -> invalid-param",
    ]);
}

#[test]
fn a_million_transfers_stop_at_the_limits_and_free_their_room_afterwards() {
    check(&[
        "hoard bulk 0x85 0 -> 4095 kept, then Some(\"no-mem\")",
        "list -> no-mem",
        "drop-transfers",
        "hoard bulk 0x81 0x100000 -> 64 kept, then Some(\"no-mem\")",
        "drop-transfers",
        "move bulk 0x81 512 -> 512 bytes",
    ]);
}

#[test]
fn an_endless_loop_traps_even_if_it_watches_the_clock() {
    let mut rig = Rig::new("", "");
    rig.limits.compute = Some(Duration::from_millis(100));
    for step in ["spin", "watch-the-clock"] {
        assert_eq!(rig.start(&[step]).trap(), "it computed for 100ms without I/O");
    }
}

#[test]
fn waiting_is_not_computing() {
    let mut rig = Rig::new("all", "").with(composite(1));
    rig.limits.compute = Some(Duration::from_millis(200));
    rig.check(&["open", "detach 0", "claim 0", "sleep 400 -> awake", "move bulk 0x85 512 400 -> timeout"]);
}

#[test]
fn memory_and_other_handles_trap_at_their_limits() {
    let mut rig = Rig::new("", "");
    rig.limits.memory = 8 << 20;
    assert_eq!(rig.start(&["grow"]).trap(), "it needs more than 8.0 MiB of memory");
    assert!(rig.start(&["hoard-streams"]).trap().contains("handle limit"));
}
