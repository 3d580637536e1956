use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use wac_graph::{CompositionGraph, EncodeOptions};
use wac_types::BorrowedPackageKey;

use crate::source::{self, Source};
use crate::wiring::Wiring;
use crate::{Audit, Error, Stack, complete, count, explain};

/// The namespace of the built-in components.
const BUILT_IN: &str = "usbstack:";

/// The packages that a composition may name, and how far each is trusted.
#[derive(Clone)]
pub struct Composer {
    builtins: &'static [(&'static str, &'static [u8])],
    deps: BTreeMap<String, Cow<'static, [u8]>>,
    /// Packages that the composition need not use.
    offered: BTreeMap<String, Cow<'static, [u8]>>,
    trusted: BTreeSet<String>,
    /// By package and key.
    settings: BTreeMap<(String, String), String>,
    /// The packages whose settings and log the host answers. `None` is all.
    hosted: Option<BTreeSet<String>>,
    counted: bool,
    shortcuts: bool,
}

impl Composer {
    /// Each of `builtins` is a name and a component: `exfat` becomes the package `usbstack:exfat`.
    pub fn new(builtins: &'static [(&'static str, &'static [u8])]) -> Self {
        let (deps, offered, trusted, settings) = Default::default();
        Self {
            builtins,
            deps,
            offered,
            trusted,
            settings,
            hosted: Some(BTreeSet::new()),
            counted: false,
            shortcuts: true,
        }
    }

    /// Supplies a package, in place of any built-in one of that name. The composition must use it.
    #[must_use]
    pub fn dep(mut self, package: impl Into<String>, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        self.deps.insert(package.into(), bytes.into());
        self
    }

    /// As [`dep`](Self::dep), for a package that the composition may or may not use.
    #[must_use]
    pub fn offer(mut self, package: impl Into<String>, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        self.offered.insert(package.into(), bytes.into());
        self
    }

    /// Builds a setting into the stack, where only that package can read it. Never use it for a secret.
    #[must_use]
    pub fn setting(mut self, package: impl Into<String>, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.insert((package.into(), key.into()), value.into());
        self
    }

    /// Leaves a package's settings and log to the host, which must answer the names that
    /// [`Service::import_for`](crate::Service::import_for) gives.
    #[must_use]
    pub fn host_services_of(mut self, package: impl Into<String>) -> Self {
        if let Some(hosted) = &mut self.hosted {
            hosted.insert(package.into());
        }
        self
    }

    /// As [`host_services_of`](Self::host_services_of), for every package.
    #[must_use]
    pub fn host_services(self) -> Self {
        Self { hosted: None, ..self }
    }

    /// Lets a package import more than its slot allows.
    #[must_use]
    pub fn trust(mut self, package: impl Into<String>) -> Self {
        self.trusted.insert(package.into());
        self
    }

    /// Puts a counter on each link of the interface `NAME` for which there is a built-in `count-NAME`.
    /// [`Stack::links`] says where to read them.
    #[must_use]
    pub fn count_links(mut self) -> Self {
        self.counted = true;
        self
    }

    /// Has data cross every link as it does between parts that know no `shortcuts`, for measuring what those save.
    #[must_use]
    pub fn without_shortcuts(self) -> Self {
        Self { shortcuts: false, ..self }
    }

    /// Composes `source`, unless a part asks for more than its slot allows. Messages call it `file_name`.
    pub fn compose(&self, file_name: &str, source: &str) -> Result<Stack, Error> {
        let source = Source::new(file_name, source);
        let (mut graph, wiring) = self.resolve(&source)?;
        let audit = Audit::new(self, &source, &graph, &wiring);
        if let Some(refusal) = audit.refusals.first() {
            return Err(refusal.clone());
        }
        let links = count::links(self.counted.then_some(self), &mut graph, &wiring);
        Ok(Stack { bytes: self.encode(&source, &mut graph, &wiring)?, parts: audit.parts, links })
    }

    /// What [`compose`](Self::compose) would join, and what it would refuse.
    pub fn audit(&self, file_name: &str, source: &str) -> Result<Audit, Error> {
        let source = Source::new(file_name, source);
        let (mut graph, wiring) = self.resolve(&source)?;
        let mut audit = Audit::new(self, &source, &graph, &wiring);
        if audit.refusals.is_empty() {
            audit.refusals.extend(self.encode(&source, &mut graph, &wiring).err());
        }
        Ok(audit)
    }

    fn resolve(&self, source: &Source<'_>) -> Result<(CompositionGraph, Wiring), Error> {
        let mentions = source.packages()?;
        let mut document = source.parse()?;
        let closed = source::open_arguments(&mut document);
        let news = source::instantiations(&document);
        if let Some(unused) = self.deps.keys().find(|dep| mentions.iter().all(|(name, _)| name != dep)) {
            return Err(explain::unused_dep(source, unused, &news));
        }
        let mut packages = IndexMap::new();
        for (name, version) in &mentions {
            if let Some(bytes) = self.package(name) {
                let key = BorrowedPackageKey::from_name_and_version(name, version.as_ref());
                packages.entry(key).or_insert_with(|| bytes.to_vec());
            }
        }
        let resolution = document.resolve(packages);
        let mut graph = resolution.map_err(|error| explain::resolution(self, source, &document, &error))?.into_graph();
        let mut wiring = Wiring::read(&graph, &news);
        if complete::link_extensions(&mut graph, &wiring) {
            wiring = Wiring::read(&graph, &news);
        }
        explain::check_closed(source, &wiring, &closed)?;
        explain::check_links(source, &wiring)?;
        Ok((graph, wiring))
    }

    pub(crate) fn built_in(&self, name: &str) -> Option<&'static [u8]> {
        self.builtins.iter().find(|(known, _)| *known == name).map(|(_, bytes)| *bytes)
    }

    pub(crate) fn package(&self, package: &str) -> Option<Cow<'static, [u8]>> {
        let given = self.deps.get(package).or_else(|| self.offered.get(package));
        given.cloned().or_else(|| self.built_in(package.strip_prefix(BUILT_IN)?).map(Cow::Borrowed))
    }

    /// Our own counters read a clock, which no layer may, and a released composition can name one.
    pub(crate) fn trusts(&self, package: &str) -> bool {
        let is_ours = !self.deps.contains_key(package) && !self.offered.contains_key(package);
        self.trusted.contains(package) || is_ours && package.starts_with("usbstack:count-")
    }

    pub(crate) fn takes_shortcuts(&self) -> bool {
        self.shortcuts
    }

    pub(crate) fn hosts(&self, package: &str) -> bool {
        self.hosted.as_ref().is_none_or(|hosted| hosted.contains(package))
    }

    /// As `KEY\0VALUE\0` pairs.
    pub(crate) fn settings_of(&self, package: &str) -> Result<String, Error> {
        let own = self.settings.iter().filter(|((owner, _), _)| owner == package);
        let pairs = own.map(|((_, key), value)| match key.contains('\0') || value.contains('\0') {
            true => Err(Error::new(format!("the setting {package}.{key} holds a NUL character"))),
            false => Ok(format!("{key}\0{value}\0")),
        });
        pairs.collect()
    }

    fn encode(&self, source: &Source<'_>, graph: &mut CompositionGraph, wiring: &Wiring) -> Result<Vec<u8>, Error> {
        explain::check_import_statements(source, graph)?;
        complete::fill(self, source, graph, wiring)?;
        complete::export_names(graph, wiring);
        let bytes = graph.encode(EncodeOptions { validate: false, ..EncodeOptions::default() });
        bytes.map_err(|error| explain::encoding(source, wiring, &error))
    }
}
