//! The command against exfat-fuse, another exFAT driver outside the kernel.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use usbstack_report::Bound::AtMost;
use usbstack_report::{Bar, Plot, Section};
use usbstack_testkit::{Run, tool};
use usbstack_workload::Check;

use super::commands::{copy_out, seconds, usbstack_cp, verify_file, verify_tree};
use super::row;
use crate::bench::{Bench, LARGE};
use crate::image::{Image, PARTITION_START};
use crate::rounds::Arm;

const PEER: &str = "exfat-fuse";

/// The image on a new loop device, so that no run finds another's cache.
struct Mounted {
    device: String,
    folder: PathBuf,
}

fn output_of(program: &str, arguments: &[&str]) -> Result<String> {
    let output = tool(program).args(arguments).output().map_err(|error| anyhow::anyhow!("{program}: {error}"))?;
    ensure!(
        output.status.success(),
        "{program}: {}",
        String::from_utf8_lossy(&output.stderr).trim().replace('\n', " ")
    );
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

impl Mounted {
    fn new(image: &Image, folder: PathBuf) -> Result<Self> {
        fs::create_dir_all(&folder)?;
        let (offset, path) = (PARTITION_START.to_string(), image.path.to_string_lossy());
        let device = output_of("losetup", &["--find", "--show", "--read-only", "--offset", &offset, &path])?;
        let mounted = Self { device, folder };
        output_of("mount.exfat-fuse", &["-o", "ro,noatime", &mounted.device, &mounted.folder.to_string_lossy()])?;
        Ok(mounted)
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        // The mount itself may have failed.
        _ = tool("umount").arg(&self.folder).output();
        _ = tool("losetup").args(["--detach", &self.device]).output();
    }
}

/// Gives the seconds for mounting and copying. Unmounting is left out.
fn peer_cp(bench: &Bench, image: &Image, name: &str, folder: &Path) -> f64 {
    let mut kept = None;
    seconds(|| {
        let mounted = kept.insert(Mounted::new(image, bench.path("mount")).expect("it mounted before"));
        tool("cp").args(["-r", "--preserve=timestamps"]).arg(mounted.folder.join(name)).arg(folder).succeeds();
    })
}

pub fn measure(bench: &Bench) -> Result<Section> {
    let mut section = Section::new("Against exfat-fuse");
    let (image, tree) = (bench.library()?, bench.tree(false, false));
    if let Err(cause) = Mounted::new(image, bench.path("mount")) {
        let note = format!("exfat-fuse was not measured. It needs root, a loop device and its package ({cause}).");
        println!("{note}");
        section.text(format!("**{note}**"));
        return Ok(section);
    }
    type Verify<'a> = &'a dyn Fn(&Path, Check) -> Result<()>;
    let works: [(_, _, Verify); 2] = [
        ("large file", LARGE.into(), &|folder, check| verify_file(folder, LARGE, bench.large_bytes(), check)),
        ("tree", tree.name(), &|folder, check| verify_tree(folder, tree, check)),
    ];
    let (mut bars, mut rows) = (Vec::new(), Vec::new());
    for (work, name, verify) in &works {
        let arm = |who, copy: fn(&Bench, &Image, &str, &Path) -> f64| {
            Arm::new(who, 1, move |check| {
                copy_out(bench, |folder| copy(bench, image, name, folder), |folder| verify(folder, check))
            })
        };
        let arms = vec![arm(PEER, peer_cp), arm("usbstack", usbstack_cp)];
        let case = bench.referee.time(&format!("copying the {work} out"), 10, arms)?;
        let ratio = case.cost("usbstack") / &case.cost(PEER);
        section.target(format!("copying the {work} out: time of usbstack / {PEER}"), AtMost(1.0), &ratio);
        bars.extend(["usbstack", PEER].map(|who| Bar::plain(&format!("{work}, {who}"), case.cost(who).estimate())));
        rows.push(row(work, [case.cost("usbstack"), case.cost(PEER), ratio]));
        section.cases.push(case);
    }
    section.text(
        "`usbstack -i IMAGE cp -r` with a warm compile cache, against `losetup`, `mount.exfat-fuse` and \
        `cp -r --preserve=timestamps` on the same image. Both include their start-up. Unmounting is not counted. \
        The peer goes through FUSE and a loop device; usbstack goes through its sandbox and the emulated stick.",
    );
    section.plot(Plot::bars("peer", "Copying out (shorter is better)", "seconds", &[], &bars)?);
    section.table(&["seconds", "usbstack", PEER, "usbstack / exfat-fuse"], rows);
    Ok(section)
}
