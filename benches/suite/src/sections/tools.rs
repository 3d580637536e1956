//! Whole commands, against the tools that a user would pick.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use usbstack_report::Bound::{AtLeast, AtMost};
use usbstack_report::{Bar, Plot, Rounds, Section};
use usbstack_testkit::{Run, bash, tool};

use super::commands::{Load, copy_out, on_stick, seconds, timed, usbstack_cp};
use super::row;
use crate::bench::{Bench, LARGE};
use crate::image::Image;
use crate::rounds::{Arm, FEW_ROUNDS};

const OURS: &str = "usbstack";

fn mcopy(image: &Image) -> Command {
    let mut command = tool("mcopy");
    command.arg("-smi").arg(&image.path);
    command
}

fn arms_out<'a>(bench: &'a Bench, load: Load) -> Result<Vec<Arm<'a>>> {
    let image = bench.fat_library()?;
    let arm = |who, copy: fn(&Bench, &Image, &str, &Path) -> f64| {
        Arm::new(who, 1, move |check| {
            copy_out(bench, |out| copy(bench, image, &load.name(), out), |out| load.verify_in_folder(out, check))
        })
    };
    Ok(vec![
        arm("mcopy", |_, image, name, out| timed(mcopy(image).arg(format!("::/{name}")).arg(out))),
        arm("7z", |_, image, name, out| timed(tool("7z").arg("x").arg(&image.path).arg(name).current_dir(out))),
        arm(OURS, usbstack_cp),
    ])
}

fn arms_in<'a>(bench: &'a Bench, load: Load) -> Result<Vec<Arm<'a>>> {
    let (image, sources) = (bench.fat_blank()?, bench.sources()?);
    let arm = |who| {
        Arm::new(who, 1, move |check| {
            image.erase()?;
            let mut command = if who == OURS { on_stick(bench, image) } else { mcopy(image) };
            let ours = ["cp", "-r"].iter().filter(|_| who == OURS);
            let seconds = timed(command.args(ours).arg(sources.join(load.name())).arg("::/"));
            load.verify_on_image(image, check).map(|()| seconds)
        })
    };
    Ok(vec![arm("mcopy"), arm(OURS)])
}

fn copies(bench: &Bench, section: &mut Section) -> Result<()> {
    let (mut bars, mut rows) = (Vec::new(), Vec::new());
    for load in Load::both(bench, false) {
        for (way, arms) in [("out", arms_out(bench, load)?), ("in", arms_in(bench, load)?)] {
            let job = format!("{} {way}", load.title());
            let case = bench.referee.repeat(&format!("cp, {job}"), "seconds", load.rounds(), arms)?;
            let times = Vec::from_iter(case.arms.iter().rev().map(|samples| (&*samples.arm, case.cost(&samples.arm))));
            let (_, faster) = times[1..].iter().min_by(|a, b| a.1.median().total_cmp(&b.1.median())).expect("a peer");
            let ratio = case.cost(OURS) / faster;
            section.target(format!("`cp` on FAT32, {job}: time over the faster of mcopy and 7z"), AtMost(1.0), &ratio);
            bars.extend(times.iter().map(|(who, time)| Bar::plain(&format!("{job}, {who}"), time.estimate())));
            let time_of =
                |who| times.iter().find(|(name, _)| *name == who).map(|(_, time)| time.estimate().to_string());
            let cells = [OURS, "mcopy", "7z"].map(|who| time_of(who).unwrap_or("cannot".into()));
            rows.push([job].into_iter().chain(cells).chain([ratio.estimate().to_string()]).collect());
            section.cases.push(case);
        }
    }
    section.text(
        "The 679 MB file and the tree of 12,000 files, between a FAT32 image and a folder. mtools and 7-Zip read the \
        image file directly; usbstack goes through its sandbox and the emulated stick, and gives a file its name only \
        once it is whole. A copy in starts from a new, sparse image.",
    );
    section.plot(Plot::bars("tools", "Copying on FAT32 (shorter is better)", "seconds", &[], &bars)?);
    section.table(&["seconds", OURS, "mcopy", "7z", "usbstack / the faster"], rows);
    Ok(())
}

fn sums(bench: &Bench, section: &mut Section) -> Result<()> {
    let (image, source, path) = (bench.library()?, bench.sources()?.join(LARGE), &format!("::/{LARGE}"));
    let hash = &bash(&format!("sha256sum < {source:?} | head -c 64")).succeeds();
    let hashing = |who, command: Box<dyn Fn() -> Command>| {
        (who, move |_| {
            let mut printed = String::new();
            let seconds = seconds(|| printed = command().succeeds());
            ensure!(printed.contains(hash), "{who} printed {printed}");
            Ok(seconds)
        })
    };
    let ours = |words: &[&str]| {
        let mut command = on_stick(bench, image);
        command.args(words).arg(path);
        command
    };
    let openssl = || {
        let mut command = tool("openssl");
        command.args(["dgst", "-sha256"]).arg(&source);
        command
    };
    let arms = [
        hashing("openssl", Box::new(openssl)),
        hashing("sum", Box::new(|| ours(&["sum"]))),
        hashing("paced sum", Box::new(|| ours(&["--pace", "sum"]))),
    ];
    let mut arms = Vec::from(arms.map(|(who, run)| Arm::new(who, 1, run)));
    arms.push(Arm::new("paced cat", 1, |_| Ok(timed(ours(&["--pace", "cat"]).stdout(std::process::Stdio::null())))));
    let case = bench.referee.repeat("sum", "seconds", FEW_ROUNDS, arms)?;
    let (unpaced, paced) = (case.cost("sum") / &case.cost("openssl"), case.speed("paced sum", "paced cat"));
    section.target("`sum`, unpaced: time over `openssl dgst -sha256`", AtMost(1.25), &unpaced);
    section.target("`sum` at USB 3 pace: throughput over `cat`", AtLeast(0.97), &paced);
    section.text("SHA-256 of the large file. OpenSSL reads a local copy, and `cat` writes to /dev/null.");
    let times: [Rounds; 4] = ["sum", "openssl", "paced sum", "paced cat"].map(|who| case.cost(who));
    let header = ["", "`sum`", "`openssl dgst`", "`sum` at USB 3 pace", "`cat` at USB 3 pace"];
    section.table(&header, [row("seconds", times)]);
    section.cases.push(case);
    Ok(())
}

pub fn measure(bench: &Bench) -> Result<Section> {
    let mut section = Section::new("Against mtools, 7-Zip and OpenSSL");
    copies(bench, &mut section)?;
    sums(bench, &mut section)?;
    Ok(section)
}
