//! An image under a folder: by `usbstack mount`, or by exfat-fuse, another exFAT driver outside the kernel.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use usbstack_report::Section;
use usbstack_testkit::{Running, tool};

use super::commands::on_stick;
use crate::bench::Bench;
use crate::image::{Image, PARTITION_START};

pub const OURS: &str = "usbstack";
pub const PEER: &str = "exfat-fuse";

/// Dropping it unmounts, and waits until the image has every change.
pub struct Mounted {
    pub folder: PathBuf,
    server: Server,
}

enum Server {
    Ours(Running),
    /// On this loop device, a new one, so that no run finds another's cache.
    Peer(String),
}

fn output_of(program: &str, arguments: &[&str]) -> Result<String> {
    let output = tool(program).args(arguments).output().map_err(|error| anyhow!("{program}: {error}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program}: {}", complaint.trim().replace('\n', " "));
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

impl Mounted {
    pub fn new(bench: &Bench, who: &str, image: &Image, writable: bool) -> Result<Self> {
        let folder = bench.path("mount");
        fs::create_dir_all(&folder)?;
        if who == OURS {
            let running =
                Running::start(on_stick(bench, image).arg("mount").arg(&folder).args(writable.then_some("--write")));
            let greeting = running.complaint();
            ensure!(greeting.contains("mounted"), "{greeting}");
            return Ok(Self { folder, server: Server::Ours(running) });
        }
        let (offset, path) = (PARTITION_START.to_string(), image.path.to_string_lossy());
        let (access, options) = if writable { (None, "noatime") } else { (Some("--read-only"), "ro,noatime") };
        let arguments = Vec::from_iter(["--find", "--show", "--offset", &offset, &path].into_iter().chain(access));
        let device = output_of("losetup", &arguments)?;
        let mounted = Self { folder, server: Server::Peer(device.clone()) };
        output_of("mount.exfat-fuse", &["-o", options, &device, &mounted.folder.to_string_lossy()])?;
        Ok(mounted)
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        // The mount itself may have failed. What an unmount loses shows when the image is read back.
        _ = tool("umount").arg(&self.folder).output();
        match &mut self.server {
            Server::Ours(running) => _ = running.exit_code(),
            Server::Peer(device) => {
                _ = tool("sync").arg(&device).output();
                _ = tool("losetup").args(["--detach", device]).output();
            }
        }
    }
}

/// Whether exfat-fuse can run here. If not, the section says so.
pub fn has_peer(bench: &Bench, section: &mut Section) -> Result<bool> {
    let Err(cause) = Mounted::new(bench, PEER, bench.library()?, false) else { return Ok(true) };
    let note = format!("exfat-fuse was not measured. It needs root, a loop device and its package ({cause}).");
    println!("{note}");
    section.text(format!("**{note}**"));
    Ok(false)
}
