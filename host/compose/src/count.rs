//! Counting interposers. Wasmtime has no hook on a link between components, so a component goes on the link.

use wac_graph::{CompositionGraph, NodeId, PackageId};
use wac_types::{ItemKind, Package};

use crate::wiring::{Instance, Wire, Wiring};
use crate::{Composer, Link, name};

/// What every counter exports.
const EXPORTS: [&str; 2] = ["counts", "times"];

/// The stack's links. With `counters`, each that has a counter among its built-ins gets one.
pub fn links(counters: Option<&Composer>, graph: &mut CompositionGraph, wiring: &Wiring) -> Vec<Link> {
    let mut links = Vec::new();
    for user in &wiring.0 {
        for wire in &user.wires {
            let Some(supplier) = wire.link(graph).filter(|_| !user.follows_volume(wire)) else { continue };
            let exports = EXPORTS.map(|export| format!("link{}-{export}", links.len()));
            let counted = counters.and_then(|composer| insert(composer, graph, user, wire, &exports));
            let [counter, timer] = exports.map(|export| counted.map(|()| export));
            links.push(Link {
                supplier: wiring.0[supplier].name.clone(),
                user: user.name.clone(),
                interface: name::short(wire.interface().unwrap_or(&wire.import)).into(),
                counter,
                timer,
            });
        }
    }
    links
}

/// Leaves the link as it was unless it gives `Some`.
fn insert(
    composer: &Composer,
    graph: &mut CompositionGraph,
    user: &Instance,
    wire: &Wire,
    exports: &[String; 2],
) -> Option<()> {
    let interface = wire.interface()?;
    if exports.iter().any(|export| graph.get_export(export).is_some()) || lends_its_types(graph, interface) {
        return None;
    }
    let package = register(composer, graph, interface)?;
    let counter = graph.instantiate(package);
    let Some(output) = connect(graph, package, counter, user, wire) else {
        graph.remove_node(counter);
        return None;
    };
    let original = wire.argument?;
    graph.unset_instantiation_argument(user.node, &wire.import, original).ok()?;
    if graph.set_instantiation_argument(user.node, &wire.import, output).is_err() {
        graph.set_instantiation_argument(user.node, &wire.import, original).expect("it fitted before");
        graph.remove_node(counter);
        return None;
    }
    EXPORTS.iter().zip(exports).try_for_each(|(own, export)| {
        let function = graph.alias_instance_export(counter, own).ok()?;
        graph.export(function, export).ok()
    })
}

/// A counter has resources of its own, which would not fit another interface that uses the original's.
fn lends_its_types(graph: &CompositionGraph, interface: &str) -> bool {
    let types = graph.types();
    let worlds = graph.packages().map(|package| &types[package.ty()]);
    worlds.flat_map(|world| world.imports.values().chain(world.exports.values())).any(|kind| {
        matches!(*kind, ItemKind::Instance(id) if types[id].uses.values().any(|used| {
            used.interface != id && types[used.interface].id.as_deref() == Some(interface)
        }))
    })
}

fn register(composer: &Composer, graph: &mut CompositionGraph, interface: &str) -> Option<PackageId> {
    let short = name::short(interface);
    // No composition can spell this name, so none can have supplied the package.
    let name = format!("counter of {short}");
    if let Some((package, _)) = graph.get_package_by_name(&name, None) {
        return Some(package);
    }
    let bytes = composer.built_in(&format!("count-{short}"))?;
    let package = Package::from_bytes(&name, None, bytes, graph.types_mut()).ok()?;
    graph.register_package(package).ok()
}

/// Gives the counter the link's supplier, and its types from wherever the user has them.
fn connect(
    graph: &mut CompositionGraph,
    package: PackageId,
    counter: NodeId,
    user: &Instance,
    wire: &Wire,
) -> Option<NodeId> {
    let interface = wire.interface()?;
    graph.set_instantiation_argument(counter, interface, wire.argument?).ok()?;
    for other in user.wires.iter().filter(|other| other.import != interface) {
        if let Some(argument) = other.argument
            && graph.types()[graph[package].ty()].imports.contains_key(&other.import)
        {
            graph.set_instantiation_argument(counter, &other.import, argument).ok()?;
        }
    }
    graph.alias_instance_export(counter, interface).ok()
}
