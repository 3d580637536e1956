//! What each part of a stack may touch.

use std::borrow::Cow;

use wac_graph::CompositionGraph;
use wac_types::{ItemKind, Package, Types};

use crate::explain::{self, REBUILD};
use crate::power::{HOST_VERSION, is_disguised, is_inert};
use crate::shortcuts::is_shortcut;
use crate::source::Source;
use crate::wiring::{Instance, Origin, Wire, Wiring};
use crate::{Composer, Error, Power, Remedy, Service, Slot, complete, name};

/// The parts of a stack, and why it may not run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Audit {
    /// Each comes after those that supply it.
    pub parts: Vec<Part>,
    /// One for each part that asks for more than its slot allows and is not trusted.
    pub refusals: Vec<Error>,
}

/// One instance of a component.
#[derive(Debug)]
#[non_exhaustive]
pub struct Part {
    /// What the composition calls it.
    pub name: String,
    /// Such as `usbstack:exfat`.
    pub package: String,
    /// The component.
    pub bytes: Cow<'static, [u8]>,
    /// Its place in the stack, which says what it may touch.
    pub slot: Slot,
    /// Whether it may import more than its slot allows.
    pub trusted: bool,
    /// The full names of all that it exports.
    pub exports: Vec<String>,
    /// Without those that are only types.
    pub imports: Vec<Import>,
}

/// Something that a part can call.
#[derive(Debug)]
#[non_exhaustive]
pub struct Import {
    /// As its supplier names it.
    pub interface: String,
    /// The index of the part that supplies it. `None` is the host.
    pub supplier: Option<usize>,
    /// Its power, if it comes from the host or from a part that stands in for the host.
    /// With no supplier either, it is an input of layers that are being joined.
    pub power: Option<Power>,
}

impl Part {
    /// The imports that its slot does not allow, with their powers.
    pub fn excess(&self) -> impl Iterator<Item = (&Import, Power)> {
        self.imports.iter().filter_map(|import| Some((import, import.power.filter(|&power| !self.slot.allows(power))?)))
    }
}

impl Audit {
    pub(crate) fn new(composer: &Composer, source: &Source<'_>, graph: &CompositionGraph, wiring: &Wiring) -> Self {
        let types = graph.types();
        let parts = wiring.0.iter().enumerate().map(|(index, instance)| Part {
            name: instance.name.clone(),
            package: instance.package.clone(),
            bytes: composer.package(&instance.package).expect("it was resolved"),
            slot: Slot::of(wiring, index),
            trusted: composer.trusts(&instance.package),
            exports: types[graph[graph[instance.node].package().expect("it is an instance")].ty()]
                .exports
                .keys()
                .cloned()
                .collect(),
            imports: instance
                .wires
                .iter()
                .filter(|wire| !instance.follows_volume(wire))
                .flat_map(|wire| imports(types, wire))
                .collect(),
        });
        let mut parts: Vec<_> = parts.collect();
        let mut wires = wiring.0.iter().flat_map(|instance| &instance.wires);
        let is_honest = !wires.any(|wire| wire.argument.is_none() && is_disguised(types, &wire.import, wire.kind));
        if is_honest && wiring.0.iter().any(|instance| !instance.exported.is_empty()) {
            open_inputs(&mut parts);
        }
        let mut refusals = Vec::new();
        for (index, (part, instance)) in parts.iter().zip(&wiring.0).enumerate() {
            let is_unused = instance.exported.is_empty() && wiring.supplied_by(index).next().is_none();
            if let Some((message, remedy)) =
                intrusion(instance).map(|message| (message, None)).or_else(|| refusal(part, instance, is_unused))
            {
                refusals.push((is_unused, source.error(instance.span, message).with(remedy)));
            }
        }
        // A forgotten argument leaves its supplier unused, but the part that lacks it is the one to name.
        refusals.sort_by_key(|(is_unused, _)| *is_unused);
        Self { parts, refusals: refusals.into_iter().map(|(_, refusal)| refusal).collect() }
    }

