//! Answers the optional imports that a composition leaves open.
//!
//! This is what lets interfaces grow. A part can import settings, a log or an extension, and still fit in a `.wac`
//! file, and above parts, that have never heard of them.

use std::collections::BTreeMap;

use wac_graph::{CompositionGraph, NodeId};
use wac_types::{Interface, ItemKind, Package};

use crate::error::chain;
use crate::source::Source;
use crate::wiring::{Instance, Wire, Wiring};
use crate::{Composer, Error, Service, name, shortcuts};

/// The built-in that stands in for whatever is missing.
const DEFAULTS: &str = "defaults";
/// The stand-in's settings follow this in its file.
const MARKER: &[u8] = b"usbstack fixed settings:";
const SETTINGS_ROOM: usize = 4096;

const EXTENSIONS: &str = "usbstack:extensions";
/// The extensions that the stand-in has.
const WITH_DEFAULT: [&str; 1] = [NAMES];
const NAMES: &str = "usbstack:extensions/names@0.1.0";

/// Whether an import is an extension that needs no supplier.
pub fn has_default(import: &str) -> bool {
    WITH_DEFAULT.contains(&import)
}

fn open_wires(wiring: &Wiring) -> impl Iterator<Item = (&Instance, &Wire)> {
    let wires = wiring.0.iter().flat_map(|user| user.wires.iter().map(move |wire| (user, wire)));
    wires.filter(|(_, wire)| wire.argument.is_none())
}

/// Whether a composition may leave an import out, even with no `...`.
pub fn is_optional(import: &str) -> bool {
    Service::of(import).is_some() || name::package(import) == EXTENSIONS
}

/// Gives each part the extensions of the part that supplies its `volume` or `block`. Says whether there were any.
pub fn link_extensions(graph: &mut CompositionGraph, wiring: &Wiring) -> bool {
    let mut linked = false;
    for (user, wire) in open_wires(wiring).filter(|(_, wire)| name::package(&wire.import) == EXTENSIONS) {
        let base = user.wires.iter().find(|base| matches!(name::short(&base.import), "volume" | "block"));
        if let Some(supplier) = base.and_then(Wire::supplier)
            && let Ok(export) = graph.alias_instance_export(wiring.0[supplier].node, &wire.import)
        {
            linked |= graph.set_instantiation_argument(user.node, &wire.import, export).is_ok();
        }
    }
    linked
}

/// Gives each part its own settings and log, and the defaults of the extensions that it still lacks.
pub fn fill(
    composer: &Composer,
    source: &Source<'_>,
    graph: &mut CompositionGraph,
    wiring: &Wiring,
) -> Result<(), Error> {
    let mut stand_ins = BTreeMap::new();
    for (user, wire) in open_wires(wiring) {
        let (package, import) = (&user.package, &wire.import);
        let service = Service::of(import);
        let argument = match service {
            Some(service) if composer.hosts(package) => host_import(graph, &service.import_for(package), wire.kind),
            None if !has_default(import) => continue,
            _ => {
                let Some(defaults) = composer.built_in(DEFAULTS) else { continue };
                let is_settings = service == Some(Service::Settings);
                let settings = if is_settings { composer.settings_of(package)? } else { String::new() };
                if settings.len() > SETTINGS_ROOM {
                    return Err(Error::new(format!("the settings of {package} pass {SETTINGS_ROOM} bytes")));
                }
                let instance = *stand_ins.entry(settings).or_insert_with_key(|text| stand_in(graph, defaults, text));
                graph.alias_instance_export(instance, service.map_or(import, |service| service.interfaces()[0])).ok()
            }
        };
        let misfit = |cause| source.error(user.span, format!("{package} declares {import} wrongly ({cause})"));
        let argument = argument.ok_or_else(|| misfit("it is not an interface".into()))?;
        graph.set_instantiation_argument(user.node, import, argument).map_err(|error| misfit(chain(&error)))?;
    }
    shortcuts::link(graph, composer.takes_shortcuts(), |graph| {
        let defaults = composer.built_in(DEFAULTS)?;
        Some(*stand_ins.entry(String::new()).or_insert_with(|| stand_in(graph, defaults, "")))
    })
}

/// Exports `names` beside the `files` of a stack that is to be mounted, so that its host can tell links from files.
pub fn export_names(graph: &mut CompositionGraph, wiring: &Wiring) {
    for top in wiring.0.iter().filter(|part| part.exported.iter().flatten().any(|it| name::short(it) == "files")) {
        // An adapter may lack it, and the composition may have exported it already.
        _ = graph.alias_instance_export(top.node, NAMES).map(|names| graph.export(names, NAMES));
    }
}

/// An import of the whole stack. It has no identity, or wac would merge it with other parts'.
fn host_import(graph: &mut CompositionGraph, name: &str, kind: ItemKind) -> Option<NodeId> {
    if let Some((.., node)) = graph.imports().find(|(known, ..)| *known == name) {
        return node;
    }
    let ItemKind::Instance(id) = kind else { return None };
    let anonymous = Interface { id: None, ..graph.types()[id].clone() };
    let kind = ItemKind::Instance(graph.types_mut().add_interface(anonymous));
    graph.import(name, kind).ok()
}

fn stand_in(graph: &mut CompositionGraph, defaults: &[u8], settings: &str) -> NodeId {
    let mut bytes = defaults.to_vec();
    let marker = bytes.windows(MARKER.len()).position(|found| found == MARKER).expect("the stand-in has a marker");
    bytes[marker + MARKER.len()..][..settings.len()].copy_from_slice(settings.as_bytes());
    // No composition can spell this name.
    let package = Package::from_bytes(&format!("defaults with {settings}"), None, bytes, graph.types_mut());
    let package = graph.register_package(package.expect("the stand-in is a component"));
    graph.instantiate(package.expect("each stand-in is made once"))
}
