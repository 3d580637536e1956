//! Wires `shortcuts` and `parcels`, whatever the composition says of them.
//!
//! They change what the calls on a `block` or `volume` link mean. Wired past a part that does not know them, they would
//! carry data around it.

use wac_graph::{CompositionGraph, NodeId, NodeKind};
use wac_types::{ItemKind, Types, World};
use wasmparser::{Parser, Payload};

use crate::error::chain;
use crate::power::is_disguised;
use crate::{Error, name};

const SHORTCUTS: &str = "usbstack:extensions/shortcuts@0.1.0";
const PARCELS: &str = "usbstack:extensions/parcels@0.1.0";

/// Whether an import is one of the two. It leads only where the part's `block` or `volume` does, so it is no power.
pub fn is_shortcut(types: &Types, import: &str, kind: ItemKind) -> bool {
    [SHORTCUTS, PARCELS].contains(&import) && !is_disguised(types, import, kind)
}

fn world(graph: &CompositionGraph, instance: NodeId) -> &World {
    &graph.types()[graph[graph[instance].package().expect("an instance has a package")].ty()]
}

fn is_data_link(interface: &str) -> bool {
    name::package(interface) == "usbstack:storage" && matches!(name::short(interface), "block" | "volume")
}

/// The one of `names` that is `block` or `volume`.
fn only_link<'a>(names: impl Iterator<Item = &'a String>) -> Option<&'a str> {
    let mut links = names.filter(|name| is_data_link(name));
    links.next().filter(|_| links.next().is_none()).map(String::as_str)
}

/// Whether it is several parts that were joined elsewhere. One import of it may then serve several of them.
fn is_joined(graph: &CompositionGraph, instance: NodeId) -> bool {
    let mut depth = 0;
    let bytes = graph[graph[instance].package().expect("an instance has a package")].bytes();
    Parser::new(0).parse_all(bytes).any(|payload| {
        match payload {
            Ok(Payload::ModuleSection { .. }) if depth > 1 => return true,
            Ok(Payload::Version { .. }) => depth += 1,
            Ok(Payload::End(_)) => depth -= 1,
            _ => {}
        }
        false
    })
}

/// The part that supplies this one's `block` or `volume`, if the two can take shortcuts.
fn below(graph: &CompositionGraph, user: NodeId) -> Option<NodeId> {
    let link = only_link(world(graph, user).imports.keys())?;
    let (_, argument) = graph.get_instantiation_arguments(user).find(|(import, _)| *import == link)?;
    let (supplier, export) = graph.get_alias_source(argument)?;
    let exports =
        matches!(graph[supplier].kind(), NodeKind::Instantiation(_)).then(|| &world(graph, supplier).exports)?;
    let fits = exports.contains_key(SHORTCUTS) && only_link(exports.keys()) == Some(export);
    (fits && !is_joined(graph, user) && !is_joined(graph, supplier)).then_some(supplier)
}

fn keeper(graph: &CompositionGraph, user: NodeId) -> Option<NodeId> {
    let supplier = below(graph, user)?;
    match world(graph, supplier) {
        World { exports, .. } if exports.contains_key(PARCELS) => Some(supplier),
        World { imports, .. } if imports.contains_key(PARCELS) => keeper(graph, supplier),
        _ => None,
    }
}

/// `stand_in` gives the instance that answers where there is no shortcut. Without one, that is left to the host.
pub fn link(
    graph: &mut CompositionGraph,
    is_wanted: bool,
    mut stand_in: impl FnMut(&mut CompositionGraph) -> Option<NodeId>,
) -> Result<(), Error> {
    let is_instance = |node: &NodeId| matches!(graph[*node].kind(), NodeKind::Instantiation(_));
    for user in Vec::from_iter(graph.node_ids().filter(is_instance)) {
        for (import, find) in [(SHORTCUTS, below as fn(&_, _) -> _), (PARCELS, keeper)] {
            if !world(graph, user).imports.get(import).is_some_and(|kind| is_shortcut(graph.types(), import, *kind)) {
                continue;
            }
            let stated = graph.get_instantiation_arguments(user).find(|(name, _)| *name == import);
            if let Some(argument) = stated.map(|(_, argument)| argument) {
                graph.unset_instantiation_argument(user, import, argument).expect("it is an argument");
            }
            let Some(supplier) = find(graph, user).filter(|_| is_wanted).or_else(|| stand_in(graph)) else { continue };
            let export = graph.alias_instance_export(supplier, import).expect("the supplier exports it");
            graph.set_instantiation_argument(user, import, export).map_err(|error| {
                let [user, supplier] =
                    [user, supplier].map(|node| graph[node].package().map_or("", |id| graph[id].name()));
                Error::new(format!("{user} and {supplier} disagree about {import} ({})", chain(&error)))
            })?;
        }
    }
    Ok(())
}
