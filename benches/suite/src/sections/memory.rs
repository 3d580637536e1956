//! Peak resident memory, with each run in a process of its own.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use usbstack_report::Bound::AtMost;
use usbstack_report::Section;
use usbstack_runtime::Runtime;
use usbstack_testkit::Run;
use usbstack_workload::{Files, Work};

use super::commands::{last_peak, on_stick, verify_file, watching_memory};
use super::row;
use crate::bench::{Bench, LARGE, TENTH};
use crate::image::{self, Pace};
use crate::rounds::Arm;
use crate::stacks::Build;

const ROUNDS: u64 = 3;
const COMMAND: &str = "`usbstack cat`";

/// What a child process does.
pub fn run_alone(runtime: &Runtime, build: &str, image: &Path, job: &str) -> Result<()> {
    let build = Build::THREE.into_iter().find(|known| known.name() == build).context("no such build")?;
    let stick = Arc::new(image::plug(image, Pace::Unpaced, false)?);
    build.files(runtime, false)?.run_files(stick, &serde_json::from_str(job)?).map(drop)
}

/// In MB. The command's output goes to a scratch file called `output`.
fn peak(bench: &Bench, command: &Command, output: &str) -> Result<f64> {
    watching_memory(bench, command).stdout(File::create(bench.path(output))?).succeeds();
    last_peak(bench)
}

pub fn measure(bench: &Bench) -> Result<Section> {
    let (image, mut arms) = (bench.library()?, Vec::new());
    for (file, bytes) in [(TENTH, bench.large_bytes() / 10), (LARGE, bench.large_bytes())] {
        arms.extend(Build::THREE.map(|build| {
            Arm::new(&format!("{} {file}", build.name()), 1, move |check| {
                let job = Files::new(Work::Read { file: file.into(), bytes }, build.crossing(), check);
                let mut child = Command::new(std::env::current_exe()?);
                child.args(["--alone", build.name()]).arg(&image.path).arg(serde_json::to_string(&job)?);
                peak(bench, &child, "nothing")
            })
        }));
        arms.push(Arm::new(&format!("{COMMAND} {file}"), 1, move |check| {
            let peak = peak(bench, on_stick(bench, image).args(["cat", &format!("::/{file}")]), file)?;
            verify_file(&bench.path(""), file, bytes, check)?;
            fs::remove_file(bench.path(file))?;
            Ok(peak)
        }));
    }
    let case = bench.referee.repeat("peak memory", "MB", ROUNDS, arms)?;
    let mut section = Section::new("Peak memory");
    let peaks = |name: &str| [TENTH, LARGE].map(|file| case.cost(&format!("{name} {file}")));
    section.target("MB of peak memory for `usbstack cat` of the large file", AtMost(64.0), &peaks(COMMAND)[1]);
    section.text(
        "Peak resident set of a process that reads one file, with a warm compile cache, in three rounds. \
        The first three rows are the benchmark's own binary, so the native one includes an idle engine.",
    );
    let names = Build::THREE.map(Build::name).into_iter().chain([COMMAND]);
    section.table(&["MB", "68 MB file", "679 MB file"], names.map(|name| row(name, peaks(name))));
    section.cases.push(case);
    Ok(section)
}
