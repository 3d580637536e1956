use std::borrow::Cow;
use std::path::Path;

use usbstack_compose::{Audit, Part, Slot};

use crate::{Description, Error, IdPattern, Kind};

/// Namespaces that an added driver may not claim.
const RESERVED: [&str; 3] = ["usbstack", "wasi", "component"];

/// Where a driver came from. An earlier one wins where both match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Origin {
    /// The user gave it for this run.
    Given,
    /// The user keeps it for every run.
    Kept,
    /// It is part of the program.
    BuiltIn,
}

/// A component, and what it says about itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Driver {
    /// For a component that has none, one that gives its name and kind and matches nothing.
    pub description: Description,
    /// Where it came from.
    pub origin: Origin,
    /// The component.
    pub bytes: Cow<'static, [u8]>,
    /// The devices that the user has allowed an added transport.
    pub confirmed: Vec<IdPattern>,
}

/// Whether `text` is a name such as `example:my-driver`.
pub fn is_package_name(text: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_lowercase())
            && word.chars().all(|each| matches!(each, 'a'..='z' | '0'..='9'))
    };
    text.split_once(':').is_some_and(|(namespace, name)| namespace.split('-').chain(name.split('-')).all(is_word))
}

/// The package name of a component that gives none: `local:my-fs` for `My_FS.wasm`.
pub fn local_package(file: &Path) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut name = String::new();
    for word in stem.split(|each: char| !each.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        // Each word of a name must start with a letter.
        name += match (name.is_empty(), word.starts_with(|first: char| first.is_ascii_digit())) {
            (true, true) => "driver",
            (false, false) => "-",
            _ => "",
        };
        name += word;
    }
    format!("local:{}", if name.is_empty() { "driver" } else { &name })
}

impl Driver {
    pub(crate) fn built_in(description: Description, bytes: &'static [u8]) -> Self {
        Self { description, origin: Origin::BuiltIn, bytes: bytes.into(), confirmed: Vec::new() }
    }

    /// As [`read`](Self::read), for a driver that is to join a catalogue, where it may not pass for a built-in one.
    pub fn added(file: &Path, bytes: Vec<u8>, origin: Origin) -> Result<Self, Error> {
        let driver = Self::read(file, bytes, origin)?;
        let name = driver.package();
        if let Some(namespace) = name.split(':').next().filter(|namespace| RESERVED.contains(namespace)) {
            return Err(Error(format!(
                "{}: it calls itself {name}, but {namespace}: is not for added drivers",
                file.display()
            )));
        }
        if driver.description.preferred {
            return Err(Error(format!("{}: `preferred` is only for built-in drivers", file.display())));
        }
        Ok(driver)
    }

    /// Reads the component in `file`, and holds its description to its imports and exports. Errors name the file.
    pub fn read(file: &Path, bytes: Vec<u8>, origin: Origin) -> Result<Self, Error> {
        let shown = file.display().to_string();
        let refuse = |cause: &str| Error(format!("{shown}: {cause}"));
        let part = as_part(&shown, bytes)?;
        let kind = Kind::of(part.imports.iter().map(|import| import.interface.as_str()), &part.exports);
        let kind = kind.ok_or_else(|| {
            refuse("it is not a driver: it does not turn one of our interfaces, or USB, into another")
        })?;
        let description = Description::of(&part.bytes).map_err(|error| refuse(&error.0))?;
        let description = description.unwrap_or_else(|| Description::blank(local_package(file), kind));
        let name = &description.name;
        if description.kind != kind {
            return Err(refuse(&format!(
                "{name} calls itself a {}, but its imports and exports are those of a {kind}",
                description.kind
            )));
        }
        if !is_package_name(name) {
            return Err(refuse(&format!("{name} is not a package name, such as example:my-driver")));
        }
        Ok(Self { description, origin, bytes: part.bytes, confirmed: Vec::new() })
    }

    /// Such as `usbstack:exfat`.
    pub fn package(&self) -> &str {
        &self.description.name
    }

    /// What it makes of what.
    pub fn kind(&self) -> Kind {
        self.description.kind
    }

    /// Whether it is the user's, and not built in.
    pub fn is_added(&self) -> bool {
        self.origin != Origin::BuiltIn
    }

    /// The part that it will be in a stack: in its slot, and without the import that the part below supplies.
    pub fn part(&self) -> Result<Part, Error> {
        let mut part = as_part(self.package(), self.bytes.to_vec())?;
        let takes = self.kind().takes();
        part.slot = if takes.is_some() { Slot::Layer } else { Slot::Transport };
        let is_link = |name: &str| {
            name.starts_with("usbstack:extensions/") || takes.is_some_and(|takes| name.contains(&format!("/{takes}@")))
        };
        part.imports.retain(|import| !is_link(&import.interface));
        Ok(part)
    }

    pub(crate) fn rank(&self) -> (bool, Origin, bool) {
        (!self.description.has_signature(), self.origin, !self.description.preferred)
    }
}

fn as_part(name: &str, bytes: Vec<u8>) -> Result<Part, Error> {
    let mut audit = Audit::of_component(name, bytes).map_err(|error| Error(error.to_string()))?;
    Ok(audit.parts.pop().expect("a component is one part"))
}
