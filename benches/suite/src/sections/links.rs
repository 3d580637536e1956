//! What crosses each link, and where the time goes.

use anyhow::{Result, ensure};
use usbstack_report::Bound::AtMost;
use usbstack_report::{Bar, Case, Plot, Rounds, Section, rounded};
use usbstack_workload::{Check, Crossing, Files, Work};

use super::depth::{Price, Prices};
use super::row;
use crate::bench::{Bench, MIB, random, read};
use crate::image::Pace::Unpaced;
use crate::program::{Counts, Program};
use crate::rounds::Arm;
use crate::stacks::{self, Build};
use crate::stopwatch::{Stopwatch, Totals};

const GIB: f64 = (1u64 << 30) as f64;
const PARTS: [&str; 4] = ["device", "copies", "calls", "driver work"];

/// One kind of work, with everything for each GiB that it read.
struct Account {
    name: &'static str,
    links: Vec<Crossed>,
    /// Milliseconds in each of [`PARTS`].
    parts: [f64; 4],
    whole: Rounds,
}

struct Crossed {
    counts: Counts,
    /// Turns a count into one for each GiB.
    scale: f64,
    copy_seconds: f64,
    call_seconds: f64,
}

fn times(bench: &Bench, name: &str, crossing: Crossing, work: &Work) -> Result<Case> {
    let (composed, library) = (Build::SHIPPED.files(&bench.runtime, false)?, bench.library()?);
    let arm = |name, program: Program, crossing, part: Option<fn(Totals) -> f64>| {
        Arm::new(name, work.expected().bytes, move |check| {
            let (stick, watch) = (library.plug(Unpaced, false)?, Stopwatch::default());
            let stick = if part.is_some() { watch.around(stick) } else { stick };
            let run = program.run_files(stick, &Files::new(work.clone(), crossing, check))?;
            Ok(part.map_or(run.seconds, |part| part(watch.totals())))
        })
    };
    let arms = vec![
        arm("device", composed.clone(), crossing, Some(|totals| totals.inside.as_secs_f64())),
        arm("driver work", Program::Native, Build::Native.crossing(), Some(|totals| totals.outside.as_secs_f64())),
        arm("whole", composed, crossing, None),
    ];
    bench.referee.time(&format!("split of {name}"), 3, arms)
}

fn crossings(bench: &Bench, prices: &Prices, crossing: Crossing, work: &Work) -> Result<Vec<Crossed>> {
    let job = Files::new(work.clone(), crossing, Check::EveryByte);
    let counted = stacks::counted(&bench.runtime)?.run_files(bench.library()?.plug(Unpaced, false)?, &job)?.links;
    ensure!(counted.len() > 1, "no link between components was counted");
    let [bytes, _, strings, _] = &prices.link;
    // Metadata crosses as strings where file data is handed off.
    let by_value = if crossing == Crossing::Bytes { bytes } else { strings };
    let scale = GIB / work.expected().bytes as f64;
    let priced = counted.into_iter().enumerate().map(|(index, counts)| {
        let (calls, copies): (&Price, _) =
            if index == 0 { (&prices.host, &prices.host) } else { (&prices.link[crossing as usize], by_value) };
        let copy_seconds = counts.copied as f64 * scale * copies.byte.median();
        Crossed { call_seconds: counts.calls as f64 * scale * calls.call.median(), copy_seconds, counts, scale }
    });
    Ok(priced.collect())
}

fn link_table(section: &mut Section, account: &Account) {
    let rows = account.links.iter().map(|Crossed { counts, scale, copy_seconds, call_seconds }| {
        let [copied, handed_off] = [counts.copied, counts.handed_off].map(|bytes| bytes as f64 / MIB as f64);
        let figures = [counts.calls as f64 * scale, copied * scale, handed_off * scale];
        let figures = figures.into_iter().chain([(copy_seconds + call_seconds) * 1e3]);
        [counts.name.clone()].into_iter().chain(figures.map(rounded)).collect()
    });
    section.table(&[&format!("{}, for each GiB", account.name), "calls", "MiB copied", "MiB handed off", "ms"], rows);
}

pub fn measure(bench: &Bench, prices: &Prices) -> Result<Section> {
    let mut section = Section::new("Link by link");
    let mut accounts = Vec::new();
    for (name, crossing, work) in [
        ("large, hand-off", Crossing::HandOff, read(bench.large_bytes())),
        ("large, strings", Crossing::Strings, read(bench.scaled(128 * MIB))),
        ("4 KiB, hand-off", Crossing::HandOff, random(4096, bench.scaled(20_000))),
        ("large, bytes", Crossing::Bytes, read(bench.scaled(8 * MIB))),
    ] {
        let (links, case) = (crossings(bench, prices, crossing, &work)?, times(bench, name, crossing, &work)?);
        let total = |part: fn(&Crossed) -> f64| links.iter().map(part).sum::<f64>() * 1e3;
        let [device, drivers, whole] = ["device", "driver work", "whole"].map(|arm| case.cost(arm) * (GIB * 1e3));
        let (copies, calls) = (total(|link| link.copy_seconds), total(|link| link.call_seconds));
        accounts.push(Account { name, links, parts: [device.median(), copies, calls, drivers.median()], whole });
        section.cases.push(case);
    }

    let copied: f64 = accounts[0].links.iter().map(|link| link.counts.copied as f64 * link.scale / GIB).sum();
    section.target("bytes copied into any guest for each byte read, counted", AtMost(1.01), &Rounds(vec![copied]));
    section.text(
        "Unpaced reads through the shipped stack. Counts come from a run with a counter on each link. \
        A link's time is its counts at the prices above, which were measured without counters. \
        The host's row includes the fetching of handed-off data, which goes straight to the application.",
    );
    accounts.iter().for_each(|account| link_table(&mut section, account));
    section.text(
        "No part below is a remainder. *Device* is a stopwatch around the back end, in a composed run. \
        *Driver work* is a stopwatch on everything above the back end, in a native run. \
        *Copies* and *calls* are the sums over the links. *Whole* is a run with no counter or stopwatch. \
        The parts leave out the making of the store, and Wasm code being slower than native. \
        They overstate the host's calls, which are all priced as `await-transfer`, the dearest one.",
    );
    let bar = |account: &Account| Bar {
        label: account.name.into(),
        parts: account.parts.into(),
        whole: account.whole.estimate(),
    };
    // Crossing as bytes would dwarf the rest.
    let bars: Vec<_> = accounts[..3].iter().map(bar).collect();
    section.plot(Plot::bars("split", "Where the time goes; the dot is the whole", "ms for each GiB", &PARTS, &bars)?);
    let rows = accounts.iter().map(|Account { name, parts, whole, .. }| {
        let sum: f64 = parts.iter().sum();
        let mut cells = row(name, [whole.clone(), whole.map(|whole| sum / whole)]);
        cells.splice(1..1, parts.iter().copied().chain([sum]).map(rounded));
        cells
    });
    section.table(&[&["ms for each GiB"][..], &PARTS, &["sum", "whole", "sum / whole"]].concat(), rows);
    Ok(section)
}
