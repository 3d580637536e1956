//! Programs at work on `usbstack mount`, and on exfat-fuse.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use usbstack_report::Bound::AtMost;
use usbstack_report::{Bar, Plot, Section};
use usbstack_testkit::{Run, bash, tool};
use usbstack_workload::{Check, Work};

use super::commands::{Load, seconds, timed};
use super::mounts::{Mounted, OURS, PEER, has_peer};
use super::row;
use crate::bench::Bench;
use crate::rounds::Arm;

type Job = fn(&Bench, &str, Load, Check) -> Result<f64>;

fn bytes_read(folder: &Path, load: Load) -> String {
    let reader = if matches!(load, Load::File(..)) { "cat" } else { "tar -cf -" };
    bash(&format!("{reader} {} | wc -c", load.name())).current_dir(folder).succeeds()
}

fn read(bench: &Bench, who: &str, load: Load, check: Check) -> Result<f64> {
    let (mounted, mut count) = (Mounted::new(bench, who, bench.library()?, false)?, String::new());
    let seconds = seconds(|| count = bytes_read(&mounted.folder, load));
    ensure!(count == bytes_read(bench.sources()?, load), "{count} bytes were read");
    if check == Check::EveryByte {
        load.verify_in_folder(&mounted.folder, check)?;
    }
    Ok(seconds)
}

fn write(bench: &Bench, who: &str, load: Load, check: Check) -> Result<f64> {
    let image = bench.blank()?;
    image.erase()?;
    let mounted = Mounted::new(bench, who, image, true)?;
    let seconds = timed(tool("cp").arg("-r").arg(bench.sources()?.join(load.name())).arg(&mounted.folder));
    drop(mounted);
    load.verify_on_image(image, check).map(|()| seconds)
}

fn delete(bench: &Bench, who: &str, load: Load, _: Check) -> Result<f64> {
    let (image, tree) = (bench.blank()?, bench.tree(false, false));
    image.format()?;
    image.run_natively(Work::WriteTree(tree), Check::EachPage, 0)?;
    let mounted = Mounted::new(bench, who, image, true)?;
    let seconds = timed(tool("rm").arg("-r").arg(mounted.folder.join(load.name())));
    ensure!(fs::read_dir(&mounted.folder)?.next().is_none(), "something is left");
    Ok(seconds)
}

pub fn measure(bench: &Bench) -> Result<Section> {
    let mut section = Section::new("The mount against exfat-fuse");
    if !has_peer(bench, &mut section)? {
        return Ok(section);
    }
    let [file, tree] = Load::both(bench, false);
    let jobs: [(_, Job, _); 5] = [
        ("`cat` of the large file", read, file),
        ("`tar` of the tree", read, tree),
        ("`cp` of the large file in", write, file),
        ("`cp -r` of the tree in", write, tree),
        ("`rm -r` of the tree", delete, tree),
    ];
    let (mut bars, mut rows) = (Vec::new(), Vec::new());
    for (name, job, load) in jobs {
        let arms = [PEER, OURS].map(|who| Arm::new(who, 1, move |check| job(bench, who, load, check)));
        let plain = name.replace('`', "");
        let case = bench.referee.repeat(&format!("on a mount, {plain}"), "seconds", load.rounds(), arms.into())?;
        let ratio = case.cost(OURS) / &case.cost(PEER);
        section.target(format!("on a mount, {name}: time over {PEER}"), AtMost(1.0), &ratio);
        bars.extend([OURS, PEER].map(|who| Bar::plain(&format!("{plain}, {who}"), case.cost(who).estimate())));
        rows.push(row(name, [case.cost(OURS), case.cost(PEER), ratio]));
        section.cases.push(case);
    }
    section.text("Each job has a new mount of the same exFAT image. Mounting and unmounting are not counted.");
    section.plot(Plot::bars("mount", "Programs on a mount (shorter is better)", "seconds", &[], &bars)?);
    section.table(&["seconds", OURS, PEER, "usbstack / exfat-fuse"], rows);
    Ok(section)
}
