//! Small messages: serial reads and gamepad reports.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use usbstack_backend::Setup;
use usbstack_emulator::pad::Pad;
use usbstack_emulator::serial::Echo;
use usbstack_emulator::{Descriptors, Emulator, Event, Model, Reply, Token};
use usbstack_report::Bound::AtMost;
use usbstack_report::{Axis, Line, Plot, Section, quantile, rounded, sorted};
use usbstack_workload::{Check, Job, PadEvents, SerialReads};

use crate::bench::Bench;
use crate::program::{Program, now};
use crate::rounds::{Arm, LEAST_ROUNDS};
use crate::stacks::Build;

const MICROFRAME: Duration = Duration::from_micros(125);
/// More than a driver keeps queued. So many messages are left out at the start, and offered beyond the last.
const QUEUED: u64 = 256;
const PERCENTILES: [f64; 5] = [50.0, 90.0, 99.0, 99.9, 99.99];

/// A device that notes when it sends each message.
struct Noting<M> {
    model: M,
    sent: Vec<u64>,
}

impl<M: Model> Model for Noting<M> {
    fn descriptors(&self) -> Descriptors {
        self.model.descriptors()
    }

    fn control(&mut self, token: &mut Token, setup: Setup, data: &[u8]) -> Reply {
        self.model.control(token, setup, data)
    }

    fn read(&mut self, token: &mut Token) -> Reply {
        let reply = self.model.read(token);
        self.sent.extend(matches!(reply, Reply::Data(_)).then(now));
        reply
    }

    fn write(&mut self, token: &mut Token, data: &[u8]) -> Reply {
        self.model.write(token, data)
    }

    fn accept(&mut self, event: Event) -> bool {
        self.model.accept(event)
    }
}

/// Microseconds for each of `count` messages: until it arrived if the job notes that, or else until the next was sent.
fn latencies(program: &Program, model: impl Model, job: &impl Job, count: u64) -> Result<Vec<f64>> {
    let bus = Emulator::new();
    let port = bus.plug(Noting { model, sent: Vec::with_capacity((count + 2 * QUEUED) as usize) });
    let outcome = program.run(Arc::new(bus), job)?.outcome;
    ensure!(outcome.done.items == QUEUED + count, "only {} messages arrived", outcome.done.items);
    let sent = port.with(|device| std::mem::take(&mut device.sent));
    let ends = if outcome.arrivals.is_empty() { &sent[1..] } else { &outcome.arrivals };
    let spans = sent.iter().zip(ends).skip(QUEUED as usize - 1).take(count as usize);
    Ok(spans.map(|(start, end)| (end - start) as f64 * 1e-3).collect())
}

fn serial_reads(program: &Program, count: u64) -> Result<Vec<f64>> {
    let job = SerialReads { count: QUEUED + count, message: (0..64).collect() };
    latencies(program, Echo::default().repeating(&job.message), &job, count)
}

fn pad_events(program: &Program, count: u64, period: Duration) -> Result<Vec<f64>> {
    let job = PadEvents { count: QUEUED + count, note_arrivals: !period.is_zero() };
    latencies(program, Pad::stadia().counting(period, job.count + QUEUED), &job, count)
}

struct Kind {
    name: &'static str,
    file: &'static str,
    application: &'static str,
    /// Over all rounds.
    messages: u64,
    run: fn(&Program, u64) -> Result<Vec<f64>>,
}

const KINDS: [Kind; 3] = [
    Kind { name: "64-byte serial read", file: "serial", application: "serial", messages: 1_000_000, run: serial_reads },
    Kind {
        name: "report to event, back to back",
        file: "gamepad",
        application: "gamepad",
        messages: 1_000_000,
        run: |program, count| pad_events(program, count, Duration::ZERO),
    },
    Kind {
        name: "report to event, at 8 kHz",
        file: "gamepad-8khz",
        application: "gamepad",
        messages: 20_000,
        run: |program, count| pad_events(program, count, MICROFRAME),
    },
];

fn measure_kind(bench: &Bench, section: &mut Section, kind: &Kind) -> Result<()> {
    let count = bench.scaled(kind.messages / LEAST_ROUNDS);
    let pools: [RefCell<Vec<f64>>; 3] = Default::default();
    let arms = Build::THREE.into_iter().zip(&pools).map(|(build, pool)| {
        let program = build.program(&bench.runtime, kind.application, &format!("{}.wac", kind.application))?;
        Ok(Arm::new(build.name(), 1, move |check| {
            let latencies = sorted((kind.run)(&program, count)?);
            pool.borrow_mut().extend(latencies.iter().filter(|_| check == Check::EachPage));
            Ok(quantile(&latencies, 0.5) * 1e-6)
        }))
    });
    let case = bench.referee.time(kind.name, 4, arms.collect::<Result<_>>()?)?;
    let added = (case.cost("composed") - &case.cost("native")) * 1e6;
    let limit = AtMost(MICROFRAME.as_micros() as f64 / 100.0);
    section.target(format!("{}: µs that composed adds to native's median", kind.name), limit, &added);

    let pools = pools.map(|pool| sorted(pool.into_inner()));
    let builds = || Build::THREE.map(Build::name).into_iter().zip(&pools);
    // Each step to the right leaves a tenth as many messages above the line.
    let place = |percentile: f64| 100.0 / (100.0 - percentile);
    let last = PERCENTILES.iter().rposition(|percentile| place(*percentile) * 10.0 < kind.messages as f64).unwrap_or(1);
    let places = std::iter::successors(Some(1.0), |place| Some(place * 10f64.powf(0.1)));
    let places = places.take_while(|at| *at < place(PERCENTILES[last]) * 1.01);
    let curve = |pool| places.clone().map(move |place| (place, quantile(pool, 1.0 - 1.0 / place)));
    let lines: Vec<_> = builds().map(|(name, pool)| Line::new(name, curve(pool))).collect();
    let ticks =
        [0.0].iter().chain(&PERCENTILES[..=last]).map(|percentile| (place(*percentile), percentile.to_string()));
    let axes = (Axis::marked("percentile", ticks), Axis::logarithmic("µs", Line::heights(&lines)));
    section.plot(Plot::lines(kind.file, kind.name, axes, &lines)?);
    let rows = builds().map(|(name, pool)| {
        let figures = PERCENTILES[..=last].iter().map(|percentile| rounded(quantile(pool, percentile / 100.0)));
        [name.into(), pool.len().to_string()].into_iter().chain(figures).collect()
    });
    let columns = PERCENTILES[..=last].iter().map(|percentile| format!("p{percentile}"));
    section.table(&["µs".into(), "messages".into()].into_iter().chain(columns).collect::<Vec<_>>(), rows);
    section.cases.push(case);
    Ok(())
}

pub fn measure(bench: &Bench) -> Result<Section> {
    let mut section = Section::new("Latency");
    section.text(
        "In the serial and back-to-back runs a message is always waiting. The device times each full turn: \
        awaiting a transfer, queueing the next, decoding, and the application's check. At 8 kHz the application \
        sleeps between reports, and the time runs from the device sending one until the application has the event \
        and has read its clock. The first 256 messages of a run fill the queues, and are left out. \
        The target is 1% of a 125 µs microframe.",
    );
    KINDS.iter().try_for_each(|kind| measure_kind(bench, &mut section, kind))?;
    Ok(section)
}
