//! The command line. The `usbstack` command embeds these, so each flag is declared once.
//!
//! Commands and flags may be added, so only the parser makes these types:
//!
//! ```compile_fail,E0639
//! usbstack_files::args::Cat { paths: Vec::new() };
//! ```

use bytesize::ByteSize;
use clap::builder::{ArgPredicate, NonEmptyStringValueParser, StringValueParser};
use clap::{Args, Parser, Subcommand};
use usbstack_storage::{OpenOptions, Selector};

pub use crate::filters::Filters;
pub use crate::operands::escape_operands;
use crate::operands::{NO_SOURCE, Source, moved_path, stick_path};

/// Reads and writes the files on a stick. A path on the stick starts with `::/`.
#[derive(Debug, Parser)]
#[command(name = "files")]
#[non_exhaustive]
pub struct Arguments {
    #[command(flatten)]
    pub disk: DiskArgs,
    /// The local zone in minutes east of UTC, for volumes that record none
    #[arg(long, global = true, value_name = "MINUTES", default_value_t = 0, allow_negative_numbers = true)]
    pub utc_offset: i16,
    /// While copying, print lines of "DONE TOTAL" in bytes
    #[arg(long, global = true)]
    pub progress: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Clone, Copy, Debug, Default, Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct DiskArgs {
    /// Use this logical unit of the stick [default: the first with a medium]
    #[arg(long, global = true, value_name = "N")]
    pub lun: Option<u8>,
    /// Use this partition, numbered as Linux does; 0 is the whole unit [default: the first readable data volume;
    /// format needs it if there are several]
    #[arg(long, global = true, value_name = "N")]
    pub partition: Option<u32>,
    /// Move up to this much in one storage command [default: 120K, or 1M at SuperSpeed]
    #[arg(long, global = true, value_name = "SIZE", value_parser = size::<u32>)]
    pub max_transfer: Option<u32>,
}

impl DiskArgs {
    pub fn selector(&self) -> Selector {
        Selector { drive: None, unit: self.lun, partition: self.partition }
    }

    pub fn options(&self, write: bool) -> OpenOptions {
        OpenOptions { write, max_transfer: self.max_transfer }
    }
}

/// Parses a size such as `4096`, `120K` or `1MiB`. As in coreutils, `K` is 1024 and `KB` is 1000.
pub fn size<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let unit = if text.ends_with(['k', 'K', 'm', 'M', 'g', 'G', 't', 'T']) { "iB" } else { "" };
    let size: ByteSize = format!("{text}{unit}").parse().map_err(|_| "expected a size such as 4096, 120K or 1M")?;
    size.0.try_into().map_err(|_| "too large".into())
}

#[derive(Debug, Subcommand)]
#[non_exhaustive]
pub enum Command {
    /// List files on a stick
    Ls(Ls),
    /// Print files from a stick
    Cat(Cat),
    /// Print the SHA-256 of files on a stick, as sha256sum does
    Sum(Sum),
    /// Copy files from or to a stick
    Cp(Cp),
    /// Make folders on a stick
    Mkdir(Mkdir),
    /// Delete files on a stick
    Rm(Rm),
    /// Rename or move files on a stick
    Mv(Mv),
    /// Erase a stick's volume and make an empty file system
    Format(Format),
}

impl Command {
    pub fn writes(&self) -> bool {
        match self {
            Self::Ls(_) | Self::Cat(_) | Self::Sum(_) => false,
            Self::Cp(cp) => on_stick(&cp.target),
            Self::Mkdir(_) | Self::Rm(_) | Self::Mv(_) | Self::Format(_) => true,
        }
    }
}

/// Whether an argument is a path on the stick.
pub fn on_stick(path: &str) -> bool {
    path.starts_with("::")
}

#[derive(Debug, Args)]
#[non_exhaustive]
pub struct Ls {
    /// Show attributes, sizes and times
    #[arg(short, long)]
    pub long: bool,
    /// List subfolders too
    #[arg(short = 'R', long)]
    pub recursive: bool,
    /// Print a line of JSON for each entry
    #[arg(long)]
    pub json: bool,
    #[arg(value_name = "::/PATH", default_value = "::/")]
    pub paths: Vec<String>,
}

