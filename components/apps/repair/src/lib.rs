//! The repair application: mends a volume, and says what it did.

mod report;

use std::io::{ErrorKind, Write};

use usbstack_app::wasip2::clocks::wall_clock;
use usbstack_app::{FAILURE, Output, Status, fail, kind_name};
use usbstack_files::args::DiskArgs;
use usbstack_storage::{Repair, RepairOptions, Timestamp};

use report::Verdict;

/// Repair a stick's volume, keeping all that can be read
#[derive(Clone, Copy, Debug, Default, clap::Args)]
#[non_exhaustive]
pub struct Options {
    /// Write nothing, and say what would be done; exit with 0 only if the volume is sound
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Print the report as one line of JSON
    #[arg(long)]
    pub json: bool,
}

/// Repair a stick's volume, keeping all that can be read
#[derive(Debug, clap::Parser)]
#[command(name = "repair")]
#[non_exhaustive]
pub struct Arguments {
    /// The flags that the `usbstack` command embeds.
    #[command(flatten)]
    pub options: Options,
    /// Which volume to repair.
    #[command(flatten)]
    pub disk: DiskArgs,
    /// The local zone in minutes east of UTC, for volumes that record none
    #[arg(long, value_name = "MINUTES", default_value_t = 0, allow_negative_numbers = true)]
    pub utc_offset: i16,
}

/// Repairs the volume and prints the report.
pub fn run(driver: &impl Repair, arguments: Arguments) -> Status {
    let Arguments { options: Options { dry_run, json }, disk, utc_offset } = arguments;
    let seconds = wall_clock::now().seconds.try_into().unwrap_or(i64::MAX);
    let now = Timestamp { seconds, nanoseconds: 0, utc_offset: Some(utc_offset) };
    let report = match driver.repair(disk.selector(), RepairOptions { dry_run, now, max_transfer: disk.max_transfer }) {
        Ok(report) => report,
        Err(error) => {
            fail(&kind_name(error.kind), None, format_args!("cannot repair: {error}"));
            return FAILURE;
        }
    };
    let text = if json { report::json(&report, dry_run) } else { report::text(&report, dry_run) };
    let mut out = Output::stdout();
    if let Err(error) = out.write_all(text.as_bytes()).and_then(|()| out.flush())
        && error.kind() != ErrorKind::BrokenPipe
    {
        fail("io", None, format_args!("cannot write to stdout: {error}"));
        return FAILURE;
    }
    let verdict = Verdict::of(&report, dry_run);
    if verdict == Verdict::Damaged {
        fail("damaged", None, "not all could be mended; copy off what matters with `usbstack cp -r ::/ FOLDER`");
    }
    verdict.status()
}