    /// A finished component, as one part. Only its outer imports are certain, so nothing is said of its inside.
    /// It is never refused: the host's grants are what bound it.
    pub fn of_component(file_name: &str, bytes: Vec<u8>) -> Result<Self, Error> {
        let mut types = Types::default();
        let package = Package::from_bytes(file_name, None, bytes.clone(), &mut types);
        let package =
            package.map_err(|error| Error::new(explain::not_a_component(file_name, &bytes, error.as_ref())))?;
        let callable = types[package.ty()]
            .imports
            .iter()
            .filter(|(name, kind)| !is_inert(&types, **kind) && !is_shortcut(&types, name, **kind))
            .filter(|(name, kind)| !complete::has_default(name) || is_disguised(&types, name, **kind));
        let part = Part {
            name: file_name.into(),
            package: file_name.into(),
            bytes: bytes.into(),
            slot: Slot::Program,
            trusted: false,
            exports: types[package.ty()].exports.keys().cloned().collect(),
            imports: callable.map(|(name, _)| Import::from_host(name, Power::from_host(name))).collect(),
        };
        Ok(Self { parts: vec![part], refusals: Vec::new() })
    }
}

impl Import {
    /// Whether it is one of the interfaces between drivers, and nothing supplies it.
    fn is_input(&self) -> bool {
        let packages = ["usbstack:storage", "usbstack:input", "usbstack:serial"];
        self.power == Some(Power::Unknown) && packages.contains(&name::package(&self.interface))
    }

    fn from_host(interface: &str, power: Power) -> Self {
        Self { interface: interface.into(), supplier: None, power: Some(power) }
    }
}

/// Layers with no application above them and no power between them make one larger layer.
/// What they lack is then its input, for the stack that uses it to supply and to check.
fn open_inputs(parts: &mut [Part]) {
    let is_harmless = |import: &Import| import.is_input() || import.power.is_none_or(|power| Slot::Layer.allows(power));
    let is_layer =
        |part: &Part| matches!(part.slot, Slot::Layer | Slot::Transport) && part.imports.iter().all(is_harmless);
    if parts.iter().all(is_layer) {
        for part in parts {
            for import in part.imports.iter_mut().filter(|import| import.is_input()) {
                (import.power, part.slot) = (None, Slot::Layer);
            }
        }
    }
}

/// Refuses a part that asks for another's settings or log by its private name. No trust allows that.
fn intrusion(instance: &Instance) -> Option<String> {
    instance.wires.iter().find_map(|wire| {
        let Origin::Host(import) = &wire.origin else { return None };
        let (_, owner) = Service::of_private(import)?;
        Some(format!("{} imports {import}, which is the host's to give, and only to {owner}", instance.package))
    })
}

fn imports(types: &Types, wire: &Wire) -> Vec<Import> {
    let from_part =
        |index, export: &str| Import { interface: export.into(), supplier: Some(index), power: Power::named(export) };
    match (&wire.origin, wire.kind) {
        (Origin::Host(name), kind) if wire.argument.is_none() && is_disguised(types, name, kind) => {
            vec![Import::from_host(name, Power::Unknown)]
        }
        (_, kind) if is_inert(types, kind) => Vec::new(),
        (Origin::Definition, _) => Vec::new(),
        (Origin::Host(name), _) if wire.argument.is_none() && complete::has_default(name) => Vec::new(),
        (Origin::Host(name), _) => vec![Import::from_host(name, Power::from_host(name))],
        (Origin::Part { index, export: Some(export) }, _) => vec![from_part(*index, export)],
        // Given a whole instance, it has each export that it declares.
        (Origin::Part { index, export: None }, ItemKind::Instance(id)) => {
            types[id].exports.keys().map(|export| from_part(*index, export)).collect()
        }
        (Origin::Part { index, export: None }, _) => vec![from_part(*index, &wire.import)],
    }
}

fn refusal(part: &Part, instance: &Instance, is_unused: bool) -> Option<(String, Option<Remedy>)> {
    let (Import { interface, .. }, power) = part.excess().min_by_key(|(_, power)| *power).filter(|_| !part.trusted)?;
    let Part { package, slot, .. } = part;
    let (reason, trust_would_do) = match power {
        Power::Unknown if Power::from_host(interface) != Power::Unknown => {
            ("but declares it as another interface".into(), true)
        }
        Power::Unknown if Power::named(interface).is_some() => {
            (format!("but the host offers version {HOST_VERSION}; {REBUILD}"), false)
        }
        Power::Unknown => (
            format!("which nothing supplies; give it the argument `{}` in the .wac file", name::short(interface)),
            false,
        ),
        _ if is_unused => ("but nothing uses it; wire it into the stack or remove it".into(), false),
        Power::Devices if instance.has_spread => (
            "but only a transport may have devices; if it is one, name its arguments in place of the spread".into(),
            true,
        ),
        _ => (format!("but its slot ({slot}) may not have {power}"), true),
    };
    Some((format!("{package} imports {interface}, {reason}"), trust_would_do.then(|| Remedy::Trust(package.clone()))))
}
