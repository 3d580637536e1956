//! Messages that name the component, the interface and the fix. wac's own name a place in the text at most.

use std::collections::{BTreeSet, HashSet};

use miette::SourceSpan;
use wac_graph::{CompositionGraph, EncodeError};
use wac_parser::resolution::Error as Wac;
use wac_parser::{Document, NewExpr};
use wac_types::{Package, SubtypeChecker, TypeAggregator, Types, World, are_semver_compatible};
use wasmparser::Parser;

use crate::error::chain;
use crate::source::{self, Source};
use crate::wiring::{Instance, Wire, Wiring};
use crate::{Composer, Error, Remedy, complete, name};

pub const REBUILD: &str = "rebuild it with the WIT from `usbstack export`";
const REBUILD_BOTH: &str = "build both with the WIT from `usbstack export`";

pub fn unused_dep(source: &Source<'_>, package: &str, news: &[&NewExpr<'_>]) -> Error {
    let used: BTreeSet<_> = news.iter().map(|new| new.package.name).collect();
    Error::new(format!("{} has no {package} to replace; it has {}", source.name, list(used)))
}

pub fn not_a_component(what: &str, bytes: &[u8], error: &dyn std::error::Error) -> String {
    if Parser::is_core_wasm(bytes) {
        format!(
            "{what} is a core module, not a component; wrap it with `wasm-tools component new`, or build it with cargo-component"
        )
    } else if Parser::is_component(bytes) {
        format!("{what} is damaged: {}; build it again", chain(error))
    } else {
        format!("{what} is not WebAssembly; give the .wasm file of a component")
    }
}

pub fn resolution(composer: &Composer, source: &Source<'_>, document: &Document<'_>, error: &Wac) -> Error {
    let world = |package: &str| {
        let mut types = Types::default();
        let package = Package::from_bytes(package, None, composer.package(package)?, &mut types).ok()?;
        Some(types[package.ty()].clone())
    };
    let explained = || -> Option<(&SourceSpan, String)> {
        Some(match error {
            Wac::UnknownPackage { name, span } if name == document.directive.package.name => {
                (span, format!("{name} is this composition's own name; give it another in its `package` line"))
            }
            Wac::UnknownPackage { name, span } => (span, format!("there is no built-in package {name}")),
            Wac::PackageParseFailure { name, span, source } => {
                (span, not_a_component(name, &composer.package(name)?, source.as_ref()))
            }
            Wac::MissingComponentImport { package, import, span } => {
                let World { imports, .. } = world(package)?;
                let imports = interfaces(imports.keys());
                (
                    span,
                    format!("{package} does not import `{import}` but {imports}; use a component that fits this slot"),
                )
            }
            Wac::MissingInstanceExport { name, span } => {
                let package = source::accessed_package(document, *span)?;
                let exports = interfaces(world(package)?.exports.keys());
                (span, format!("{package} does not export `{name}` but {exports}; use a component that fits this slot"))
            }
            Wac::MismatchedInstantiationArg { name, span, source } => {
                let (user, supplier) = source::argument_packages(document, *span)?;
                let (supplier, cause) = (supplier.unwrap_or("its argument"), chain(source.as_ref()));
                (
                    span,
                    format!(
                        "{user} imports {name}, but {supplier} supplies something else ({cause}); if that is the right one, {REBUILD}"
                    ),
                )
            }
            _ => return None,
        })
    };
    let remedy = match error {
        Wac::UnknownPackage { name, .. } if name != document.directive.package.name => {
            Some(Remedy::Supply(name.clone()))
        }
        _ => None,
    };
    explained().map_or_else(|| source.diagnostic(error), |(span, message)| source.error(*span, message)).with(remedy)
}

pub fn encoding(source: &Source<'_>, wiring: &Wiring, error: &EncodeError) -> Error {
    let instance = |node| wiring.0.iter().find(|instance| instance.node == node);
    if let EncodeError::ImportTypeMergeConflict { import, first, second, source: cause } = error
        && let (Some(first), Some(second)) = (instance(*first), instance(*second))
    {
        let (one, other, cause) = (&first.package, &second.package, chain(cause.as_ref()));
        return source
            .error(second.span, format!("{one} and {other} disagree about {import} ({cause}); {REBUILD_BOTH}"));
    }
    Error::new(format!("{}: {}", source.name, chain(error)))
}

/// The instances at `closed` have no `...`, so they must be given all that is not optional.
pub fn check_closed(source: &Source<'_>, wiring: &Wiring, closed: &[SourceSpan]) -> Result<(), Error> {
    for Instance { package, span, wires, .. } in wiring.0.iter().filter(|instance| closed.contains(&instance.span)) {
        let is_missing = |wire: &&Wire| wire.argument.is_none() && !complete::is_optional(&wire.import);
        if let Some(Wire { import, .. }) = wires.iter().find(is_missing) {
            let advice = format!("give it the argument `{}`, or end its arguments with `...`", name::short(import));
            return Err(source.error(*span, format!("{package} imports {import}; {advice}")));
        }
    }
    Ok(())
}

/// Finds what wac lets pass, since it compares shapes and the names of resources.
pub fn check_links(source: &Source<'_>, wiring: &Wiring) -> Result<(), Error> {
    for user in &wiring.0 {
        for wire in &user.wires {
            let (Some(supplier), Some(export)) = (wire.supplier(), wire.interface()) else { continue };
            let (supplier, import) = (&wiring.0[supplier], &wire.import);
            let (to, from) = (&user.package, &supplier.package);
            if name::unversioned(import) == name::unversioned(export) && !are_semver_compatible(import, export) {
                let message = format!("{to} imports {import}, but {from} exports {export}; {REBUILD_BOTH}");
                return Err(source.error(user.span, message));
            }
            if name::package(export) == "usbstack:storage"
                && let (Some(ours), Some(theirs)) = (user.transfers(), supplier.transfers())
                && ours.supplier() != theirs.supplier()
            {
                let fix = "give every part above a USB interposer its `transfers`, as files-trace.wac does";
                let message = format!("{to} and {from} take {} from different places; {fix}", ours.import);
                return Err(source.error(user.span, message));
            }
        }
    }
    Ok(())
}

/// wac panics if an `import` statement disagrees with a component's import of that interface.
pub fn check_import_statements(source: &Source<'_>, graph: &CompositionGraph) -> Result<(), Error> {
    let (stated, implied): (Vec<_>, Vec<_>) = graph.imports().partition(|(_, _, statement)| statement.is_some());
    if stated.is_empty() {
        return Ok(());
    }
    let mut cache = HashSet::new();
    let mut checker = SubtypeChecker::new(&mut cache);
    let mut merged = TypeAggregator::default();
    for (name, kind, _) in implied.into_iter().chain(stated) {
        merged = merged.aggregate(name, graph.types(), kind, &mut checker).map_err(|cause| {
            let (file, cause) = (source.name, chain(cause.as_ref()));
            Error::new(format!(
                "{file}: {name} is imported with two different types ({cause}); correct its `import` statement"
            ))
        })?;
    }
    Ok(())
}

/// The names that tell components apart: every one has some of WASI USB's and a `types`, and may have optional ones.
fn interfaces<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let is_common = |name: &str| {
        name::short(name) == "types"
            || complete::is_optional(name)
            || name::usb(name).is_some_and(|short| short != "device")
    };
    list(names.map(String::as_str).filter(|name| !is_common(name)))
}

fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.into_iter().collect();
    if names.is_empty() { "nothing of the kind".into() } else { names.join(", ") }
}
