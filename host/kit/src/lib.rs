//! What driver authors get from the command, embedded: projects, our libraries' sources, checkers and the workload.
//!
//! These components are apart from the built-in ones, so that no other command pays for them when it starts.

#![deny(missing_docs)]

use std::borrow::Cow;

type Files = &'static [(&'static str, &'static [u8])];

static COMPONENTS: Files = include!(concat!(env!("OUT_DIR"), "/components.rs"));
static SOURCES: Files = include!(concat!(env!("OUT_DIR"), "/sources.rs"));
static TEMPLATES: Files = include!(concat!(env!("OUT_DIR"), "/templates.rs"));
/// A project starts with the versions that we test. Cargo drops those that it does not need.
const LOCK_FILE: &[u8] = include_bytes!("../../../Cargo.lock");

/// A component of `kit/`, such as `check-volume`.
///
/// # Panics
/// If there is none of that name.
pub fn component(name: &str) -> &'static [u8] {
    COMPONENTS.iter().find(|(known, _)| *known == name).unwrap_or_else(|| panic!("the kit has no {name}")).1
}

/// The files of a project, by their paths in it. `kind` is a folder of `templates/new`.
///
/// A template whose name ends in `.in` loses that ending, and has `{name}` replaced. A kind's file follows the
/// common file of the same name.
pub fn project(kind: &str, name: &str) -> Vec<(String, Cow<'static, [u8]>)> {
    let mut files = std::collections::BTreeMap::<String, Cow<[u8]>>::from([("Cargo.lock".into(), LOCK_FILE.into())]);
    for folder in ["common", kind] {
        for (path, bytes) in TEMPLATES {
            let Some((_, path)) = path.split_once('/').filter(|(top, _)| *top == folder) else { continue };
            let text = String::from_utf8_lossy(bytes).replace("{name}", name);
            let (path, bytes) = path.strip_suffix(".in").map_or((path, *bytes), |path| (path, text.as_bytes()));
            files.entry(path.into()).or_default().to_mut().extend(bytes);
        }
    }
    files.into_iter().chain(SOURCES.iter().map(|(path, bytes)| (format!("usbstack/{path}"), (*bytes).into()))).collect()
}
