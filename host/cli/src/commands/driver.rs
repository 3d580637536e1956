//! `usbstack driver add`, `list` and `remove`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Subcommand;
use serde_json::json;
use usbstack_builtins::COMPONENTS;
use usbstack_catalogue::{Catalogue, Driver, IdPattern, Kind, Origin, is_package_name, local_package};
use usbstack_text::{printable, printable_json};

use super::audit::powers;
use crate::invocation::Invocation;
use crate::parts::{self, store};
use crate::{SUCCESS, Status, terminal};

#[derive(Subcommand)]
enum Action {
    /// Keep a copy of a driver for every command, after showing what it may touch
    Add {
        /// A component
        file: PathBuf,
        /// For a transport, also allow it devices with these ids
        #[arg(short = 'd', long, alias = "device", value_name = "VID:PID", value_delimiter = ',')]
        allow: Vec<IdPattern>,
        /// Do not ask before allowing a transport its devices
        #[arg(short, long)]
        yes: bool,
        /// Replace a different driver of the same name
        #[arg(short, long)]
        force: bool,
    },
    /// List the built-in drivers and those that you keep
    List {
        /// Print a line of JSON for each driver
        #[arg(long)]
        json: bool,
        /// List this driver too
        #[arg(long, value_name = "FILE")]
        driver: Vec<PathBuf>,
    },
    /// Stop keeping a driver
    Remove {
        /// Its name, as `usbstack driver list` shows it
        name: String,
    },
}

#[derive(Subcommand)]
enum Group {
    /// Keep your own drivers, and list all of them
    #[command(subcommand)]
    Driver(Action),
}

pub fn command() -> clap::Command {
    Group::augment_subcommands(clap::Command::new("")).find_subcommand("driver").expect("it was just added").clone()
}

pub fn run(invocation: &Invocation) -> Result<Status> {
    let Group::Driver(action) = invocation.as_subcommand();
    match action {
        Action::Add { file, allow, yes, force } => add(&file, allow, yes, force)?,
        Action::List { json, driver } => list(json, &driver)?,
        Action::Remove { name } => remove(&name)?,
    }
    Ok(SUCCESS)
}

fn joined(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// What the driver gets to work on.
fn reach(driver: &Driver) -> String {
    match driver.kind() {
        Kind::FileSystem | Kind::BlockLayer => {
            "the blocks of any stick that it is tried on; it can change them only in a command that writes".into()
        }
        Kind::VolumeLayer => "the files of every volume".into(),
        kind if kind.takes().is_some() => {
            format!("what crosses `{}` in a stack that it is part of", kind.takes().unwrap_or_default())
        }
        _ if driver.confirmed.is_empty() => {
            "only a device that you name with -d or --allow, and never a keyboard".into()
        }
        _ => format!(
            "any device with the ids {}, or that you name with -d or --allow, but never a keyboard",
            joined(&driver.confirmed)
        ),
    }
}

/// A heading, and lines of a name and a value.
fn show(driver: &Driver, extra: &[(&str, String)]) -> io::Result<()> {
    let (own, out) = (&driver.description, &mut io::stdout().lock());
    let origin = if driver.is_added() { "added" } else { "built in" };
    let summary = if own.summary.is_empty() { String::new() } else { format!(": {:.200}", own.summary) };
    writeln!(out, "{}", printable(&format!("{} ({}, {origin}){summary}", own.name, own.kind)))?;
    let matches = match driver.kind() {
        _ if own.has_signature() => joined(&own.matches()),
        Kind::FileSystem | Kind::BlockLayer => parts::ASKED_LAST.into(),
        _ => "it has no signature".into(),
    };
    let settings = own.settings.iter().map(|(key, help)| ("setting", format!("{key}: {help:.200}")));
    let secret = own.secret.then(|| ("secret", "it needs a key or a passphrase".into()));
    let mut lines = [("matches", matches)].into_iter().chain(settings).chain(secret).chain(extra.iter().cloned());
    lines.try_for_each(|(name, value)| writeln!(out, "  {name:10} {}", printable(&value)))
}

fn add(file: &Path, allow: Vec<IdPattern>, yes: bool, force: bool) -> Result<()> {
    let mut driver = Driver::added(file, parts::read(file)?, Origin::Kept)?;
    parts::check_slot(&driver).with_context(|| file.display().to_string())?;
    let (package, is_transport) = (driver.package().to_owned(), driver.kind().takes().is_none());
    ensure!(is_transport || allow.is_empty(), "{package} is a {}; only a transport gets devices", driver.kind());
    let differs = store::bytes_of(&package).is_some_and(|kept| kept != *driver.bytes);
    ensure!(force || !differs, "you keep a different driver named {package}; pass --force to replace it");
    if is_transport {
        driver.confirmed = [&driver.description.ids[..], &allow].concat();
    }
    show(&driver, &[("powers", powers(&driver.part()?, "REFUSED")), ("may touch", reach(&driver))])?;
    if !driver.confirmed.is_empty() && !yes {
        ensure!(terminal::is_attended(), "a transport can do anything to its devices; pass --yes to allow it these");
        ensure!(terminal::confirm("It can do anything to those devices. Keep it?")?, "nothing was changed");
    }
    store::keep(&driver)?;
    Ok(writeln!(io::stdout(), "kept {package} in {}", store::folder()?.display())?)
}

fn list(as_json: bool, given: &[PathBuf]) -> Result<()> {
    for driver in parts::catalogue(given, &[], |_| false)?.drivers() {
        let (own, confirmed) = (&driver.description, Vec::from_iter(driver.confirmed.iter().map(IdPattern::to_string)));
        if !as_json {
            show(driver, Vec::from_iter((!confirmed.is_empty()).then(|| ("allowed", joined(&confirmed)))).as_slice())?;
            continue;
        }
        let line = json!({
            "name": own.name, "kind": own.kind, "summary": own.summary, "built_in": !driver.is_added(),
            "matches": own.matches(), "formats": own.formats, "settings": own.settings, "secret": own.secret,
            "allowed": confirmed,
        });
        writeln!(io::stdout(), "{}", printable_json(&line.to_string()))?;
    }
    Ok(())
}

fn remove(name: &str) -> Result<()> {
    // One with no description goes by its file's name.
    let package = if is_package_name(name) { name.into() } else { local_package(Path::new(name)) };
    if Catalogue::described(COMPONENTS, usbstack_builtins::DESCRIPTIONS)?.get(&package).is_some() {
        bail!("{package} is built in, and cannot be removed");
    }
    ensure!(store::remove(&package)?, "you keep no driver named {name}; `usbstack driver list` shows the names");
    Ok(())
}
