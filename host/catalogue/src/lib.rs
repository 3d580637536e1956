//! Drivers that describe themselves, and the `.wac` text that stacks them.
//!
//! A driver's [`Description`] is read from its file without running it. It says when to try the driver, and earns
//! it nothing: what a part may touch still follows from its place in the text, which `usbstack-compose` checks.
//!
//! ```
//! use usbstack_catalogue::{Catalogue, Kind};
//!
//! let catalogue = Catalogue::new(usbstack_builtins::COMPONENTS)?;
//! let mut transports = catalogue.of_kind(Kind::StorageTransport);
//! let bulk_only = transports.find(|driver| driver.description.matches_device((0x0781, 0x5581), &[[8, 6, 0x50]]));
//! assert_eq!(bulk_only.unwrap().package(), "usbstack:scsi-bot");
//! # Ok::<(), usbstack_catalogue::Error>(())
//! ```

#![deny(missing_docs)]

mod chain;
mod description;
mod driver;
mod kind;
mod pattern;

pub use chain::{COPY_TARGET, Chain, DISK, FILES, GAMEPAD, GAMEPAD_LEARN, MOUNT, REPAIR, SERIAL};
pub use description::{Description, SECTION};
pub use driver::{Driver, Origin, is_package_name, local_package};
pub use kind::Kind;
pub use pattern::{Bytes, IdPattern, InterfacePattern, Signature};

/// Why a file is no usable driver, in one line. It can quote the file, so escape it before printing.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// The drivers that a stack can be built from, in the order in which they are tried.
#[derive(Clone, Debug)]
pub struct Catalogue(Vec<Driver>);

impl Catalogue {
    /// Those of `builtins` that describe themselves. Each is a name and a component, as a `Composer` takes them.
    pub fn new(builtins: &'static [(&'static str, &'static [u8])]) -> Result<Self, Error> {
        Self::of(builtins, |_, bytes| Description::of(bytes))
    }

    /// As [`new`](Self::new), given the text of each description by name. It reads no component, so each
    /// further driver adds next to nothing to a command's start.
    pub fn described(
        builtins: &'static [(&'static str, &'static [u8])],
        descriptions: &[(&str, &str)],
    ) -> Result<Self, Error> {
        Self::of(builtins, |name, _| {
            let text = descriptions.iter().find(|(described, _)| *described == name);
            text.map(|(_, text)| Description::parse(text.as_bytes())).transpose()
        })
    }

    fn of(
        builtins: &'static [(&'static str, &'static [u8])],
        describe: impl Fn(&str, &[u8]) -> Result<Option<Description>, Error>,
    ) -> Result<Self, Error> {
        let mut drivers = Vec::new();
        for (name, bytes) in builtins {
            let description = describe(name, bytes).map_err(|error| Error(format!("usbstack:{name}: {error}")))?;
            drivers.extend(description.map(|description| Driver::built_in(description, bytes)));
        }
        drivers.sort_by_key(Driver::rank);
        Ok(Self(drivers))
    }

    /// Adds a driver, and gives back the one of the same name that it replaces.
    pub fn add(&mut self, driver: Driver) -> Option<Driver> {
        let same = self.0.iter().position(|known| known.package() == driver.package());
        let replaced = same.map(|index| self.0.remove(index));
        self.0.push(driver);
        self.0.sort_by_key(Driver::rank);
        replaced
    }

    /// Added drivers that say what they match, then the built-in ones, then those that do not say.
    pub fn drivers(&self) -> impl Iterator<Item = &Driver> + Clone {
        self.0.iter()
    }

    /// In the order of [`drivers`](Self::drivers).
    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Driver> + Clone {
        self.drivers().filter(move |driver| driver.kind() == kind)
    }

    /// The driver with this package name.
    pub fn get(&self, package: &str) -> Option<&Driver> {
        self.drivers().find(|driver| driver.package() == package)
    }
}

#[cfg(test)]
mod tests {
    use usbstack_builtins::{COMPONENTS, DESCRIPTIONS};

    use super::*;

    #[test]
    fn the_table_of_descriptions_says_what_the_components_do() {
        let all = |catalogue: Catalogue| Vec::from_iter(catalogue.drivers().map(|it| format!("{:?}", it.description)));
        assert_eq!(
            all(Catalogue::described(COMPONENTS, DESCRIPTIONS).unwrap()),
            all(Catalogue::new(COMPONENTS).unwrap())
        );
    }
}
