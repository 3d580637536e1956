//! The components that a stack can be made of, as the user's flags leave them, and composing them.

mod file;
mod loaded;
mod settings;
pub mod store;
mod unused;
mod usual;

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use usbstack_builtins::{COMPONENTS, component};
use usbstack_catalogue::{Catalogue, Driver, Origin};
use usbstack_compose::{Application, Audit, Composer, Part, Slot};

pub use self::file::{StackFile, Text, is_command, read, read_at_most};
pub use self::loaded::Loaded;
use self::settings::{SettingArgs, Settings};
pub use self::unused::ASKED_LAST;
use self::usual::Usual;
use crate::{complain, complain_once};

const EXFAT_BASIC_LIMITS: &str = "exfat-basic is an example for fresh images: it cannot write, silently stops listing \
    at a deleted entry, takes a file's valid length for its size, and gives no times";

#[derive(Default, clap::Args)]
pub struct PartArgs {
    /// Add a driver, which is used where it matches the device or the volume
    #[arg(long, value_name = "FILE")]
    pub driver: Vec<PathBuf>,
    /// Use this wiring in place of the one that the device would get
    #[arg(long, value_name = "FILE.wac")]
    stack: Option<PathBuf>,
    /// Swap a component, or supply one. FILE may also be a built-in's name, such as uas
    #[arg(long, value_name = "PACKAGE=FILE", value_parser = parse_dep)]
    dep: Vec<(String, String)>,
    /// Let a component import more than its slot allows
    #[arg(long, value_name = "PACKAGE")]
    trust: Vec<String>,
    #[command(flatten)]
    pub settings: SettingArgs,
    /// Afterwards, print what crossed each link, and the time in each part
    #[arg(long)]
    stats: bool,
    /// As `--dep`, for packages that the command itself brings.
    #[arg(skip)]
    pub supplied: Vec<(String, Cow<'static, [u8]>)>,
}

fn parse_dep(text: &str) -> Result<(String, String)> {
    let (package, file) = text.split_once('=').context("expected PACKAGE=FILE, as in usbstack:exfat=my.wasm")?;
    Ok((package.into(), file.into()))
}

pub struct Parts {
    pub catalogue: Catalogue,
    pub settings: Settings,
    /// The file of `--stack`.
    pub own_stack: Option<PathBuf>,
    files: Vec<(&'static str, PathBuf)>,
    deps: Vec<(String, Cow<'static, [u8]>)>,
    trusted: Vec<String>,
    stats: bool,
    /// The packages of the trials so far.
    tried: RefCell<BTreeSet<String>>,
}

/// Refuses a driver that would be refused in any stack.
pub fn check_slot(driver: &Driver) -> Result<()> {
    let (part, package) = (driver.part()?, driver.package());
    if let Some((import, power)) = part.excess().min_by_key(|(_, power)| *power) {
        bail!("{package} imports {}, but its slot ({}) may not have {power}", import.interface, part.slot);
    }
    Ok(())
}

/// The built-in drivers, those that the user keeps, and the files that are `given`.
pub fn catalogue(given: &[PathBuf], trusted: &[String], has_secret: impl Fn(&str) -> bool) -> Result<Catalogue> {
    let mut catalogue = Catalogue::described(COMPONENTS, usbstack_builtins::DESCRIPTIONS)?;
    store::kept().into_iter().for_each(|driver| _ = catalogue.add(driver));
    for file in given {
        ensure!(
            StackFile::application_on_volume(file).is_none(),
            "{}: it is not a driver but an application; `usbstack run` runs it on a stick",
            file.display()
        );
        let driver = Driver::added(file, read(file)?, Origin::Given)?;
        let (package, file) = (driver.package().to_owned(), file.display());
        if !trusted.contains(&package) {
            check_slot(&driver).map_err(|error| {
                anyhow::anyhow!("{file}: {error}; if you mean to allow that, pass --trust {package}")
            })?;
        }
        match catalogue.add(driver) {
            Some(other) if other.origin == Origin::Given => bail!("{file} is {package}, and so is an earlier --driver"),
            Some(_) if has_secret(&package) => {
                bail!("{file} and a driver that you keep are both {package}, so it is not clear whose the key is")
            }
            Some(_) => complain(format_args!("{file} takes the place of the {package} that you keep")),
            None => {}
        }
    }
    Ok(catalogue)
}

impl Parts {
    pub fn new(PartArgs { driver, stack, dep, trust, settings, stats, supplied }: PartArgs) -> Result<Self> {
        let mut files = Vec::from_iter(driver.iter().map(|file| ("driver", file.clone())));
        files.extend(stack.iter().map(|file| ("stack", file.clone())));
        files.extend(settings.key_files().map(|file| ("key file", file.into())));
        let mut deps = supplied;
        for (package, file) in dep {
            let bytes = match component(file.strip_prefix("usbstack:").unwrap_or(&file)) {
                Some(built_in) => Cow::Borrowed(built_in),
                None => {
                    files.push(("component", file.clone().into()));
                    Cow::Owned(read(Path::new(&file)).with_context(|| format!("cannot supply {package}"))?)
                }
            };
            deps.push((package, bytes));
        }
        let catalogue = catalogue(&driver, &trust, |package| settings.has_secret_for(package))?;
        let settings = Settings::new(settings, &catalogue, deps.iter().map(|(package, _)| package.as_str()))?;
        Ok(Self {
            catalogue,
            settings,
            own_stack: stack,
            files,
            deps,
            trusted: trust,
            stats,
            tried: RefCell::default(),
        })
    }

    /// For the second stick of a copy. It has the same drivers, but no wiring, setting or key of the first.
    pub fn for_second_stick(&self) -> Result<Self> {
        let driver = self.files().filter(|(role, _)| *role == "driver").map(|(_, file)| file.into()).collect();
        let is_driver = |package: &&String| self.catalogue.get(package).is_some_and(Driver::is_added);
        let trust = self.trusted.iter().filter(is_driver).cloned().collect();
        Self::new(PartArgs { driver, trust, stats: self.stats, ..PartArgs::default() })
    }

    /// Each file that a flag names, and what it is for.
    pub fn files(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        self.files.iter().map(|(role, path)| (*role, path.as_path()))
    }

    /// The packages of `--dep`, and those that the command brings.
    pub fn replaced(&self) -> impl Iterator<Item = &str> {
        self.deps.iter().map(|(package, _)| package.as_str())
    }

    /// Whether `--dep` or `--trust` names the package.
    pub fn is_named(&self, package: &str) -> bool {
        self.deps.iter().map(|(name, _)| name).chain(&self.trusted).any(|name| name == package)
    }

    /// A stack must use the `--dep`s for which `is_required` holds.
    fn composer(&self, is_required: impl Fn(&str) -> bool) -> Composer {
        let mut composer = self.trusted.iter().fold(Composer::new(COMPONENTS), Composer::trust);
        for driver in self.catalogue.drivers().filter(|driver| driver.is_added()) {
            composer = composer.offer(driver.package(), driver.bytes.clone());
        }
        self.deps.iter().fold(composer, |composer, (package, bytes)| match is_required(package) {
            true => composer.dep(package, bytes.clone()),
            false => composer.offer(package, bytes.clone()),
        })
    }

    fn counting(&self, composer: Composer) -> Composer {
        if self.stats { composer.count_links() } else { composer }
    }

    /// `None` if any flag may change the stack, or has to be held against it.
    fn as_usual(&self, text: &Text) -> Result<Option<Loaded>> {
        let has_flags = self.stats || !self.deps.is_empty() || !self.trusted.is_empty() || !self.settings.is_empty();
        if has_flags || self.given().next().is_some() {
            return Ok(None);
        }
        let Some(usual) = Usual::of(text) else { return Ok(None) };
        Ok(Some(Loaded::usual(&text.name, self.settings.services_of_built_ins(usual.packages())?, usual)))
    }

    /// A stack that only looks, before the one that does the work is chosen.
    pub fn compose_trial(&self, text: &Text) -> Result<Loaded> {
        if let Some(usual) = self.as_usual(text)? {
            return Ok(usual);
        }
        let stack = self.composer(|_| false).host_services().compose(&text.name, &text.source)?;
        self.tried.borrow_mut().extend(stack.parts().iter().map(|part| part.package.clone()));
        Ok(Loaded::composed(&text.name, self.settings.services(stack.parts())?, stack, false))
    }

    /// For a command that runs only trials: tells of the flags that none of them used.
    pub fn review_trials(&self) -> Result<()> {
        let tried = self.tried.borrow();
        let deps = self.deps.iter().map(|(package, _)| ("dep", package));
        for (flag, package) in deps
            .chain(self.trusted.iter().map(|package| ("trust", package)))
            .filter(|(_, package)| !tried.contains(*package))
        {
            complain(format_args!("--{flag} {package} has no effect: no stack had such a part"));
        }
        if self.stats {
            complain("--stats has no effect on a command that only looks");
        }
        self.tell_untried();
        self.settings.review(&[], &self.catalogue, |package| tried.contains(package))
    }

    /// Counts a driver as tried, where a trial could only fail.
    pub fn note_tried(&self, package: &str) {
        self.tried.borrow_mut().insert(package.into());
    }

    /// Tells of each `--driver` with a signature that was asked about no volume.
    pub fn tell_untried(&self) {
        for driver in self.given().filter(|driver| !self.tried.borrow().contains(driver.package())) {
            if !driver.description.signatures.is_empty() {
                complain_once(format!("{} is not used: {}", driver.package(), unused::no_volume_came(driver)));
            }
        }
    }

    /// Those of `--driver`.
    fn given(&self) -> impl Iterator<Item = &Driver> {
        self.catalogue.drivers().filter(|driver| driver.origin == Origin::Given)
    }

    /// The stack that does a command's work.
    pub fn compose(&self, text: &Text) -> Result<Loaded> {
        self.compose_beside(text, |_| false)
    }

    /// As [`compose`](Self::compose), for a command that may need other stacks, which take the packages of `elsewhere`.
    pub fn compose_beside(&self, text: &Text, elsewhere: impl Fn(&str) -> bool) -> Result<Loaded> {
        if let Some(usual) = self.as_usual(text)? {
            return Ok(usual);
        }
        let composer = self.counting(self.composer(|package| !elsewhere(package))).host_services();
        let stack = composer.compose(&text.name, &text.source)?;
        self.review(text, stack.parts(), elsewhere)?;
        Ok(Loaded::composed(&text.name, self.settings.services(stack.parts())?, stack, self.stats))
    }

    /// The stack as one component for a file, with its settings inside and no secret.
    pub fn compose_to_keep(&self, text: &Text) -> Result<Vec<u8>> {
        let composer = self.counting(self.composer(|_| true));
        let composer = self.settings.build_into(composer.clone(), &composer.audit(&text.name, &text.source)?.parts)?;
        let stack = composer.compose(&text.name, &text.source)?;
        self.review(text, stack.parts(), |_| false)?;
        stack.validate().with_context(|| format!("cannot compose {}", text.name))?;
        Ok(stack.bytes().into())
    }

    pub fn audit(&self, text: &Text) -> Result<Audit> {
        let audit = self.counting(self.composer(|_| true)).audit(&text.name, &text.source)?;
        self.review_flags(text, &audit.parts, |_| false)?;
        Ok(audit)
    }

    /// The user's APP.wasm or STACK.wac.
    pub fn open(&self, path: &Path) -> Result<StackFile> {
        let file = StackFile::read(path)?;
        if let StackFile::Finished(Part { name, .. }) = &file {
            ensure!(self.deps.is_empty(), "{name} is already composed, so --dep cannot change it; give its .wac file");
            ensure!(self.given().next().is_none(), "{name} is already composed, so --driver cannot add to it");
        }
        Ok(file)
    }

    pub fn load(&self, file: StackFile) -> Result<Loaded> {
        self.load_beside(file, |_| false)
    }

    /// `elsewhere` is as for [`compose_beside`](Self::compose_beside).
    pub fn load_beside(&self, file: StackFile, elsewhere: impl Fn(&str) -> bool) -> Result<Loaded> {
        match file {
            StackFile::Text(text) => self.compose_beside(&text, elsewhere),
            StackFile::Finished(part) => self.load_finished(part, None),
        }
    }

    /// A monolith gets the settings of the driver that it `holds`.
    pub fn load_finished(&self, part: Part, holds: Option<&str>) -> Result<Loaded> {
        for package in &self.trusted {
            complain(format_args!("--trust {package} has no effect: a finished component has no slots"));
        }
        Ok(Loaded::finished(self.settings.services_of_finished(&part, holds)?, part, self.stats))
    }

    /// The wiring of `--stack`, with this command's application on top unless it has one of its own.
    pub fn own_wiring(&self, application: Application) -> Result<Option<StackFile>> {
        let Some(path) = &self.own_stack else { return Ok(None) };
        Ok(Some(match self.open(path)? {
            StackFile::Text(text) => StackFile::Text(match text.under(application)? {
                Some(text) => text,
                None => self.with_own_application(text, application)?,
            }),
            finished => finished,
        }))
    }

    /// The wiring of `--stack`, with `part` on its blocks in place of the file system and all above that.
    pub fn own_wiring_of_blocks(&self, part: Application) -> Result<Option<Text>> {
        let Some(path) = &self.own_stack else { return Ok(None) };
        let StackFile::Text(text) = self.open(path)? else {
            bail!("{} is already composed; this command needs its .wac file", path.display());
        };
        let cut = || part.in_place_of_user(&text.name, &text.source);
        let source = part.on_top_of(&text.name, &text.source, &[part])?.map_or_else(cut, |source| Ok(Some(source)))?;
        let source =
            source.with_context(|| format!("no part of {} is given a `block`, which this command needs", text.name))?;
        Ok(Some(Text { source, ..text }))
    }

    /// The application may be the user's, but not ours for another kind of device.
    fn with_own_application(&self, text: Text, wanted: Application) -> Result<Text> {
        let parts = self.composer(|_| false).audit(&text.name, &text.source)?.parts;
        let is_other = |part: &&Part| {
            matches!(part.slot, Slot::Application | Slot::Program)
                && part.package.starts_with("usbstack:")
                && part.package != wanted.package
        };
        if let Some(Part { package, .. }) = parts.iter().find(is_other) {
            bail!("{} is a stack for {package}, but this command needs one that gives `{}`", text.name, wanted.takes);
        }
        Ok(text)
    }

    /// The driver of the catalogue that is the transport of this wiring, if one is. It is refused here if it would
    /// be refused later, so that no device is touched for it.
    pub fn transport_of(&self, wiring: &StackFile) -> Result<Option<&Driver>> {
        let StackFile::Text(text) = wiring else { return Ok(None) };
        let Audit { parts, refusals, .. } = self.composer(|_| false).audit(&text.name, &text.source)?;
        refusals.into_iter().try_for_each(Err)?;
        let drivers = parts
            .iter()
            .filter(|part| part.slot == Slot::Transport)
            .filter_map(|part| self.catalogue.get(&part.package));
        // An added one decides, since it may have fewer devices than any other.
        Ok(drivers.max_by_key(|driver| driver.is_added()))
    }

    /// What a driver exports, or what `--dep` has put in its place does.
    pub fn exports_of(&self, driver: &Driver) -> Result<Vec<String>> {
        let dep = self.deps.iter().rfind(|(package, _)| package == driver.package());
        let bytes = dep.map_or(&driver.bytes, |(_, bytes)| bytes);
        Ok(Audit::of_component(driver.package(), bytes.to_vec())?.parts.remove(0).exports)
    }

    /// Refuses to write through a stack that leaves a key unused: the data would not be encrypted.
    pub fn require_use_of_keys(&self, file: &StackFile) -> Result<()> {
        let (StackFile::Text(text), true) = (file, self.settings.has_secrets()) else { return Ok(()) };
        let parts = self.composer(|_| false).audit(&text.name, &text.source)?.parts;
        if let Some(key) = self.settings.unused_secret(&parts) {
            bail!("{key} does not open this volume, so nothing was written; to write in the clear, give no key");
        }
        Ok(())
    }

    fn review(&self, text: &Text, parts: &[Part], elsewhere: impl Fn(&str) -> bool) -> Result<()> {
        // A file system has no stderr to say this on.
        if parts.iter().any(|part| Some(&*part.bytes) == component("exfat-basic")) {
            complain(EXFAT_BASIC_LIMITS);
        }
        self.review_flags(text, parts, elsewhere)
    }

    /// Tells of the flags that name something which this stack does not have.
    fn review_flags(&self, text: &Text, parts: &[Part], elsewhere: impl Fn(&str) -> bool) -> Result<()> {
        let is_absent = |package: &str| !elsewhere(package) && parts.iter().all(|part| part.package != package);
        let is_driver = |package: &str| self.catalogue.get(package).is_some_and(Driver::is_added);
        for package in self.trusted.iter().filter(|package| is_absent(package) && !is_driver(package)) {
            complain_once(format!("--trust {package} has no effect: the stack has no such part"));
        }
        for driver in self.given().filter(|driver| is_absent(driver.package())) {
            let why = unused::why(driver, text, parts, self.tried.borrow().contains(driver.package()));
            complain_once(format!("{} is not used: {why}", driver.package()));
        }
        self.settings.review(parts, &self.catalogue, elsewhere)
    }
}
