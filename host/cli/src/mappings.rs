//! The user's mapping lines for gamepads, from flags and from SDL's environment variables.

use std::collections::BTreeMap;
use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use bytesize::ByteSize;
use usbstack_backend::DeviceInfo;
use usbstack_pad_mappings::{Mapping, built_in, parse_lines};

use crate::context::Context;
use crate::devices::name;
use crate::parts::read_at_most;
use crate::{complain, complain_once};

/// The driver that takes the lines.
pub const DRIVER: &str = "usbstack:hid-gamepad";
const SETTING: &str = "mappings";

const LINES_VARIABLE: &str = "SDL_GAMECONTROLLERCONFIG";
const FILE_VARIABLE: &str = "SDL_GAMECONTROLLERCONFIG_FILE";

/// The community's whole database has 0.6 MiB.
const MAX_FILE: ByteSize = ByteSize::mib(4);
/// Of one source. A file of another kind would fill the screen.
const MAX_NAMED_BAD_LINES: usize = 20;

type Ids = (u16, u16);

#[derive(Default)]
pub struct Mappings {
    /// Each pad's lines, from the last source that has any.
    usable: BTreeMap<Ids, Vec<Mapping>>,
    /// For a pad with lines that are of no use here: where the last of them is, and why.
    unusable: BTreeMap<Ids, (String, &'static str)>,
}

fn read_file(path: &Path) -> Result<String> {
    let bytes = File::open(path).and_then(|file| read_at_most(file, MAX_FILE));
    let bytes = bytes.with_context(|| format!("cannot read the mappings in {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

impl Mappings {
    /// `files` are those of `--mappings`.
    pub fn read(context: &Context, files: &[PathBuf]) -> Result<Self> {
        let mut mappings = Self::default();
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        if let Some(path) = variable(FILE_VARIABLE).map(PathBuf::from) {
            // It was set for other programs too, and SDL goes on without it.
            match read_file(&path) {
                Ok(text) => mappings.add(&path.display().to_string(), &text),
                Err(error) => complain(format_args!("{FILE_VARIABLE} is not used: {error:#}")),
            }
        }
        if let Some(text) = variable(LINES_VARIABLE) {
            mappings.add(LINES_VARIABLE, &text.to_string_lossy());
        }
        if let Some(text) = context.parts.settings.value(DRIVER, SETTING) {
            mappings.add(&format!("{DRIVER}.{SETTING}"), text);
        }
        for path in files {
            mappings.add(&path.display().to_string(), &read_file(path)?);
        }
        Ok(mappings)
    }

    fn add(&mut self, source: &str, text: &str) {
        let (mut usable, mut bad_lines) = (BTreeMap::<_, Vec<_>>::new(), 0);
        for (number, line) in parse_lines(text) {
            let place = format!("line {number} of {source}");
            match line {
                Ok(line @ Mapping { device: Some(ids), unusable: None, .. }) => {
                    usable.entry(ids).or_default().push(line)
                }
                Ok(Mapping { device: Some(ids), unusable: Some(why), .. }) => {
                    _ = self.unusable.insert(ids, (place, why))
                }
                Ok(_) => {}
                Err(fault) => {
                    bad_lines += 1;
                    if bad_lines <= MAX_NAMED_BAD_LINES {
                        complain(format_args!("{place} is skipped: {fault}"));
                    }
                }
            }
        }
        if bad_lines > MAX_NAMED_BAD_LINES {
            complain(format_args!("{} more bad lines of {source} are skipped", bad_lines - MAX_NAMED_BAD_LINES));
        }
        if usable.is_empty() && bad_lines == 0 {
            complain(format_args!("{source} has no mapping line for a USB pad on Linux"));
        }
        self.usable.extend(usable);
    }

    /// Whether a line of the user's or a built-in one is for this pad.
    pub fn cover(&self, ids @ (vendor, product): Ids) -> bool {
        self.usable.contains_key(&ids) || !built_in(vendor, product).is_empty()
    }

    /// Gives the lines to the driver, in the stacks that are composed from now on.
    pub fn offer(&self, context: &Context) {
        let lines = self.usable.values().flatten().map(|line| format!("{line}\n"));
        context.parts.settings.offer(DRIVER, SETTING, lines.collect());
    }

    /// Says so if the user has a line for this pad, and none is used. `reach_driver` is false if its stack takes none.
    pub fn warn_of_unused(&self, device: &DeviceInfo, reach_driver: bool) {
        let pad = name(device);
        match (self.usable.contains_key(&device.id()), self.unusable.get(&device.id())) {
            (true, _) if !reach_driver => {
                complain_once(format!("the mapping line for {pad} is not used: its driver takes none"))
            }
            (false, Some((place, why))) => complain_once(format!("{place} is not used for {pad}: {why}")),
            _ => {}
        }
    }
}
