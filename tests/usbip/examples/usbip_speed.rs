//! Prints read speed at USB 2 pace across a 1 ms round trip, beside the local speed.

use std::time::Duration;

use usbstack_backend::Speed;
use usbstack_usbip_tests::storage::Reading;

const RUNS: usize = 5;
const BYTES_A_RUN: u32 = 8 << 20;

fn main() {
    for request_size in [120 << 10, 1 << 20] {
        let [local, remote] = [None, Some(Duration::from_millis(1))].map(|round_trip| {
            let requests = BYTES_A_RUN / request_size;
            let reading = Reading { round_trip, request_size, requests, pace: Some(Speed::High) };
            let mut runs = [(); RUNS].map(|()| reading.throughput() / 1e6);
            runs.sort_by(f64::total_cmp);
            runs[RUNS / 2]
        });
        let (kib, share) = (request_size >> 10, 100.0 * remote / local);
        println!("{kib:4} KiB commands: local {local:.1} MB/s, remote {remote:.1} MB/s, {share:.1}%");
    }
}
