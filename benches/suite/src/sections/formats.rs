//! Copying out of NTFS, ext4, ISO 9660 and UDF, against their FUSE drivers and 7-Zip.

use std::cell::RefCell;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use usbstack_report::Bound::AtMost;
use usbstack_report::{Rounds, Section};
use usbstack_testkit::{Run, bash, tool};
use usbstack_workload::Check;

use super::commands::{Load, copy_out, last_peak, on_image_file, timed, watching_memory};
use crate::bench::Bench;
use crate::rounds::{Arm, FEW_ROUNDS};

const OURS: &str = "usbstack";

struct Format {
    name: &'static str,
    /// Makes `$IMAGE` of the folder `$FROM`.
    make: &'static str,
    /// The FUSE driver, if there is one, which takes `-o ro IMAGE FOLDER`.
    fuse: Option<&'static str>,
}

const FORMATS: [Format; 4] = [
    Format {
        name: "NTFS",
        make: r#"truncate -s 1500M "$IMAGE"; mkntfs -qFf "$IMAGE" 2>/dev/null
            ntfs-3g -o big_writes,no_detach "$IMAGE" "$MOUNT" >/dev/null 2>&1 &
            until mountpoint -q "$MOUNT"; do kill -0 $!; sleep 0.1; done; cp -r "$FROM/." "$MOUNT"; umount "$MOUNT"; wait"#,
        fuse: Some("ntfs-3g"),
    },
    Format { name: "ext4", make: r#"mke2fs -qF -t ext4 -d "$FROM" "$IMAGE" 1500M"#, fuse: Some("fuse2fs") },
    Format { name: "ISO 9660", make: r#"genisoimage -quiet -R -J -o "$IMAGE" "$FROM""#, fuse: None },
    Format { name: "UDF", make: r#"genisoimage -quiet -udf -o "$IMAGE" "$FROM""#, fuse: None },
];

/// Mounting counts, and unmounting does not.
fn through_fuse(driver: &str, image: &Path, mount: &Path, name: &str, out: &Path) -> f64 {
    let mounting = timed(tool(driver).args(["-o", "ro"]).args([image, mount]));
    let copying = timed(tool("cp").args(["-r", "--preserve=timestamps"]).arg(mount.join(name)).arg(out));
    tool("umount").arg(mount).succeeds();
    mounting + copying
}

/// The worst so far, by its median.
fn keep_worst(worst: &mut Option<Rounds>, new: Rounds) {
    *worst = worst.take().filter(|old| old.median() > new.median()).or(Some(new));
}

pub fn measure(bench: &Bench) -> Result<Section> {
    let (image, mount) = (&bench.path("format.img"), &bench.path("mount"));
    fs::create_dir_all(mount)?;
    let (mut section, mut rows) = (Section::new("NTFS, ext4, ISO 9660 and UDF"), Vec::new());
    let (mut memory, mut growth) = (None, None);
    for Format { name: format, make, fuse } in FORMATS {
        bash(make).env("IMAGE", image).env("MOUNT", mount).env("FROM", bench.sources()?).succeeds();
        for load in Load::both(bench, false) {
            let peaks = &RefCell::new(Rounds::default());
            let copy = |who: &'static str, load: Load| {
                Arm::new(who, 1, move |check| {
                    let (name, out) = (load.name(), bench.path("out"));
                    let run = |_: &Path| match who {
                        "7z" => timed(tool("7z").arg("x").arg(image).arg(&name).current_dir(&out)),
                        _ if Some(who) == fuse => through_fuse(who, image, mount, &name, &out),
                        _ => timed(
                            watching_memory(bench, &on_image_file(bench, image))
                                .args(["cp", "-r", &format!("::/{name}")])
                                .arg(&out),
                        ),
                    };
                    let seconds = copy_out(bench, run, |out| load.verify_in_folder(out, check))?;
                    if who == OURS && check == Check::EachPage {
                        peaks.borrow_mut().0.push(last_peak(bench)?);
                    }
                    Ok(seconds)
                })
            };
            let peers = Vec::from_iter(fuse.into_iter().chain(["7z"]));
            let mut arms = Vec::from_iter(peers.iter().chain(&[OURS]).map(|who| copy(who, load)));
            let is_tree = matches!(load, Load::Tree(_));
            arms.extend(is_tree.then(|| copy("a tenth", Load::both(bench, true)[1])));
            let job = format!("{format}, {}", load.title());
            let case = bench.referee.repeat(&format!("copying out of {job}"), "seconds", FEW_ROUNDS, arms)?;
            let fastest = peers.iter().map(|who| case.cost(who)).min_by(|a, b| a.median().total_cmp(&b.median()));
            let ratio = case.cost(OURS) / &fastest.context("there is a peer")?;
            section.target(format!("`cp` out of {job}: time over {}", peers.join(" or ")), AtMost(1.0), &ratio);
            let times = [Some(OURS), fuse, Some("7z")]
                .map(|who| who.map_or("none".into(), |who| case.cost(who).estimate().to_string()));
            rows.push([job].into_iter().chain(times).chain([ratio.estimate().to_string()]).collect());
            keep_worst(&mut memory, peaks.take());
            if is_tree {
                keep_worst(&mut growth, case.cost(OURS) / &case.cost("a tenth"));
            }
            section.cases.push(case);
        }
        fs::remove_file(image)?;
    }
    section.target("MB of peak memory for those copies, worst", AtMost(64.0), &memory.context("there is a copy")?);
    section.target(
        "time for ten times the files on those formats, worst",
        AtMost(12.0),
        &growth.context("there is a tree")?,
    );
    section.text(
        "The 679 MB file and the tree of 12,000 files, from an image that the format's own tool made, in five rounds. \
        The FUSE driver is ntfs-3g or fuse2fs, with `cp -r`; its time includes mounting.",
    );
    section.table(&["seconds", OURS, "FUSE driver", "7z", "usbstack / the faster"], rows);
    Ok(section)
}
