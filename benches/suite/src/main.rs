//! Measures what components cost, and writes the report. `docs/performance.md` has the method.

mod bench;
mod binary;
mod image;
mod machine;
mod program;
mod rounds;
mod sections;
mod stacks;
mod stopwatch;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use usbstack_report::Report;

use bench::Bench;
use sections::Topic;

/// The manual's page is `docs/performance.md`, and its plots are in `docs/performance/`.
const PAGE: &str = "performance";
/// These would take the run past a quarter of an hour, so they have a run and a page of their own.
const OTHER_FORMATS: [Topic; 2] = [Topic::Formats, Topic::Ciphers];
const OTHER_PAGE: &str = "performance-of-other-formats";

/// Measures what components cost. Writes report.html and report.json in target/release/bench.
#[derive(Parser)]
struct Arguments {
    /// Run only these [default: all but formats and ciphers, which --quick checks too]
    topics: Vec<Topic>,
    /// Run formats and ciphers
    #[arg(long, conflicts_with = "topics")]
    other_formats: bool,
    /// Check correctness only, on small inputs
    #[arg(long)]
    quick: bool,
    /// Also put the figures and plots in docs/
    #[arg(long, conflicts_with_all = ["quick", "topics"])]
    docs: bool,
    /// Where images and copies go meanwhile, about 9 GB [default: /dev/shm, or with --quick the report's folder]
    #[arg(long, value_name = "FOLDER")]
    scratch: Option<PathBuf>,
    /// Do one run and nothing else, so that its peak memory can be measured
    #[arg(long, hide = true, num_args = 3, value_names = ["BUILD", "IMAGE", "JOB"])]
    alone: Vec<String>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let out = std::env::current_exe()?.ancestors().nth(3).context("not in cargo's build folder")?.join("release/bench");
    let runtime = program::runtime(&out)?;
    if let [build, image, job] = &arguments.alone[..] {
        return sections::run_alone(&runtime, build, Path::new(image), job);
    }
    // Built now, so that no measurement includes the build.
    println!("Measuring {}", binary::path().display());
    fs::create_dir_all(&out)?;
    let scratch = arguments.scratch.unwrap_or(if arguments.quick { out.clone() } else { "/dev/shm".into() });
    let bench = Bench::new(runtime, arguments.quick, &scratch, &out)?;
    let mut report = Report { quick: arguments.quick, machine: machine::describe()?, sections: Vec::new() };
    let is_usual = |topic: &Topic| match OTHER_FORMATS.contains(topic) {
        true => arguments.other_formats || arguments.quick,
        false => !arguments.other_formats,
    };
    let usual = Vec::from_iter(Topic::value_variants().iter().copied().filter(is_usual));
    for topic in if arguments.topics.is_empty() { &usual } else { &arguments.topics } {
        report.sections.extend(topic.measure(&bench)?);
    }
    publish(&report, &out, if arguments.other_formats { OTHER_PAGE } else { PAGE }, arguments.docs)
}

fn publish(report: &Report, out: &Path, name: &str, to_docs: bool) -> Result<()> {
    let plots = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name);
    let page_path = plots.with_extension("md");
    fs::write(out.join("report.json"), serde_json::to_string(report)?)?;
    let page = fs::read_to_string(&page_path).with_context(|| format!("cannot read {}", page_path.display()))?;
    fs::write(out.join("report.html"), report.html(&page)?)?;
    if to_docs {
        fs::write(&page_path, report.update(&page, name)?)?;
        fs::create_dir_all(&plots)?;
        report.plots().try_for_each(|plot| fs::write(plots.join(&plot.name).with_extension("svg"), &plot.svg))?;
    }
    for target in report.targets() {
        println!("{:>20}  {}: {} (target {})", target.verdict(), target.figure, target.measured, target.bound);
    }
    println!("Every run gave the right output. The report is {}", out.join("report.html").display());
    Ok(())
}
