//! The same work in each build.

use anyhow::Result;
use usbstack_report::Bound::AtLeast;
use usbstack_report::{Bar, Case, Plot, Section};
use usbstack_workload::{Crossing, Work};

use super::row;
use crate::bench::{Bench, LARGE, MIB, random, read};
use crate::image::Pace::{self, Ssd, Unpaced, Usb2, Usb3};
use crate::rounds::FEW_ROUNDS;
use crate::stacks::Build;

const AS_BYTES: Build = Build::Composed(Crossing::Bytes);
const AS_LINES: Build = Build::Composed(Crossing::Lines);

/// The slow forms move only the start of the large file. All of it would take most of the benchmark's time.
fn most_bytes(build: Build) -> u64 {
    match build {
        AS_BYTES => 16 * MIB,
        AS_LINES => 128 * MIB,
        _ => u64::MAX,
    }
}

/// It takes about `seconds`. With `None`, it has only a few rounds.
fn compare(bench: &Bench, id: &str, seconds: Option<u64>, pace: Pace, work: &Work) -> Result<Case> {
    let builds = [Build::Native, Build::Monolith, AS_BYTES, AS_LINES, Build::SHIPPED];
    // Our layers never write plain bytes.
    let builds = builds.into_iter().filter(|build| !work.writes() || *build != AS_BYTES);
    let arms = builds.map(|build| {
        let mut work = work.clone();
        if let Work::Read { bytes, .. } | Work::Write { bytes, .. } = &mut work {
            *bytes = most_bytes(build).min(*bytes);
        }
        bench.arm(build.name(), build, pace, work)
    });
    let arms = arms.collect::<Result<_>>()?;
    match seconds {
        Some(seconds) => bench.referee.time(id, seconds, arms),
        None => bench.referee.repeat(id, "seconds", FEW_ROUNDS, arms),
    }
}

/// Adds tables of the cases' rates, which are in millions a second until multiplied by `scale`, and of their ratios.
fn tabulate(section: &mut Section, unit: &str, scale: f64, cases: Vec<Case>) {
    let builds = [Build::Native, Build::Monolith, Build::SHIPPED, AS_LINES, AS_BYTES].map(Build::name);
    let rates = cases.iter().map(|case| {
        let cell = |name: &str| match case.arms.iter().any(|samples| samples.arm == name) {
            true => (case.mega_rate(name) * scale).estimate().to_string(),
            false => "not measured".into(),
        };
        [case.id.clone()].into_iter().chain(builds.map(cell)).collect()
    });
    section.table(&[&[unit][..], &builds].concat(), rates);
    let pairs = [("composed", "native"), ("composed", "monolith"), ("monolith", "native")];
    let ratios = cases.iter().map(|case| row(&case.id, pairs.map(|(arm, baseline)| case.speed(arm, baseline))));
    section.table(&["speed", "composed / native", "composed / monolith", "monolith / native"], ratios);
    section.cases = cases;
}

fn plot(name: &str, title: &str, unit: &str, scale: f64, case: &Case) -> Result<Plot> {
    let bar = |name| Bar::plain(name, (case.mega_rate(name) * scale).estimate());
    let mut bars: Vec<_> = case.arms.iter().map(|samples| bar(&samples.arm)).collect();
    // The shipped stack goes beside the baselines.
    bars[2..].reverse();
    Plot::bars(name, title, unit, &[], &bars)
}

pub fn large(bench: &Bench) -> Result<Section> {
    let mut section = Section::new("One large file");
    let (whole, at_usb2) = (bench.large_bytes(), bench.scaled(4 * MIB));
    let write = |bytes| Work::Write { file: LARGE.into(), bytes };
    let reading = compare(bench, "read, unpaced", Some(30), Unpaced, &read(whole))?;
    let paced_reading = compare(bench, "read, USB 3", None, Usb3, &read(whole))?;
    let slow_reading = compare(bench, "read, USB 2", None, Usb2, &read(at_usb2))?;
    let writing = compare(bench, "write, unpaced", Some(10), Unpaced, &write(whole))?;
    let paced_writing = compare(bench, "write, USB 3", None, Usb3, &write(whole))?;
    let fast_reading = compare(bench, "read, 2 GB/s", Some(10), Ssd, &read(whole))?;
    let fast_writing = compare(bench, "write, 2 GB/s", Some(10), Ssd, &write(whole))?;
    let slow_writing = compare(bench, "write, USB 2", None, Usb2, &write(at_usb2))?;

    for (case, work, baseline, least) in [
        (&paced_reading, "large read at USB 3 pace", "native", 0.99),
        (&paced_writing, "large write at USB 3 pace", "native", 0.99),
        (&fast_reading, "large read at 2 GB/s", "native", 0.97),
        (&fast_writing, "large write at 2 GB/s", "native", 0.97),
        (&writing, "large write, unpaced", "monolith", 0.8),
        (&reading, "large read, unpaced", "monolith", 0.97),
        (&reading, "large read, unpaced", "native", 0.7),
    ] {
        section.target(format!("{work}: composed / {baseline}"), AtLeast(least), &case.speed("composed", baseline));
    }
    section.text(
        "A 679 MB file, in requests of 1 MiB. To save time, some runs move only its start: \
        128 MiB as lines, 16 MiB as bytes, and 4 MiB at USB 2 pace, where starting up weighs more.",
    );
    section.plot(plot("read-unpaced", "Reading, unpaced", "MB/s", 1.0, &reading)?);
    section.plot(plot("read-usb3", "Reading at USB 3 pace", "MB/s", 1.0, &paced_reading)?);
    let cases =
        vec![reading, fast_reading, paced_reading, slow_reading, writing, fast_writing, paced_writing, slow_writing];
    tabulate(&mut section, "MB/s", 1.0, cases);
    Ok(section)
}

pub fn small(bench: &Bench) -> Result<Section> {
    let mut section = Section::new("Small files and random reads");
    let (tree, tenth) = (bench.tree(false, false), bench.tree(true, false));
    let reading = compare(bench, "tree listed and read, unpaced", Some(10), Unpaced, &Work::ReadTree(tree))?;
    let speed = reading.speed("composed", "monolith");
    section.target("tree listed and read, unpaced: composed / monolith", AtLeast(0.9), &speed);
    section.text(
        "The tree has 12,000 files of up to 16 KiB, 100 in a folder. Paced runs use 1,200 of them. \
        Random reads are 4 KiB each, without hints.",
    );
    section.plot(plot("tree", "Listing and reading the tree, unpaced", "thousand files a second", 1e3, &reading)?);
    let cases = vec![
        compare(bench, "tree listed, unpaced", Some(2), Unpaced, &Work::List(tree))?,
        reading,
        compare(bench, "tree listed and read, USB 3", Some(5), Usb3, &Work::ReadTree(tenth))?,
        compare(bench, "tree written, unpaced", Some(10), Unpaced, &Work::WriteTree(tree))?,
        compare(bench, "random reads, unpaced", Some(4), Unpaced, &random(4096, bench.scaled(5000)))?,
        compare(bench, "random reads, USB 3", Some(3), Usb3, &random(4096, bench.scaled(500)))?,
    ];
    tabulate(&mut section, "thousand files or reads a second", 1e3, cases);
    Ok(section)
}
