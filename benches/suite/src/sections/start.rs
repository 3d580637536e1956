use anyhow::{Result, ensure};
use tempfile::TempDir;
use usbstack_report::Bound::AtMost;
use usbstack_report::Section;
use usbstack_testkit::Run;

use super::commands::{on_stick, seconds};
use super::row;
use crate::bench::{Bench, LARGE, TENTH};
use crate::rounds::Arm;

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
    let case = bench.referee.time("start of ls", 10, vec![arm("cold", true), arm("warm", false)])?;
    let (mut section, ratio) = (Section::new("Start"), case.cost("warm") / &case.cost("cold"));
    section.target("start of ls: warm / cold", AtMost(0.1), &ratio);
    section.text("The whole process. A cold start has an empty compile cache, as on first use.");
    let figures = [case.cost("cold") * 1e3, case.cost("warm") * 1e3, ratio];
    section.table(&["ms", "cold", "warm", "warm / cold"], [row("`usbstack -i IMAGE ls`", figures)]);
    section.cases.push(case);
    Ok(section)
}
