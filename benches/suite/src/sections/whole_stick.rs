//! `dump`, `flash` and `cp --manifest` at USB 3 pace, against what the bus could carry.

use std::cell::RefCell;
use std::fs::{self, File};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use usbstack_report::Bound::{AtLeast, AtMost};
use usbstack_report::{Rounds, Section};
use usbstack_testkit::{Run, bash, tool};
use usbstack_workload::Check;

use super::commands::{copy_out, last_peak, on_image_file, on_stick, seconds, verify_file, watching_memory};
use super::row;
use crate::bench::{Bench, LARGE, MIB};
use crate::rounds::{Arm, FEW_ROUNDS};

const SECTOR: u64 = 512;
const COMMANDS: [&str; 3] = ["`dump` with its hash", "`flash`", "`cp --manifest`"];

/// What the emulated bus needs for this much in commands of 1 MiB, with never a pause between them.
fn bus_seconds(bytes: u64) -> f64 {
    bytes as f64 / 400e6 + bytes.div_ceil(MIB) as f64 * 100e-6
}

/// The number that follows `words`.
fn figure_after(words: &str, told: &str) -> Result<f64> {
    let figure = told.split_once(words).and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
    figure.with_context(|| format!("no figure after {words:?} in {told}"))
}

pub fn measure(bench: &Bench) -> Result<Section> {
    let (library, source, size) = (bench.library()?, &bench.sources()?.join(LARGE), bench.large_bytes());
    let sha256 =
        |bytes: u64| bash(&format!("head -c {bytes} {source:?} | openssl dgst -sha256 -r | head -c 64")).succeeds();
    let (whole_sectors, blank) = (size / SECTOR * SECTOR, &bench.path("flashed.img"));
    let (of_file, of_sectors) = (&sha256(size), &sha256(whole_sectors));
    let (peaks, passes) =
        (RefCell::new(COMMANDS.map(|_| Rounds::default())), RefCell::new([Rounds::default(), Rounds::default()]));
    // Gives its seconds, and all that it printed.
    let run = &|index: usize, command: &mut Command, check: Check| -> Result<(f64, String)> {
        let (mut watched, mut output) = (watching_memory(bench, command.arg("--pace")), None);
        let seconds = seconds(|| output = Some(watched.output()));
        let output = output.context("it has run")??;
        let told = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        ensure!(output.status.success(), "{told}");
        peaks.borrow_mut()[index].0.extend((check == Check::EachPage).then_some(last_peak(bench)?));
        Ok((seconds, told))
    };
    let dump = |check| {
        let out = bench.path("dumped.img");
        let (seconds, told) = run(0, on_image_file(bench, source).arg("dump").arg(&out), check)?;
        ensure!(told.starts_with(of_sectors), "dump printed {told}");
        if check == Check::EveryByte {
            tool("cmp").args(["-n", &whole_sectors.to_string()]).args([source, &out]).succeeds();
        }
        Ok(fs::remove_file(out).map(|()| seconds)?)
    };
    let flash = |check| {
        File::create(blank)?.set_len(size.next_multiple_of(MIB))?;
        let (seconds, told) = run(1, on_image_file(bench, blank).args(["flash", "--yes"]).arg(source), check)?;
        if check == Check::EveryByte {
            tool("cmp").args(["-n", &size.to_string()]).args([source, blank]).succeeds();
        } else {
            let comparing = figure_after("read the same back in ", &told)?;
            // Starting up and looking at the stick count against the first pass.
            passes
                .borrow_mut()
                .iter_mut()
                .zip([seconds - comparing, comparing])
                .for_each(|(pass, time)| pass.0.push(time));
        }
        Ok(fs::remove_file(blank).map(|()| seconds)?)
    };
    let cp = |check| {
        let mut outcome = Ok(String::new());
        let copy = |out: &_| {
            let ran = run(
                2,
                on_stick(bench, library).args(["cp", "--manifest", "-", &format!("::/{LARGE}")]).arg(out),
                check,
            );
            let seconds = ran.as_ref().map_or(0.0, |(seconds, _)| *seconds);
            outcome = ran.map(|(_, told)| told);
            seconds
        };
        let seconds = copy_out(bench, copy, |out| verify_file(out, LARGE, size, check));
        ensure!(outcome?.contains(of_file), "the manifest lacks the file's hash");
        seconds
    };
    let arms = vec![Arm::new(COMMANDS[0], 1, dump), Arm::new(COMMANDS[1], 1, flash), Arm::new(COMMANDS[2], 1, cp)];
    let case = bench.referee.repeat("whole sticks", "seconds", FEW_ROUNDS, arms)?;

    let (mut section, [writing, comparing], peaks) =
        (Section::new("Whole sticks"), passes.into_inner(), peaks.into_inner());
    let passes = [
        (COMMANDS[0], case.cost(COMMANDS[0]), &peaks[0]),
        ("`flash`, writing", writing, &peaks[1]),
        ("`flash`, reading back", comparing, &peaks[1]),
        (COMMANDS[2], case.cost(COMMANDS[2]), &peaks[2]),
    ];
    let mut rows = Vec::new();
    for (name, seconds, peak) in passes {
        let share = seconds.map(|seconds| bus_seconds(size) / seconds.max(0.01));
        section.target(format!("{name}, at USB 3 pace: share of the bus"), AtLeast(0.95), &share);
        rows.push(row(name, [seconds, share, peak.clone()]));
    }
    let highest = peaks.iter().max_by(|one, other| one.median().total_cmp(&other.median())).expect("there are three");
    section.target("MB of peak memory for those three commands, worst", AtMost(64.0), highest);
    section.text(
        "Whole commands on 679 MB at USB 3 pace, in five rounds. The bus is the emulator's model, with never a pause \
        between commands. `flash` tells how long its reading back took, and all the rest of its time counts as writing.",
    );
    section.table(&["", "seconds", "share of the bus", "MB of memory"], rows);
    section.cases.push(case);
    Ok(section)
}
