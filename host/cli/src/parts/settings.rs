//! Settings, secrets and logs, each for one package.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use usbstack_builtins::component;
use usbstack_catalogue::{Catalogue, Description, Driver, is_package_name, local_package};
use usbstack_compose::{Composer, Part, Power, Service, Slot};
use usbstack_runtime::{Computed, LogLevel, PartSettings, Services};
use zeroize::Zeroizing;

use super::file::read_at_most;
use crate::invocation::Usage;
use crate::{complain, complain_once, signals, terminal, trap};

/// As in cryptsetup.
const MAX_KEY_FILE: ByteSize = ByteSize::mib(8);
/// Where a part finds its secret.
const SECRET_KEYS: [&str; 2] = ["key", "key-hex"];
const MAX_LOGGED_CHARACTERS: usize = 4096;
/// The context of the critical message in which a part says why it is about to trap.
const PANIC: &str = "panic";

type Secret = Arc<Zeroizing<Vec<u8>>>;

#[derive(Default, clap::Args)]
pub struct SettingArgs {
    /// Give one part a setting, which no other can read. `usbstack driver list` shows the keys
    #[arg(long, value_name = "PACKAGE.KEY=VALUE", value_parser = parse_setting)]
    set: Vec<(String, String, String)>,
    /// Give the bytes of FILE, or of stdin for -, to a built-in cipher or to the package named
    #[arg(long, value_name = "[PACKAGE=]FILE", value_parser = parse_key_file)]
    key_file: Vec<(Option<String>, PathBuf)>,
    /// Ask for a passphrase, and give it to this package
    #[arg(long, value_name = "PACKAGE")]
    ask_key: Vec<String>,
    /// Show what parts log, under their names
    #[arg(long)]
    log: bool,
    #[arg(skip)]
    pub derivations: Option<Computed>,
    /// For a command that damages volumes on purpose.
    #[arg(skip)]
    pub hides_warnings: bool,
}

fn parse_setting(text: &str) -> Result<(String, String, String)> {
    let parts = text.split_once('=').and_then(|(name, value)| Some((name.split_once('.')?, value)));
    let parts = parts.filter(|((package, key), _)| package.contains(':') && !key.is_empty());
    let ((package, key), value) = parts.context("expected PACKAGE.KEY=VALUE, as in usbstack:fat.codepage=932")?;
    Ok((package.into(), key.into(), value.into()))
}

fn parse_key_file(text: &str) -> Result<(Option<String>, PathBuf)> {
    Ok(match text.split_once('=').filter(|(package, _)| is_package_name(package)) {
        Some((package, file)) => (Some(package.into()), file.into()),
        None => (None, text.into()),
    })
}

impl SettingArgs {
    pub fn add(&mut self, package: &str, key: &str, value: impl ToString) {
        self.set.push((package.into(), key.into(), value.to_string()));
    }

    pub fn key_files(&self) -> impl Iterator<Item = &Path> {
        self.key_file.iter().map(|(_, file)| file.as_path())
    }

    pub fn has_secret_for(&self, package: &str) -> bool {
        self.key_file.iter().filter_map(|(named, _)| named.as_ref()).chain(&self.ask_key).any(|named| named == package)
    }
}

pub struct Settings {
    values: BTreeMap<String, BTreeMap<String, String>>,
    /// The command's own settings, which a part is free not to read, by package and key.
    offered: RefCell<BTreeMap<(String, String), String>>,
    /// The packages that the user named for a secret. `None` is one that is still to be asked for.
    named: RefCell<BTreeMap<String, Option<Secret>>>,
    /// The key file that names no package.
    unnamed: Option<Secret>,
    was_unnamed_given: Cell<bool>,
    /// The built-in drivers that take a secret, unless `--dep` replaces them.
    ciphers: BTreeSet<String>,
    /// Those among them that are run without a key, and so do not prompt.
    keyless: RefCell<BTreeSet<String>>,
    derivations: Option<Computed>,
    log: bool,
    hides_warnings: bool,
}

/// A buffer would keep a copy of the key.
fn unbuffered_stdin() -> std::io::Result<File> {
    #[cfg(unix)]
    return std::os::fd::AsFd::as_fd(&std::io::stdin()).try_clone_to_owned().map(File::from);
    #[cfg(windows)]
    return std::os::windows::io::AsHandle::as_handle(&std::io::stdin()).try_clone_to_owned().map(File::from);
}

