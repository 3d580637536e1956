use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use usbstack_catalogue::is_package_name;

use crate::invocation::Usage;
use crate::{SUCCESS, Status};

/// Cargo's own folders beside a binary, and the project's second binary.
const TAKEN_NAMES: [&str; 5] = ["build", "deps", "examples", "incremental", "monolith"];

#[derive(clap::Args)]
pub struct Args {
    kind: Kind,
    /// The folder to make. Its last part names the project, as in my-driver
    #[arg(value_name = "NAME")]
    folder: PathBuf,
}

/// Each is a folder of `templates/new`.
#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Files of a disk, read-only
    FileSystem,
    /// A disk of a disk: a container, a partition scheme or a cipher
    BlockLayer,
    /// Disks of a USB device
    #[value(alias = "transport")]
    StorageTransport,
    /// A gamepad that is not HID
    #[value(alias = "pad")]
    GamepadTransport,
    /// A serial adapter
    #[value(alias = "serial")]
    SerialTransport,
    /// A program on a stick's files
    Application,
}

pub fn run(Args { kind, folder }: &Args) -> Result<Status> {
    let whole = std::path::absolute(folder).with_context(|| format!("cannot use {}", folder.display()))?;
    let name = whole.file_name().unwrap_or_default().to_string_lossy();
    let rule = "use lower-case words that start with a letter, joined by -, as in my-driver";
    ensure!(is_package_name(&format!("example:{name}")), Usage(format!("\"{name}\" cannot name a project; {rule}")));
    let is_taken = TAKEN_NAMES.contains(&&*name) || name.starts_with("usbstack");
    ensure!(!is_taken, Usage(format!("cargo or the project's libraries already use the name {name}")));
    let is_free = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => true,
        entries => entries.with_context(|| format!("cannot use {}", folder.display()))?.next().is_none(),
    };
    ensure!(is_free, "{} exists and is not empty", folder.display());

    let kind = kind.to_possible_value().expect("no kind is hidden");
    let files = usbstack_kit::project(kind.get_name(), &name);
    super::export::write_all(files.iter().map(|(path, bytes)| (folder.join(path), &**bytes)))?;
    writeln!(io::stdout(), "made {}; its README.md says how to build, test and run it", folder.display())?;
    Ok(SUCCESS)
}
