//! `cp` against a copy from exfat-fuse.

use std::path::Path;

use anyhow::Result;
use usbstack_report::Bound::AtMost;
use usbstack_report::{Bar, Plot, Section};
use usbstack_testkit::{Run, tool};

use super::commands::{Load, copy_out, seconds, usbstack_cp};
use super::mounts::{Mounted, PEER, has_peer};
use super::row;
use crate::bench::Bench;
use crate::image::Image;
use crate::rounds::{Arm, FEW_ROUNDS};

/// Gives the seconds for mounting and copying. Unmounting is left out.
fn peer_cp(bench: &Bench, image: &Image, name: &str, folder: &Path) -> f64 {
    let mut kept = None;
    seconds(|| {
        let mounted = kept.insert(Mounted::new(bench, PEER, image, false).expect("it mounted before"));
        tool("cp").args(["-r", "--preserve=timestamps"]).arg(mounted.folder.join(name)).arg(folder).succeeds();
    })
}

pub fn measure(bench: &Bench) -> Result<Section> {
    let mut section = Section::new("Copying out against exfat-fuse");
    if !has_peer(bench, &mut section)? {
        return Ok(section);
    }
    let (image, mut bars, mut rows) = (bench.library()?, Vec::new(), Vec::new());
    for load in Load::both(bench, false) {
        let work = load.title();
        let arm = |who, copy: fn(&Bench, &Image, &str, &Path) -> f64| {
            Arm::new(who, 1, move |check| {
                copy_out(bench, |out| copy(bench, image, &load.name(), out), |out| load.verify_in_folder(out, check))
            })
        };
        let arms = vec![arm(PEER, peer_cp), arm("usbstack", usbstack_cp)];
        let case = bench.referee.repeat(&format!("copying the {work} out"), "seconds", FEW_ROUNDS, arms)?;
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
