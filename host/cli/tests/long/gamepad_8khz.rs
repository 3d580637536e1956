//! The emulated pad keeps each report until the host takes it, so a busy machine delays reports but cannot
//! excuse a missing one.

use std::time::{Duration, Instant};

use usbstack_testkit::Running;

use crate::common::usbstack;

/// The number in a JSON line from a `Pad::counting`.
fn report_number(line: &str) -> u64 {
    let state: serde_json::Value = serde_json::from_str(line).unwrap();
    state["left_stick"][0].as_u64().unwrap() | state["right_stick"][0].as_u64().unwrap() << 15
}

#[test]
fn a_hundred_thousand_reports_at_8_khz_all_arrive_in_order() {
    let launch = Instant::now();
    let mut running = Running::start(&mut usbstack(["--emulate", "gamepad-8khz", "gamepad", "--json", "--no-wait"]));
    assert!(running.line().starts_with(r#"{"event":"connected""#));
    let start = Instant::now();
    for number in 1..=100_000 {
        assert_eq!(report_number(&running.line()), number);
    }
    println!("100,000 reports in {:.3?}", start.elapsed());
    assert_eq!(running.line(), r#"{"event":"disconnected"}"#);
    assert_eq!(running.exit_code(), Some(3));
    assert!(launch.elapsed() >= Duration::from_micros(125) * 100_000, "the pad was not paced");
}
