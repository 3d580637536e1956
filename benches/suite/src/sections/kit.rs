//! Whether `usbstack bench` finds for our stack what this benchmark does.

use std::fs;

use anyhow::Result;
use usbstack_report::Bound::AtMost;
use usbstack_report::{Rounds, Section};
use usbstack_testkit::Run;
use usbstack_workload::{Check, Work};

use super::commands::on_stick;
use super::row;
use crate::bench::{Bench, LARGE};
use crate::image::{Image, Layout, Pace};
use crate::rounds::{Arm, FEW_ROUNDS, LEAST_ROUNDS};
use crate::stacks::{self, Build};

/// Each arm's figure is composed / monolith, as the median of ten rounds.
fn arms<'a>(bench: &'a Bench, image: &'a Image, work: Work, workload: &'a str) -> Result<Vec<Arm<'a>>> {
    let builds = [Build::Monolith, Build::SHIPPED];
    let programs = builds.iter().map(|build| build.files(&bench.runtime, false)).collect::<Result<Vec<_>>>()?;
    let ours = Arm::new("ours", 1, move |_| {
        let seconds = |index: usize| {
            let job = usbstack_workload::Files::new(work.clone(), builds[index].crossing(), Check::EachPage);
            anyhow::Ok(programs[index].run_files(image.plug(Pace::Unpaced, false)?, &job)?.seconds)
        };
        let speeds = (0..LEAST_ROUNDS).map(|_| Ok(seconds(0)? / seconds(1)?));
        Ok(Rounds(speeds.collect::<Result<_>>()?).median())
    });
    let kit = Arm::new("kit", 1, move |_| {
        let mut command = on_stick(bench, image);
        command.args(["bench", "--json", "--rounds", &LEAST_ROUNDS.to_string(), "--workload", workload]);
        let results: serde_json::Value =
            command.args(["monolith.wasm", "stack.wac"].map(|name| bench.path(name))).succeeds().parse()?;
        Ok(serde_json::from_value(results["stacks"][1]["speed"]["median"].clone())?)
    });
    Ok(vec![ours, kit])
}

pub fn measure(bench: &Bench) -> Result<Section> {
    fs::write(bench.path("monolith.wasm"), stacks::workload("kit-monolith"))?;
    fs::write(bench.path("stack.wac"), stacks::assembled(false, 0))?;
    let (tree, bytes) = (bench.tree(false, false), bench.large_bytes() / 4);
    let jobs = [
        ("large file read", Work::Write { file: LARGE.into(), bytes }, None, "read"),
        ("tree listed", Work::WriteTree(tree), Some(Work::List(tree)), "list"),
    ];
    let (mut section, mut rows) = (Section::new("`usbstack bench` against this benchmark"), Vec::new());
    for (title, contents, work, workload) in jobs {
        let image = Image::new(bench.path("kit.img"), Layout::Exfat)?;
        image.run_natively(contents.clone(), Check::EveryByte, 0)?;
        let arms = arms(bench, &image, work.or(contents.read_back()).expect("it writes"), workload)?;
        let case = bench.referee.repeat(&format!("two benchmarks, {title}"), "speed", FEW_ROUNDS, arms)?;
        let [ours, kit] = ["ours", "kit"].map(|arm| case.cost(arm));
        let apart = (kit.clone() - &ours).map(f64::abs);
        section.target(format!("{title}: `usbstack bench` and this benchmark differ by"), AtMost(0.05), &apart);
        rows.push(row(title, [ours, kit]));
        section.cases.push(case);
    }
    section.text(
        "Composed / monolith, unpaced, on an image with only a quarter of the large file, or only the tree. \
        The two take turns five times, and each turn gives the median of ten rounds.",
    );
    section.table(&["speed", "this benchmark", "`usbstack bench`"], rows);
    Ok(section)
}