fn read_key(file: &Path) -> Result<Secret> {
    let opened = if file == Path::new("-") { unbuffered_stdin() } else { File::open(file) };
    let key = opened.and_then(|file| read_at_most(file, MAX_KEY_FILE));
    let key = Zeroizing::new(key.with_context(|| format!("cannot read the key file {}", file.display()))?);
    ensure!(!key.is_empty(), "the key file {} is empty", file.display());
    Ok(key.into())
}

fn description(part: &Part) -> Option<Description> {
    Description::of(&part.bytes).ok().flatten()
}

fn imports(part: &Part, power: Power) -> bool {
    part.imports.iter().any(|import| import.power == Some(power))
}

impl Settings {
    pub fn new<'a>(flags: SettingArgs, catalogue: &Catalogue, replaced: impl Iterator<Item = &'a str>) -> Result<Self> {
        let replaced = BTreeSet::from_iter(replaced);
        let ciphers = catalogue.drivers().filter(|driver| !driver.is_added() && driver.description.secret);
        let ciphers = ciphers.map(Driver::package).filter(|package| !replaced.contains(package));
        let ciphers = ciphers.map(String::from).collect();

        let mut named: BTreeMap<_, _> = flags.ask_key.into_iter().map(|package| (package, None)).collect();
        let mut unnamed = None;
        for (package, file) in &flags.key_file {
            let key = read_key(file)?;
            let is_first = match package {
                Some(package) => named.insert(package.clone(), Some(key)).is_none(),
                None => unnamed.replace(key).is_none(),
            };
            ensure!(is_first, "{} is given two keys", package.as_deref().unwrap_or("the built-in cipher"));
        }
        let takes_none = |driver: &&Driver| !driver.is_added() && !driver.description.secret;
        if let Some(driver) = named
            .keys()
            .filter(|package| !replaced.contains(package.as_str()))
            .find_map(|package| catalogue.get(package).filter(takes_none))
        {
            bail!("{} takes no key", driver.package());
        }
        let mut values = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (package, key, value) in flags.set {
            let takes_secret =
                named.contains_key(&package) || catalogue.get(&package).is_some_and(|driver| driver.description.secret);
            ensure!(
                !(takes_secret && SECRET_KEYS.contains(&key.as_str())),
                "other programs can see a secret that is an argument; use --key-file {package}=FILE or --ask-key {package}"
            );
            let earlier = values.entry(package.clone()).or_default().insert(key.clone(), value.clone());
            ensure!(
                earlier.is_none_or(|earlier| earlier == value),
                Usage(format!("{package}.{key} is given two values"))
            );
        }
        let (keyless, derivations) = (RefCell::default(), flags.derivations);
        Ok(Self {
            values,
            offered: RefCell::default(),
            named: named.into(),
            unnamed,
            was_unnamed_given: false.into(),
            ciphers,
            keyless,
            derivations,
            log: flags.log,
            hides_warnings: flags.hides_warnings,
        })
    }

    /// What `--set` gave.
    pub fn value(&self, package: &str, key: &str) -> Option<&str> {
        self.values.get(package)?.get(key).map(String::as_str)
    }

    /// Gives this to the stacks that are composed from now on. Unlike `--set`, it need not reach any part.
    pub fn offer(&self, package: &str, key: &str, value: String) {
        self.offered.borrow_mut().insert((package.into(), key.into()), value);
    }

    /// Whether the user has given the package a secret, or said that it may ask.
    pub fn is_given_secret(&self, package: &str) -> bool {
        self.named.borrow().contains_key(package) || self.ciphers.contains(package) && self.unnamed.is_some()
    }

    /// Whether it would get one, if need be by a prompt that the user did not ask for.
    pub fn can_get_secret(&self, package: &str) -> bool {
        self.is_given_secret(package)
            || self.ciphers.contains(package) && !self.keyless.borrow().contains(package) && terminal::is_attended()
    }

    /// Has a built-in cipher that was given no secret run without one, or prompt again. False for any other package.
    pub fn set_keyless(&self, package: &str, is_keyless: bool) -> bool {
        let mut keyless = self.keyless.borrow_mut();
        keyless.remove(package);
        is_keyless && self.ciphers.contains(package) && !self.is_given_secret(package) && keyless.insert(package.into())
    }

    /// Whether the user gave no setting and no key.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && !self.has_secrets()
    }

    /// The packages that have a setting.
    pub fn packages(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    pub fn has_secrets(&self) -> bool {
        self.unnamed.is_some() || !self.named.borrow().is_empty()
    }

    /// A key that the user gave, and that none of `parts` gets.
    pub fn unused_secret(&self, parts: &[Part]) -> Option<String> {
        let is_absent = |package: &String| parts.iter().all(|part| part.package != *package);
        let named = self
            .named
            .borrow()
            .keys()
            .find(|package| is_absent(package))
            .map(|package| format!("the key for {package}"));
        named.or((self.unnamed.is_some() && self.ciphers.iter().all(is_absent)).then(|| "the key file".into()))
    }

    /// How to give a package its secret.
    pub fn secret_advice(&self, package: &str) -> String {
        match self.ciphers.contains(package) {
            true => "pass --key-file FILE".into(),
            false => format!("pass --key-file {package}=FILE or --ask-key {package}"),
        }
    }

    fn secret(&self, package: &str) -> Result<Option<Secret>> {
        let known = self.named.borrow().get(package).cloned();
        match (known, &self.unnamed) {
            (Some(Some(secret)), _) => return Ok(Some(secret)),
            (None, Some(secret)) if self.ciphers.contains(package) => {
                self.was_unnamed_given.set(true);
                return Ok(Some(secret.clone()));
            }
            _ if !self.can_get_secret(package) => return Ok(None),
            _ => {}
        }
        let advice = format!("there is no terminal to ask on; pass --key-file {package}=FILE");
        ensure!(terminal::is_attended(), Usage(advice));
        // First, since a signal that kills the process would leave typing hidden.
        signals::listen()?;
        let secret = Arc::new(terminal::ask_secret(&format!("Passphrase for {package}"))?);
        self.named.borrow_mut().insert(package.into(), Some(secret.clone()));
        Ok(Some(secret))
    }

    fn serve(
        &self,
        services: &mut Services,
        service: Service,
        import: String,
        package: &str,
        is_ours: bool,
    ) -> Result<()> {
        let mut settings = PartSettings::default();
        settings.values = self.values.get(package).cloned().unwrap_or_default();
        for ((_, key), value) in self.offered.borrow().iter().filter(|((owner, _), _)| owner == package) {
            settings.values.insert(key.clone(), value.clone());
        }
        settings.secret = self.secret(package)?;
        settings.computed = self.derivations.clone().filter(|_| settings.secret.is_some());
        if service == Service::Settings {
            services.add_settings(import, settings);
            return Ok(());
        }
        if self.log && settings.secret.is_some() {
            complain_once(format!("what {package} logs is withheld, since it holds a secret"));
        }
        let (may_speak, package) = (settings.secret.is_none(), package.to_owned());
        let (is_shown, shows_warnings) = (self.log && may_speak, is_ours && may_speak && !self.hides_warnings);
        services.add_log(import, move |level, context, message| {
            if (level, context) == (LogLevel::Critical, PANIC) {
                trap::note_panic(&package, may_speak.then_some(&format!("{message:.MAX_LOGGED_CHARACTERS$}")));
            } else if shows_warnings && matches!(level, LogLevel::Warn) {
                complain_once(format!("warning: {message}"));
            } else if is_shown {
                let text = if context.is_empty() { message.into() } else { format!("{context}: {message}") };
                complain(format_args!(
                    "{package}: {}: {text:.MAX_LOGGED_CHARACTERS$}",
                    format!("{level:?}").to_lowercase()
                ));
            }
        });
        Ok(())
    }

    /// For a stack whose parts each import theirs under a name of their own.
    pub fn services(&self, parts: &[Part]) -> Result<Services> {
        let (mut services, mut served) = (Services::default(), BTreeSet::new());
        for part in parts {
            for (service, power) in [(Service::Settings, Power::Settings), (Service::Log, Power::Log)] {
                let import = service.import_for(&part.package);
                if imports(part, power) && served.insert(import.clone()) {
                    let built_in = part.package.strip_prefix("usbstack:").and_then(component);
                    self.serve(&mut services, service, import, &part.package, built_in == Some(&part.bytes))?;
                }
            }
        }
        Ok(services)
    }

    /// As [`services`](Self::services), for built-in parts, whatever they import.
    pub fn services_of_built_ins<'a>(&self, packages: impl Iterator<Item = &'a str>) -> Result<Services> {
        let mut services = Services::default();
        for package in BTreeSet::from_iter(packages) {
            for service in [Service::Settings, Service::Log] {
                self.serve(&mut services, service, service.import_for(package), package, true)?;
            }
        }
        Ok(services)
    }

    /// A finished component can call itself anything, so it gets a secret only by a name that the user gave.
    pub fn services_of_finished(&self, whole: &Part, holds: Option<&str>) -> Result<Services> {
        ensure!(
            self.unnamed.is_none(),
            "{} is a finished component, so name the part: --key-file PACKAGE=FILE",
            whole.name
        );
        let own = description(whole).map_or_else(|| local_package(Path::new(&whole.name)), |own| own.name);
        let holds = holds.filter(|package| self.values.contains_key(*package) && !self.is_given_secret(package));
        let (own, mut services, mut served) = (holds.map_or(own, String::from), Services::default(), BTreeSet::new());
        for import in &whole.imports {
            let (service, package) = match (Service::of_private(&import.interface), import.power) {
                (Some(private), _) => private,
                (None, Some(Power::Settings)) => (Service::Settings, &*own),
                (None, Some(Power::Log)) => (Service::Log, &*own),
                _ => continue,
            };
            ensure!(
                !self.ciphers.contains(package) || self.is_given_secret(package),
                "{} needs a key; pass --key-file {package}=FILE or --ask-key {package}",
                whole.name
            );
            self.serve(&mut services, service, import.interface.clone(), package, false)?;
            served.insert(package);
        }
        if let Some(package) = holds.filter(|_| !imports(whole, Power::Settings)) {
            complain_once(format!("warning: {} reads no settings, so it runs without those of {package}", whole.name));
            served.insert(package);
        }
        let named = self.named.borrow();
        if let Some(package) = self.values.keys().chain(named.keys()).find(|package| !served.contains(package.as_str()))
        {
            bail!("{} takes no settings for {package}; give them when it is composed", whole.name);
        }
        Ok(services)
    }

    /// Makes `composer` store the settings in the stack. A part that holds a secret keeps asking its host.
    pub fn build_into(&self, mut composer: Composer, parts: &[Part]) -> Result<Composer> {
        let is_application = parts.iter().any(|part| matches!(part.slot, Slot::Application | Slot::Program));
        for part @ Part { package, .. } in parts {
            let values = self.values.get(package).into_iter().flatten();
            if !self.is_given_secret(package) && !description(part).is_some_and(|own| own.secret) {
                composer = values.fold(composer, |composer, (key, value)| composer.setting(package, key, value));
                continue;
            }
            ensure!(is_application, "{package} holds a secret, so it cannot be joined with other parts");
            ensure!(values.count() == 0, "{package} holds a secret, so it takes its settings when the stack is run");
            complain_once(format!("no key is stored; run it with --key-file {package}=FILE or --ask-key {package}"));
            composer = composer.host_services_of(package);
        }
        Ok(composer)
    }

    /// Refuses a setting that can reach nothing, and warns of one for a driver that this stack does without.
    /// `elsewhere` says which packages the command's other stacks have.
    pub fn review(&self, parts: &[Part], catalogue: &Catalogue, elsewhere: impl Fn(&str) -> bool) -> Result<()> {
        let named = self.named.borrow();
        let secrets = named.keys().map(|package| (package, "the key"));
        let values = self.values.keys().map(|package| (package, "the setting"));
        for (package, what) in secrets.chain(values) {
            match parts.iter().find(|part| part.package == *package) {
                Some(part) => ensure!(imports(part, Power::Settings), "{package} takes no settings and no key"),
                None if elsewhere(package) => {}
                None if catalogue.get(package).is_none() => bail!("{what} is for {package}, but there is no such part"),
                None => complain_once(format!("{what} for {package} has no effect: that driver is not in use")),
            }
        }
        for (package, values) in &self.values {
            let in_stack = parts.iter().find(|part| part.package == *package).and_then(description);
            let known = in_stack.or_else(|| catalogue.get(package).map(|driver| driver.description.clone()));
            let Some(Description { settings: known, .. }) = known else { continue };
            if known.is_empty() && !package.starts_with("usbstack:") {
                complain_once(format!(
                    "warning: {package} has no [settings] in its description, so a misspelt key goes unnoticed"
                ));
            }
            if let Some(key) = values.keys().find(|key| !known.is_empty() && !known.contains_key(*key)) {
                bail!("{package} has no setting {key}; it has {}", Vec::from_iter(known.into_keys()).join(", "));
            }
        }
        if self.unnamed.is_some()
            && !self.was_unnamed_given.get()
            && !self.ciphers.iter().any(|cipher| elsewhere(cipher) || parts.iter().any(|part| part.package == *cipher))
        {
            complain_once(
                "the key file is not used: only a built-in cipher gets it, unless you write --key-file PACKAGE=FILE"
                    .into(),
            );
        }
        Ok(())
    }
}
