//! The report's sections, in order.

mod ciphers;
mod commands;
mod depth;
mod drivers;
mod formats;
mod kit;
mod latency;
mod links;
mod memory;
mod mount;
mod mounts;
mod peer;
mod remote;
mod scaling;
mod start;
mod throughput;
mod tools;
mod whole_stick;

use anyhow::Result;
use usbstack_report::{Rounds, Section};

use crate::bench::Bench;
pub use memory::run_alone;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Topic {
    /// cp and sum, against mtools, 7-Zip and OpenSSL
    Tools,
    /// The mount, against exfat-fuse
    Mount,
    /// Copying out, against exfat-fuse
    Peer,
    /// cp on each file system and transport
    Drivers,
    /// dump, flash and cp --manifest, against the bus
    WholeStick,
    /// Copying out of NTFS, ext4, ISO 9660 and UDF, against ntfs-3g, fuse2fs and 7-Zip
    Formats,
    /// LUKS and BitLocker, against the bus and dislocker
    Ciphers,
    /// One large file, read and written
    Large,
    /// A tree of small files, and random reads
    Small,
    /// More layers, and the cost of each link
    Links,
    /// Serial reads and gamepad reports
    Latency,
    /// `usbstack bench`, against this benchmark
    Kit,
    /// Ten times the files
    Scaling,
    /// Cold and warm start
    Start,
    /// Peak memory
    Memory,
    /// Reading over USB/IP
    Remote,
}

impl Topic {
    pub fn measure(self, bench: &Bench) -> Result<Vec<Section>> {
        Ok(match self {
            Self::Tools => vec![tools::measure(bench)?],
            Self::Mount => vec![mount::measure(bench)?],
            Self::Drivers => vec![drivers::measure(bench)?],
            Self::WholeStick => vec![whole_stick::measure(bench)?],
            Self::Formats => vec![formats::measure(bench)?],
            Self::Ciphers => vec![ciphers::measure(bench)?],
            Self::Large => vec![throughput::large(bench)?],
            Self::Small => vec![throughput::small(bench)?],
            Self::Links => {
                let (depth, prices) = depth::measure(bench)?;
                vec![depth, links::measure(bench, &prices)?]
            }
            Self::Latency => vec![latency::measure(bench)?],
            Self::Kit => vec![kit::measure(bench)?],
            Self::Peer => vec![peer::measure(bench)?],
            Self::Scaling => vec![scaling::measure(bench)?],
            Self::Start => vec![start::measure(bench)?],
            Self::Memory => vec![memory::measure(bench)?],
            Self::Remote => vec![remote::measure(bench)?],
        })
    }
}

/// A table's row: a label, and then figures with their intervals.
fn row(label: impl ToString, figures: impl IntoIterator<Item = Rounds>) -> Vec<String> {
    [label.to_string()].into_iter().chain(figures.into_iter().map(|figure| figure.estimate().to_string())).collect()
}
