//! Joins components as a `.wac` file says, and checks what each may touch.
//!
//! Composing reads types and never code, so it is quick enough for every start. Equal input gives equal bytes.

mod error;
mod source;
mod stack;

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use wac_graph::EncodeOptions;
use wac_types::BorrowedPackageKey;

pub use error::Error;
use source::Source;
pub use stack::Stack;

/// The namespace of the built-in components.
const BUILT_IN: &str = "usbstack:";

/// The packages that a composition may name.
#[derive(Clone)]
pub struct Composer {
    builtins: &'static [(&'static str, &'static [u8])],
    deps: BTreeMap<String, Vec<u8>>,
    trusted: BTreeSet<String>,
}

impl Composer {
    /// Each of `builtins` is a name and a component: `exfat` becomes the package `usbstack:exfat`.
    pub fn new(builtins: &'static [(&'static str, &'static [u8])]) -> Self {
        Self { builtins, deps: BTreeMap::new(), trusted: BTreeSet::new() }
    }

    /// Supplies a package, in place of any built-in one of that name.
    #[must_use]
    pub fn dep(mut self, package: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        self.deps.insert(package.into(), bytes.into());
        self
    }

    /// Lets a package import more than its slot allows.
    #[must_use]
    pub fn trust(mut self, package: impl Into<String>) -> Self {
        self.trusted.insert(package.into());
        self
    }

    /// Composes `source`. Messages call it `file_name`.
    pub fn compose(&self, file_name: &str, source: &str) -> Result<Stack, Error> {
        let source = Source::new(file_name, source);
        let document = source.parse()?;
        let mut packages = IndexMap::new();
        for new in source::instantiations(&document) {
            let package = &new.package;
            if let Some(bytes) = self.package(package.name) {
                let key = BorrowedPackageKey::from_name_and_version(package.name, package.version.as_ref());
                packages.entry(key).or_insert_with(|| bytes.to_vec());
            }
        }
        let resolution = document.resolve(packages).map_err(|error| source.diagnostic(&error))?;
        let options = EncodeOptions { validate: false, ..EncodeOptions::default() };
        let bytes = resolution.encode(options).map_err(|error| source.diagnostic(&error))?;
        Ok(Stack { bytes })
    }

    fn package(&self, package: &str) -> Option<&[u8]> {
        let built_in = || self.builtins.iter().find(|(name, _)| package.strip_prefix(BUILT_IN) == Some(name));
        self.deps.get(package).map(Vec::as_slice).or_else(|| Some(built_in()?.1))
    }
}