#[derive(Debug, Args)]
#[non_exhaustive]
pub struct Cat {
    #[arg(value_name = "::/PATH", required = true)]
    pub paths: Vec<String>,
}

#[derive(Debug, Args)]
#[non_exhaustive]
pub struct Sum {
    /// Sum the files in folders
    #[arg(short, short_alias = 'R', long)]
    pub recursive: bool,
    /// Print a line of JSON for each file
    #[arg(long)]
    pub json: bool,
    #[arg(value_name = "::/PATH", required = true)]
    pub paths: Vec<String>,
}

#[derive(Debug, Args)]
#[non_exhaustive]
pub struct Cp {
    /// Copy folders and what is in them
    #[arg(short, short_alias = 'R', long)]
    pub recursive: bool,
    #[command(flatten)]
    pub filters: Filters,
    /// Print each file and folder as it is copied
    #[arg(short, long)]
    pub verbose: bool,
    /// Pass over files that the target has
    #[arg(short, long)]
    pub no_clobber: bool,
    /// Pass over files that the target has, unless the source is newer
    #[arg(short, long)]
    pub update: bool,
    /// Afterwards read each copy back, and each source on a stick again, and compare
    #[arg(long)]
    pub verify: bool,
    /// Keep a file that has bad sectors as NAME.salvaged.EXT, with zeros in their place
    #[arg(long)]
    pub salvage: bool,
    /// A path on the stick starts with ::/, and may have wildcards; - is stdin
    #[arg(value_name = "SOURCE", required = true, value_parser = Source(StringValueParser::new()))]
    #[arg(default_value_if("target", ArgPredicate::IsPresent, NO_SOURCE))]
    pub sources: Vec<String>,
    /// A folder to copy into, or a name for the one source
    #[arg(value_name = "TARGET", value_parser = NonEmptyStringValueParser::new())]
    pub target: String,
}

#[derive(Debug, Args)]
#[non_exhaustive]
pub struct Mkdir {
    /// Make missing parents, and accept a folder that exists
    #[arg(short, long)]
    pub parents: bool,
    #[arg(value_name = "::/PATH", required = true, value_parser = stick_path)]
    pub paths: Vec<String>,
}

#[derive(Debug, Args)]
#[non_exhaustive]
pub struct Rm {
    /// Delete folders and what is in them
    #[arg(short, short_alias = 'R', long)]
    pub recursive: bool,
    /// Accept a path that does not exist
    #[arg(short, long)]
    pub force: bool,
    #[arg(value_name = "::/PATH", required = true, value_parser = stick_path)]
    pub paths: Vec<String>,
}

#[derive(Debug, Args)]
#[non_exhaustive]
pub struct Mv {
    #[arg(value_name = "::/SOURCE", required = true, value_parser = Source(moved_path))]
    #[arg(default_value_if("target", ArgPredicate::IsPresent, NO_SOURCE))]
    pub sources: Vec<String>,
    /// A folder to move into, or a name for the one source
    #[arg(value_name = "::/TARGET", value_parser = moved_path)]
    pub target: String,
}

#[derive(Debug, Args)]
#[non_exhaustive]
pub struct Format {
    /// The volume's name
    #[arg(short = 'L', long, default_value = "", hide_default_value = true)]
    pub label: String,
    /// The file system: exfat, fat12, fat16, fat32, or fat (also vfat) for the FAT that suits the size
    #[arg(short = 't', long = "type", value_name = "TYPE", default_value = "exfat")]
    pub format: String,
    /// The unit in which files take up space, a power of two such as 32K [default: one that suits the size]
    #[arg(long, value_name = "SIZE", value_parser = size::<u32>)]
    pub cluster_size: Option<u32>,
    /// Do not ask first
    #[arg(short, long)]
    pub yes: bool,
}
