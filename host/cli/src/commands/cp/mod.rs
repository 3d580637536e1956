//! `usbstack cp`: the grants, the manifest, and a run of the application for each volume.

mod second_stick;

use std::collections::BTreeSet;
use std::fs;
use std::io::{IsTerminal, stderr};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use usbstack_app::error_line;
use usbstack_catalogue::FILES;
use usbstack_files::args::{Cp, on_stick};
use usbstack_files::host;
use usbstack_files::shared::windows_flaw;
use usbstack_storage::ErrorKind;

use self::second_stick::SecondStick;
use super::files;
use crate::context::Context;
use crate::feed::{Feed, Pipe};
use crate::frames::{self, FilesListener, Manifest};
use crate::invocation::{Invocation, Usage};
use crate::staging::{self, InUse};
use crate::stick::report::{Device, Report, Volume};
use crate::stick::{self, Stick, Wiring};
use crate::{FAILURE, SUCCESS, Status, TRAPPED, advice, complain, failure, progress};

#[derive(clap::Args)]
pub struct Args {
    /// Write JSON lines on the stick, its volume, and each file with its SHA-256 and outcome; - is stdout
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// Copy from every volume of the stick, each into a folder of its own in TARGET
    #[arg(long, conflicts_with = "partition")]
    all_volumes: bool,
    /// Give local copies only names that Windows can hold, as is always done there
    #[arg(long)]
    windows_names: bool,
    #[command(flatten)]
    second: second_stick::SecondArgs,
}

struct Job<'a> {
    invocation: &'a Invocation,
    cp: &'a Cp,
    in_use: Vec<InUse<'a>>,
    manifest: Option<Manifest>,
    has_device_line: bool,
    has_windows_names: bool,
    /// With `--all-volumes`, the packages that read any volume.
    drivers: BTreeSet<String>,
}

pub fn run(invocation: &Invocation) -> Result<Status> {
    let (mut cp, args): (Cp, Args) = (invocation.get(), invocation.get());
    if cfg!(windows) {
        cp.sources = cp.sources.into_iter().flat_map(staging::expand_wildcards).collect();
    }
    check(&cp, &args)?;
    if cp.target == "-" {
        complain("warning: the target is a file named -, not stdout; `usbstack cat` prints a file");
    }
    if cp.sources.iter().any(|source| source == "-" && !staging::is_stdin(source)) {
        complain("warning: the source is the local file named -, not stdin");
    }
    Context::with(invocation, |context| {
        let sources = cp.sources.iter().filter(|source| !on_stick(source)).map(|source| ("source", source.as_ref()));
        let own = [(staging::IMAGE, &args.second.to_image), (staging::MANIFEST, &args.manifest)];
        let [image, manifest] = own.map(|(role, path)| Some((role, path.as_deref().filter(|path| *path != "-")?)));
        let mut in_use = Vec::from_iter(context.files_in_use().into_iter().chain(image));
        context.devices.refuse_capture_onto(sources.clone().chain(image).chain(manifest))?;
        staging::refuse_stdout_onto(&in_use)?;
        image.map_or(Ok(()), |(_, path)| staging::refuse_output_onto(path, &context.files_in_use()))?;
        if let Some((_, path)) = manifest {
            let others = in_use.iter().copied().chain(sources).chain([("target", cp.target.as_ref())]);
            staging::refuse_output_onto(path, &Vec::from_iter(others))?;
        }
        in_use.extend(manifest);
        let manifest = args.manifest.as_deref().map(Manifest::create).transpose()?;
        let (has_windows_names, drivers) = (args.windows_names, BTreeSet::new());
        let mut job = Job { invocation, cp: &cp, in_use, manifest, has_device_line: false, has_windows_names, drivers };
        let status = job.run(context, &args).unwrap_or_else(|error| job.report(&error));
        job.manifest.map_or(Ok(()), |manifest| manifest.finish(status)).map(|()| status)
    })
}

