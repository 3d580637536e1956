//! Reading over USB/IP, by round-trip time and the size of a storage command.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use usbstack_backend::Backend;
use usbstack_native_tests::usbip::{DelayProxy, serve};
use usbstack_report::Bound::AtLeast;
use usbstack_report::{Axis, Line, Plot, Section, rounded};
use usbstack_usbip::{Options, Remote};
use usbstack_workload::Files;

use crate::bench::{Bench, MIB, read, size_name};
use crate::image::{self, Pace};
use crate::program::Program;
use crate::rounds::{Arm, FEW_ROUNDS};
use crate::stacks::Build;

const DEFAULT_COMMAND: u32 = 120 << 10;
/// The size of a command, and the bytes that one run reads.
const SIZES: [(u32, u64); 3] = [(32 << 10, MIB), (DEFAULT_COMMAND, 4 * MIB), (1 << 20, 4 * MIB)];
const ROUND_TRIPS_MS: [f64; 5] = [0.0, 0.5, 1.0, 2.0, 4.0];

fn arm_name(size: u32, round_trip_ms: Option<f64>) -> String {
    format!("{size} B, {}", round_trip_ms.map_or("local".into(), |ms| format!("{ms} ms")))
}

/// Gives the seconds for the read itself. With no round trip the stick is local.
fn run(bench: &Bench, program: &Program, job: &Files, round_trip_ms: Option<f64>) -> Result<f64> {
    let bus = image::plug(&bench.library()?.path, Pace::Usb2, false)?;
    let read = |stick: Arc<dyn Backend>| Ok(program.run_files(stick, job)?.outcome.nanoseconds as f64 * 1e-9);
    let Some(ms) = round_trip_ms else { return read(Arc::new(bus)) };
    let server = serve(bus, Options::default());
    let proxy = DelayProxy::start(server.address(), Duration::from_secs_f64(ms * 1e-3));
    read(Arc::new(Remote::connect(&proxy.address().to_string())?))
}

pub fn measure(bench: &Bench) -> Result<Section> {
    let (program, mut arms) = (&Build::SHIPPED.files(&bench.runtime, false)?, Vec::new());
    for (size, bytes) in SIZES.map(|(size, bytes)| (size, bench.scaled(bytes))) {
        arms.extend([None].into_iter().chain(ROUND_TRIPS_MS.map(Some)).map(|round_trip| {
            Arm::new(&arm_name(size, round_trip), bytes, move |check| {
                let job = Files::new(read(bytes), Build::SHIPPED.crossing(), check);
                run(bench, program, &Files { max_transfer: Some(size), ..job }, round_trip)
            })
        }));
    }
    let case = bench.referee.repeat("USB over IP", "seconds", FEW_ROUNDS, arms)?;

    let (mut section, mut lines, mut rows) = (Section::new("Over USB/IP"), Vec::new(), Vec::new());
    let share = |size, ms| case.speed(&arm_name(size, Some(ms)), &arm_name(size, None));
    for (size, least) in [(DEFAULT_COMMAND, 0.7), (1 << 20, 0.9)] {
        let figure = format!("USB/IP with a 1 ms round trip / local, {} commands", size_name(size));
        section.target(figure, AtLeast(least), &share(size, 1.0));
    }
    for (size, _) in SIZES {
        let rate = |round_trip| case.mega_rate(&arm_name(size, round_trip)).median();
        let (local, megabytes) = (rate(None), f64::from(size) * 1e-6);
        let model = |ms: f64| megabytes / (megabytes / local + ms * 1e-3);
        lines.push(Line::new(size_name(size), ROUND_TRIPS_MS.map(|ms| (ms, rate(Some(ms))))));
        let smooth = (0..=40).map(|step| f64::from(step) * 0.1).map(|ms| (ms, model(ms)));
        lines.push(Line { is_model: true, ..Line::new("model", smooth) });
        let cells = ROUND_TRIPS_MS.map(|ms| format!("{} ({})", rounded(rate(Some(ms))), rounded(model(ms))));
        rows.push([size_name(size), rounded(local)].into_iter().chain(cells).collect());
    }
    section.text(
        "The composed stack reads a stick at USB 2 pace, through our server and a delay proxy on loopback. \
        The proxy holds each byte for half the round trip, from the kernel's timestamp of its arrival. \
        Mounting is not counted. The model is `size / (size / rate + round trip)`, where `rate` is the local one \
        for commands of that size.",
    );
    let axes = (Axis::linear("round trip, ms", ROUND_TRIPS_MS), Axis::linear("MB/s", Line::heights(&lines)));
    section.plot(Plot::lines("usbip", "Reading over USB/IP, by command size; the model is dashed", axes, &lines)?);
    let columns =
        ["MB/s (model)".into(), "local".into()].into_iter().chain(ROUND_TRIPS_MS.map(|ms| format!("{ms} ms")));
    section.table(&columns.collect::<Vec<String>>(), rows);
    section.cases.push(case);
    Ok(section)
}
