//! What one more layer costs, by the size and form of the data.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use usbstack_report::Bound::{AtLeast, AtMost};
use usbstack_report::{Axis, Case, Line, Plot, Rounds, Section, fit_line, rounded};
use usbstack_workload::{Crossing, Files, Work};

use super::row;
use crate::bench::{Bench, LARGE, MIB, random, read, size_name};
use crate::image::Pace::Unpaced;
use crate::program::Program;
use crate::rounds::Arm;
use crate::stacks::{self, Build, CROSSINGS, crossing_name};

const SIZES: [u32; 5] = [512, 4 << 10, 32 << 10, 256 << 10, 1 << 20];
const DEEPEST: u32 = 16;
const MOST_REQUESTS: u64 = 500;
const HOST: &str = "host to guest";
const MEMCPY: &str = "memcpy";

/// In seconds.
pub struct Price {
    pub call: Rounds,
    pub byte: Rounds,
}

pub struct Prices {
    /// In the order of [`CROSSINGS`].
    pub link: [Price; 4],
    pub host: Price,
}

fn arm_name(form: &str, layers: u32, size: u32) -> String {
    format!("{form}, {layers} layers, {size} B")
}

fn requests(bench: &Bench, crossing: Crossing, size: u32) -> u64 {
    let bytes = match crossing {
        Crossing::Bytes => MIB / 4,
        Crossing::Lines | Crossing::Strings => 8 * MIB,
        Crossing::HandOff => 32 * MIB,
    };
    bench.scaled((bytes / u64::from(size)).clamp(1, MOST_REQUESTS))
}

/// Timed by the workload itself: instantiating more layers is not a cost of each request.
fn settled<'a>(bench: &'a Bench, name: &str, program: &'a Program, crossing: Crossing, work: Work) -> Arm<'a> {
    Arm::new(name, work.expected().items, move |check| {
        let job = Files::new(work.clone(), crossing, check);
        Ok(program.run_files(bench.library()?.plug(Unpaced, false)?, &job)?.outcome.nanoseconds as f64 * 1e-9)
    })
}

fn memcpy<'a>(size: u32, count: u64) -> Arm<'a> {
    Arm::new(&arm_name(MEMCPY, 0, size), count, move |_| {
        // Two allocations can lie whole pages and 16 bytes apart, where some processors copy 15 times more slowly.
        let mut both = vec![1u8; 2 * size as usize];
        let (from, to) = both.split_at_mut(size as usize);
        to.copy_from_slice(from);
        let start = Instant::now();
        (0..count).for_each(|_| black_box(&mut *to).copy_from_slice(black_box(&*from)));
        Ok(start.elapsed().as_secs_f64())
    })
}

/// `plain` has no shortcuts.
fn sweep(bench: &Bench, stacks: &[(u32, Program)], plain: &[(u32, Program)]) -> Result<Case> {
    let mut arms = Vec::new();
    for size in SIZES {
        let count = requests(bench, Crossing::HandOff, size);
        let fetch = Work::Fetch { file: LARGE.into(), size, count };
        arms.push(settled(bench, &arm_name(HOST, 0, size), &stacks[0].1, Crossing::HandOff, fetch));
        arms.push(memcpy(size, count));
        for crossing in CROSSINGS {
            let work = random(size, requests(bench, crossing, size));
            let stacks = if crossing == Crossing::Lines { plain } else { stacks };
            arms.extend(stacks.iter().map(|(layers, program)| {
                settled(bench, &arm_name(crossing_name(crossing), *layers, size), program, crossing, work.clone())
            }));
        }
    }
    bench.referee.time("depth", 15, arms)
}

/// A line for each round. Points weigh by their relative error, which is that of `scale`.
fn fit(points: &[(f64, Rounds, f64)]) -> Price {
    let in_round = |round| points.iter().map(move |(x, y, scale): &(_, Rounds, f64)| (*x, y.0[round], scale.powi(-2)));
    let (calls, bytes) = (0..points[0].1.0.len()).map(|round| fit_line(&in_round(round).collect::<Vec<_>>())).unzip();
    Price { call: Rounds(calls), byte: Rounds(bytes) }
}

/// For each size: the seconds that one layer, or one copy, adds to a request, and the request's own time.
fn added(case: &Case, form: &str, depths: &[u32]) -> Vec<(f64, Rounds, f64)> {
    let at_size = |size| {
        let cost = |layers: &u32| case.cost(&arm_name(form, *layers, size));
        let by_depth: Vec<_> = depths.iter().map(|layers| (f64::from(*layers), cost(layers), 1.0)).collect();
        let deepest = &by_depth[depths.len() - 1].1;
        (f64::from(size), if depths.len() > 1 { fit(&by_depth).byte } else { deepest.clone() }, deepest.median())
    };
    SIZES.map(at_size).into()
}

