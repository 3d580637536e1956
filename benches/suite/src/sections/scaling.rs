//! Whether the time grows with the number of files, and no faster.

use std::fs;

use anyhow::Result;
use usbstack_report::Bound::AtMost;
use usbstack_report::Section;
use usbstack_testkit::Run;
use usbstack_workload::{Tree, Work};

use super::commands::{copy_out, on_stick, seconds, usbstack_cp, verify_tree};
use super::row;
use crate::bench::Bench;
use crate::image::Pace::Unpaced;
use crate::rounds::Arm;
use crate::stacks::Build;

type MakeArm = for<'a> fn(&'a Bench, &str, Tree) -> Result<Arm<'a>>;

const WORKS: [(&str, MakeArm); 2] = [
    ("read", |bench, name, tree| bench.arm(name, Build::SHIPPED, Unpaced, Work::ReadTree(tree))),
    ("write", |bench, name, tree| bench.arm(name, Build::SHIPPED, Unpaced, Work::WriteTree(tree))),
];
/// Slow, so they run only in one folder, where a search for each name would show most.
const COMMANDS: [(&str, MakeArm); 2] = [("cp out", copying_out), ("cp in", copying_in)];

fn copying_out<'a>(bench: &'a Bench, name: &str, tree: Tree) -> Result<Arm<'a>> {
    let image = bench.library()?;
    Ok(Arm::new(name, tree.files, move |check| {
        let copy = |folder: &_| usbstack_cp(bench, image, &tree.name(), folder);
        copy_out(bench, copy, |folder| verify_tree(folder, tree, check))
    }))
}

fn copying_in<'a>(bench: &'a Bench, name: &str, tree: Tree) -> Result<Arm<'a>> {
    let (image, sources) = (bench.blank()?, bench.path("sources"));
    fs::create_dir_all(&sources)?;
    usbstack_cp(bench, bench.library()?, &tree.name(), &sources);
    Ok(Arm::new(name, tree.files, move |check| {
        image.erase()?;
        let mut command = on_stick(bench, image);
        let seconds = seconds(|| drop(command.args(["cp", "-r"]).arg(sources.join(tree.name())).arg("::/").succeeds()));
        image.run_natively(Work::ReadTree(tree), check, 0).map(|()| seconds)
    }))
}

pub fn measure(bench: &Bench) -> Result<Section> {
    let (mut section, mut rows) = (Section::new("Ten times the files"), Vec::new());
    for (shape, flat) in [("many folders", false), ("one folder", true)] {
        let mut ratios = Vec::new();
        for (work, make) in WORKS.iter().chain(COMMANDS.iter().filter(|_| flat)) {
            let arms = vec![make(bench, "few", bench.tree(true, flat))?, make(bench, "many", bench.tree(false, flat))?];
            let case = bench.referee.time(&format!("{work}, {shape}"), 2, arms)?;
            let [few, many] = [0, 1].map(|arm| case.arms[arm].values.clone() * 1e3);
            let ratio = many.clone() / &few;
            rows.push(row(&case.id, [few, many, ratio.clone()]));
            ratios.push(ratio);
            section.cases.push(case);
        }
        let worst = ratios.into_iter().max_by(|a, b| a.median().total_cmp(&b.median())).unwrap_or_default();
        section.target(format!("time for ten times the files in {shape}, worst row"), AtMost(12.0), &worst);
    }
    section.text(
        "*Read* and *write* are the composed workload. *Cp* is the whole command, whose start-up lowers its ratio.",
    );
    section.table(&["ms", "1,200 files", "12,000 files", "ratio"], rows);
    Ok(section)
}