fn check(Cp { sources, target, .. }: &Cp, args: &Args) -> Result<()> {
    let (local, has_second) = (sources.iter().find(|source| !on_stick(source)), args.second.is_given());
    let mistake = match (local, on_stick(target)) {
        (Some(source), false) => format!("neither {source} nor {target} is on the stick; a path there starts with ::/"),
        (None, false) if has_second => format!("{target} is not on the second stick; a path there starts with ::/"),
        (Some(source), true) if has_second || args.all_volumes => {
            format!("{source} is not on the stick, which is what this copies from")
        }
        (None, true) if args.all_volumes && !has_second => {
            "--all-volumes copies to a local folder or a second stick".into()
        }
        (_, true) if args.windows_names => "--windows-names is for a copy to a local folder".into(),
        (_, false) if cfg!(windows) || args.windows_names => {
            let path = Path::new(target);
            let name = path.file_name().filter(|_| !path.is_dir());
            let Some(flaw) = name.and_then(|name| windows_flaw(&name.to_string_lossy())) else { return Ok(()) };
            format!("{target} cannot be the target: {flaw}")
        }
        _ => return Ok(()),
    };
    bail!(Usage(mistake))
}

impl Job<'_> {
    fn run(&mut self, context: &Context, args: &Args) -> Result<Status> {
        let second = args.second.context(context)?;
        let second =
            second.as_ref().map(|second| SecondStick::find(second, &args.second, self.invocation)).transpose()?;
        let context = &second.as_ref().map_or_else(|| context.clone(), |second| second.hidden_from(context));
        if args.all_volumes {
            return self.copy_each_volume(context, second.as_ref());
        }
        self.copy(context, second.as_ref(), &self.cp.target)
    }

    /// Tells of an error, in the manifest too, and gives its exit code.
    fn report(&mut self, error: &anyhow::Error) -> Status {
        let line = error_line(&failure::kind_of(error), None, advice::on_failure(error)).parse();
        // If the manifest cannot be written, its last line will fail too.
        _ = self.manifest.as_mut().zip(line.ok()).map(|(manifest, line)| manifest.add(&line));
        failure::report(error)
    }

    fn copy_each_volume(&mut self, context: &Context, second: Option<&SecondStick>) -> Result<Status> {
        let Report { units, error, .. } = Report::of(context, false)?;
        error.map_or(Ok(()), Err)?;
        let volumes = units.iter().flat_map(|unit| &unit.volumes);
        self.drivers = volumes.flat_map(|volume| volume.layers.iter().chain(&volume.driver)).cloned().collect();
        let (mut status, mut tried) = (SUCCESS, 0);
        for unit in &units {
            if let Some(error) = unit.error.as_ref().filter(|_| !unit.is_empty) {
                status = self.report(&anyhow!(ErrorKind::Damaged.because(format!("unit {}: {error}", unit.lun))));
            }
            // A hybrid ISO's first partition can be the whole volume again.
            let whole = unit.volumes.iter().find(|volume| volume.partition == 0 && volume.driver.is_some());
            let repeats =
                |volume: &Volume| volume.partition != 0 && whole.is_some_and(|whole| whole.start == volume.start);
            for volume in unit.volumes.iter().filter(|volume| volume.may_hold_files() && !repeats(volume)) {
                let name = match (unit.lun, volume.partition) {
                    (lun, 0) => format!("unit{lun}"),
                    (lun, number) => format!("unit{lun}-partition{number}"),
                };
                let copied = match &volume.driver {
                    None => Err(ErrorKind::Unrecognized
                        .because(format!("not copied: {}", volume.error.as_deref().unwrap_or("it cannot be read")))
                        .into()),
                    Some(_) => {
                        let context =
                            Context { takes_all_volumes: true, ..context.on(Some(unit.lun), Some(volume.partition)) };
                        let target = format!("{}/{name}", self.cp.target.trim_end_matches('/'));
                        let made = if second.is_some() { Ok(()) } else { make_folder(Path::new(&target)) };
                        made.and_then(|()| self.copy(&context, second, &target))
                    }
                };
                tried += 1;
                if let Ok(FAILURE | TRAPPED) = copied {
                    complain(format_args!("the problems above are on {name}"));
                }
                // Each volume has a new sandbox, so a trap costs only its own.
                match copied.context(name).unwrap_or_else(|error| self.report(&error)) {
                    own @ (SUCCESS | FAILURE | TRAPPED) => status = status.max(own),
                    ending => return Ok(ending),
                }
            }
        }
        ensure!(tried > 0 || status != SUCCESS, ErrorKind::NoDisk.because("the stick has no volume"));
        Ok(status)
    }

    fn copy(&mut self, context: &Context, second: Option<&SecondStick>, target: &str) -> Result<Status> {
        let wiring = stick::wiring(context, FILES, on_stick(target) && second.is_none())?;
        if !std::mem::replace(&mut self.has_device_line, true) {
            let arguments = Vec::from_iter(std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()));
            let left_out = if context.takes_all_volumes { &Some(Vec::new()) } else { &wiring.others };
            let run = json!({
                "type": "device", "time": jiff::Timestamp::now().to_string(), "usbstack": env!("CARGO_PKG_VERSION"),
                "arguments": arguments, "other_volumes": left_out,
            });
            self.record_device(&wiring.stick, run)?;
            second.map_or(Ok(()), |second| self.record_device(&second.stick, json!({ "type": "target-device" })))?;
        }
        match second {
            Some(second) => {
                second.serve(|requests, replies| self.run_stack(context, wiring, target, Some((requests, replies))))
            }
            None => self.run_stack(context, wiring, target, None),
        }
    }

    /// Writes `line` with the stick's own fields added.
    fn record_device(&mut self, stick: &Stick<'_>, mut line: Value) -> Result<()> {
        let Some(manifest) = &mut self.manifest else { return Ok(()) };
        for (key, value) in json!(Device::of(stick)).as_object().into_iter().flatten() {
            line[key] = value.clone();
        }
        manifest.add(&line)
    }

    fn run_stack(
        &mut self,
        context: &Context,
        wiring: Wiring<'_>,
        target: &str,
        peer: Option<(Pipe, Feed)>,
    ) -> Result<Status> {
        let Wiring { stick, file, selector, .. } = wiring;
        let stack = context.parts.load_beside(file, |package| self.drivers.contains(package))?;
        let mut arguments = files::arguments(self.invocation, selector);
        if stderr().is_terminal() {
            arguments.enable("progress");
        }
        arguments.operands =
            self.cp.sources.iter().map(String::as_str).chain([target]).map(staging::for_guest).collect();
        let (mut io, (requests, replies)) = (files::io(arguments), peer.unzip());
        let staged = staging::grant_folders(&mut io.wasi, self.cp, target, &self.in_use)?;
        staging::tell_name_rules(&mut io.wasi, self.has_windows_names);
        let variables = [
            (host::PEER, requests.is_some()),
            (host::MANIFEST, self.manifest.is_some()),
            (host::MAKE_TARGET, context.takes_all_volumes),
        ];
        variables.into_iter().filter(|(_, is_set)| *is_set).for_each(|(name, _)| _ = io.wasi.env(name, "1"));
        #[cfg(unix)]
        crate::write_behind::offer(&mut io);
        if let Some(replies) = replies {
            io.feed(replies);
        } else if self.cp.sources.iter().any(|source| staging::is_stdin(source)) {
            io.feed(context.stdin()?);
        }
        let (bar, mut listener) = (progress::attach(&mut io.wasi), None);
        if self.cp.verbose || requests.is_some() || self.manifest.is_some() {
            listener = Some(frames::attach(&mut io.wasi, FilesListener::for_cp(bar, self.manifest.take(), requests)));
        } else if let Some(bar) = bar {
            progress::follow_stdout(&mut io.wasi, bar);
        }
        let status = context.runner.run(&stack, &stick.granted(), io);
        let heard = listener.map_or(Ok(()), |listener| {
            let (listener, heard) = listener.detach();
            self.manifest = listener.manifest;
            heard.and(self.manifest.as_mut().map_or(Ok(()), Manifest::end_run))
        });
        staged.map(staging::Staged::finish).transpose()?;
        let status = heard.and(status)?;
        ensure!(
            status != SUCCESS || self.manifest.as_ref().is_none_or(Manifest::has_volume),
            "copied, but this stack's application writes no manifest"
        );
        Ok(status)
    }
}

/// With the folder that holds it, but no further parent.
fn make_folder(path: &Path) -> Result<()> {
    let missing = [staging::parent(path), path].into_iter().filter(|folder| !folder.is_dir());
    missing
        .into_iter()
        .try_for_each(|folder| fs::create_dir(folder).with_context(|| format!("cannot make {}", folder.display())))
}
