//! `cp` at USB 3 pace, on each file system and transport.

use anyhow::Result;
use usbstack_report::Section;

use super::commands::{Load, copy_out, on_stick, timed};
use super::row;
use crate::bench::Bench;
use crate::image::Image;
use crate::rounds::{Arm, FEW_ROUNDS};

const TRANSPORTS: [(&str, &[&str]); 2] = [("bulk-only", &[]), ("UAS", &["--emulate", "uas-only"])];

pub fn measure(bench: &Bench) -> Result<Section> {
    let formats: [(_, &Image, &Image); 2] =
        [("exFAT", bench.library()?, bench.blank()?), ("FAT32", bench.fat_library()?, bench.fat_blank()?)];
    let (sources, mut stacks, mut arms) = (bench.sources()?, Vec::new(), Vec::new());
    let jobs = Load::both(bench, true).into_iter().flat_map(|load| [(load, "out"), (load, "in")]);
    let jobs = Vec::from_iter(jobs.map(|(load, way)| (format!("{} {way}", load.title()), load, way)));
    for (format, full, empty) in formats {
        for (transport, flags) in TRANSPORTS {
            let stack = stacks.push_mut(format!("{format}, {transport}"));
            let cp = move |image| {
                let mut command = on_stick(bench, image);
                command.args(flags).args(["--pace", "cp", "-r"]);
                command
            };
            arms.extend(jobs.iter().map(|&(ref job, load, way)| {
                Arm::new(&format!("{stack} {job}"), 1, move |check| {
                    if way == "out" {
                        let copy = |out: &_| timed(cp(full).arg(format!("::/{}", load.name())).arg(out));
                        return copy_out(bench, copy, |out| load.verify_in_folder(out, check));
                    }
                    empty.erase()?;
                    let seconds = timed(cp(empty).arg(sources.join(load.name())).arg("::/"));
                    load.verify_on_image(empty, check).map(|()| seconds)
                })
            }));
        }
    }
    let case = bench.referee.repeat("file systems and transports", "seconds", FEW_ROUNDS, arms)?;
    let mut section = Section::new("File systems and transports");
    section.text(
        "The whole `cp` at USB 3 pace, of a 68 MB file and of 1,200 small files. exFAT has clusters of 32 KiB, and \
        FAT32 of 4 KiB.",
    );
    let times = |stack| Vec::from_iter(jobs.iter().map(|(job, ..)| case.cost(&format!("{stack} {job}")) * 1e3));
    let header = Vec::from_iter(["ms"].into_iter().chain(jobs.iter().map(|(job, ..)| job.as_str())));
    section.table(&header, stacks.iter().map(|stack| row(stack, times(stack))));
    section.cases.push(case);
    Ok(section)
}