fn size_axis() -> Axis {
    Axis::marked("request size", SIZES.map(|size| (size.into(), size_name(size))))
}

fn plot_throughput(case: &Case, depths: &[u32]) -> Result<Plot> {
    let lines = CROSSINGS.map(crossing_name).map(|form| {
        let rate = |layers| case.mega_rate(&arm_name(form, layers, MIB as u32)).median() * MIB as f64;
        Line::new(form, depths.iter().map(|layers| (f64::from(*layers), rate(*layers))))
    });
    let axes = (Axis::linear("extra layers", [DEEPEST.into()]), Axis::logarithmic("MB/s", Line::heights(&lines)));
    Plot::lines("depth", "Reads of 1 MiB through more layers", axes, &lines)
}

pub fn measure(bench: &Bench) -> Result<(Section, Prices)> {
    let mut section = Section::new("Depth");
    let depths: &[u32] = if bench.is_quick() { &[0, DEEPEST] } else { &[0, 2, 4, 8, DEEPEST] };
    let stacks = |crossing, writes, depths: &[u32]| -> Result<Vec<_>> {
        depths
            .iter()
            .map(|layers| Ok((*layers, stacks::deepened(&bench.runtime, crossing, writes, *layers)?)))
            .collect()
    };
    let case = sweep(bench, &stacks(Crossing::HandOff, false, depths)?, &stacks(Crossing::Lines, false, depths)?)?;

    let write = Work::Write { file: LARGE.into(), bytes: bench.large_bytes() };
    for (name, work, least) in [("reads", read(bench.large_bytes()), 0.93), ("writes", write, 0.85)] {
        let arms = stacks(Crossing::HandOff, work.writes(), &[0, DEEPEST])?.into_iter().map(|(layers, program)| {
            bench.arm_of(&format!("{layers} layers"), program, Build::SHIPPED, Unpaced, work.clone())
        });
        let deep = bench.referee.time(&format!("large {name} through more layers"), 6, arms.collect::<Result<_>>()?)?;
        let figure = format!("1 MiB {name}, unpaced: 16 extra layers / none");
        section.target(figure, AtLeast(least), &deep.speed("16 layers", "0 layers"));
        section.cases.push(deep);
    }

    section.text(
        "Random reads on an unpaced stick, with up to 16 pass-through layers added above the transport. \
        Instantiating, mounting and two first reads are left out, except in the targets' runs of the whole file. \
        What a layer adds is the slope of a request's time over the number of layers. \
        A second fit, over the sizes, splits that into a cost for each call and one for each byte.",
    );
    section.plot(plot_throughput(&case, depths)?);
    let links = CROSSINGS.map(crossing_name).map(|form| (form, added(&case, form, depths)));
    let costs: Vec<_> = links.into_iter().chain([HOST, MEMCPY].map(|copy| (copy, added(&case, copy, &[0])))).collect();
    let line = |(form, points): &(&str, Vec<(f64, Rounds, f64)>)| {
        Line::new(*form, points.iter().map(|(size, seconds, _)| (*size, seconds.median() * 1e6)))
    };
    let lines: Vec<_> = costs.iter().map(line).collect();
    let axes = (size_axis(), Axis::logarithmic("µs", Line::heights(&lines)));
    section.plot(Plot::lines("link-cost", "What one crossing adds to a request", axes, &lines)?);

    let prices: [_; 6] = std::array::from_fn(|index| fit(&costs[index].1));
    let priced = costs.iter().zip(&prices);
    let rows = priced.map(|((form, _), price)| row(form, [price.call.clone() * 1e6, price.byte.clone() * 1e9]));
    section.table(&["crossing", "µs a call", "ns a byte"], rows);
    let grid = CROSSINGS.map(crossing_name).into_iter().flat_map(|form| SIZES.map(|size| (form, size)));
    let rows = grid.map(|(form, size)| {
        let times = depths.iter().map(|layers| rounded(case.cost(&arm_name(form, *layers, size)).median() * 1e6));
        [format!("{form}, {}", size_name(size))].into_iter().chain(times).collect()
    });
    let header = ["µs a request".into()].into_iter().chain(depths.iter().map(|layers| format!("{layers} layers")));
    section.table(&header.collect::<Vec<_>>(), rows);

    section.cases.push(case);
    let [bytes, lines, strings, hand_off, host, memcpy] = prices;
    let figure = "data that a layer must see: cost of a byte on one link / memcpy";
    section.target(figure, AtMost(2.0), &(strings.byte.clone() / &memcpy.byte));
    Ok((section, Prices { link: [bytes, lines, strings, hand_off], host }))
}
