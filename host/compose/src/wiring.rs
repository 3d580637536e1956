//! Who is given what, read from wac's graph.

use std::collections::HashMap;

use miette::SourceSpan;
use wac_graph::{CompositionGraph, NodeId, NodeKind};
use wac_parser::{InstantiationArgument, NewExpr};
use wac_types::ItemKind;

use crate::{complete, name, power, shortcuts};

/// The instances of a composition, each after those that supply it.
pub struct Wiring(pub Vec<Instance>);

pub struct Instance {
    pub node: NodeId,
    /// Its `let` name, or else its package.
    pub name: String,
    pub package: String,
    pub span: SourceSpan,
    /// With `...other`, the component itself chooses what it takes.
    pub has_spread: bool,
    pub wires: Vec<Wire>,
    /// Its exports that are the whole stack's. `None` is the instance as a whole.
    pub exported: Vec<Option<String>>,
}

/// One import of an instance.
pub struct Wire {
    pub import: String,
    pub kind: ItemKind,
    /// `None` if `...` left it to the host.
    pub argument: Option<NodeId>,
    pub origin: Origin,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Origin {
    /// The stack's own import of this name.
    Host(String),
    /// An export of the instance with this index, or all of them.
    Part { index: usize, export: Option<String> },
    /// A type that the composition defines.
    Definition,
}

impl Wire {
    /// What its supplier calls it.
    pub fn interface(&self) -> Option<&str> {
        match &self.origin {
            Origin::Host(name) => Some(name),
            Origin::Part { export, .. } => export.as_deref(),
            Origin::Definition => None,
        }
    }

    pub fn supplier(&self) -> Option<usize> {
        match self.origin {
            Origin::Part { index, .. } => Some(index),
            Origin::Host(_) | Origin::Definition => None,
        }
    }

    /// The instance that answers its calls, if it has any and they do not go to the host.
    pub fn link(&self, graph: &CompositionGraph) -> Option<usize> {
        self.supplier().filter(|_| !power::is_inert(graph.types(), self.kind))
    }
}

impl Instance {
    /// Whether a wire is for `names`, and leads only where its `volume` does. It then adds no link and no power.
    pub fn follows_volume(&self, wire: &Wire) -> bool {
        let is_beside = |other: &Wire| name::short(&other.import) == "volume" && other.supplier() == wire.supplier();
        complete::has_default(&wire.import)
            && wire.interface().is_some_and(complete::has_default)
            && wire.supplier().is_some()
            && self.wires.iter().any(is_beside)
    }

    /// Where its `transfer` type comes from.
    pub fn transfers(&self) -> Option<&Wire> {
        self.wires.iter().find(|wire| name::usb(&wire.import) == Some("transfers"))
    }
}

impl Wiring {
    /// `news` are the expressions that made the graph's instances, in the same order.
    pub fn read(graph: &CompositionGraph, news: &[&NewExpr<'_>]) -> Self {
        let nodes: Vec<_> =
            graph.node_ids().filter(|&id| matches!(graph[id].kind(), NodeKind::Instantiation(_))).collect();
        let indices: HashMap<_, _> = nodes.iter().enumerate().map(|(index, &node)| (node, index)).collect();
        let origin = |mut node| {
            let mut export = None;
            while let Some((source, name)) = graph.get_alias_source(node) {
                (node, export) = (source, Some(name));
            }
            match (graph.get_import_name(node), indices.get(&node)) {
                (Some(name), _) => Origin::Host(name.into()),
                (None, Some(&index)) => Origin::Part { index, export: export.map(Into::into) },
                (None, None) => Origin::Definition,
            }
        };

        assert_eq!(nodes.len(), news.len(), "each `new` makes one instance");
        let instances = nodes.iter().zip(news).map(|(&node, new)| {
            let package = &graph[graph[node].package().expect("an instance has a package")];
            assert_eq!(package.name(), new.package.name, "instances are made in the order of the text");
            let arguments: HashMap<_, _> = graph.get_instantiation_arguments(node).collect();
            let imports = graph.types()[package.ty()].imports.iter();
            let imports = imports.filter(|(import, kind)| !shortcuts::is_shortcut(graph.types(), import, **kind));
            let wires = imports.map(|(import, &kind)| {
                let argument = arguments.get(import.as_str()).copied();
                let origin = argument.map_or_else(|| Origin::Host(import.clone()), origin);
                Wire { import: import.clone(), kind, argument, origin }
            });
            Instance {
                node,
                name: graph[node].name().unwrap_or(package.name()).into(),
                package: package.name().into(),
                span: new.package.span,
                has_spread: new.arguments.iter().any(|argument| matches!(argument, InstantiationArgument::Spread(_))),
                wires: wires.collect(),
                exported: Vec::new(),
            }
        });
        let mut instances: Vec<_> = instances.collect();
        for node in graph.node_ids().filter(|&node| graph[node].export_name().is_some()) {
            if let Origin::Part { index, export } = origin(node) {
                instances[index].exported.push(export);
            }
        }
        Self(instances)
    }

    /// The wires that the instance with this index supplies, each with its user.
    pub fn supplied_by(&self, index: usize) -> impl Iterator<Item = (&Instance, &Wire)> {
        let wires = self.0.iter().flat_map(|user| user.wires.iter().map(move |wire| (user, wire)));
        wires.filter(move |(_, wire)| wire.supplier() == Some(index))
    }
}
