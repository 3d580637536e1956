use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;
use usbstack_report::Bound::AtMost;
use usbstack_report::Section;
use usbstack_testkit::Run;

use super::commands::{on_stick, seconds, timed};
use super::row;
use crate::bench::{Bench, LARGE, TENTH};
use crate::binary;
use crate::rounds::{Arm, FEW_ROUNDS};

pub fn measure(bench: &Bench) -> Result<Section> {
    let image = bench.library()?;
    let arm = |name, is_cold: bool| {
        Arm::new(name, 1, move |_| {
            let (mut command, empty, mut listing) = (on_stick(bench, image), TempDir::new_in(bench.path(""))?, None);
            command.arg("ls").envs(is_cold.then(|| ("USBSTACK_CACHE", empty.path())));
            let seconds = seconds(|| listing = Some(command.succeeds()));
            ensure!(listing.is_some_and(|names| names.contains(LARGE) && names.contains(TENTH)), "ls missed a file");
            Ok(seconds)
        })
    };
    let case =
        bench.referee.repeat("start of ls", "seconds", FEW_ROUNDS, vec![arm("cold", true), arm("warm", false)])?;
    let version = Arm::new("version", 1, |_| Ok(timed(Command::new(binary::path()).arg("--version"))));
    let quick = bench.referee.time("warm start", 2, vec![version, arm("warm", false)])?;
    let mut section = Section::new("Start");
    section.target(
        "warm `ls`: time over `usbstack --version`",
        AtMost(4.0),
        &(quick.cost("warm") / &quick.cost("version")),
    );
    section.target("start of ls: warm / cold", AtMost(0.1), &(case.cost("warm") / &case.cost("cold")));
    section.text("The whole process, on an image. A cold start has an empty compile cache, as on first use.");
    let figures = [case.cost("cold"), quick.cost("warm"), quick.cost("version")].map(|seconds| seconds * 1e3);
    section.table(&["", "cold `ls`", "warm `ls`", "`--version`"], [row("ms", figures)]);
    section.cases = vec![case, quick];
    Ok(section)
}
