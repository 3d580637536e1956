//! Finding, composing and checking the stack that a command runs.

use std::borrow::Cow;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use usbstack_builtins::{COMPONENTS, component, composition};
use usbstack_compose::{Audit, Composer, Power, Stack};

use crate::complain;

const COMPONENT_PREAMBLE: &[u8] = b"\0asm\x0d\0\x01\0";
const EXFAT_BASIC_LIMITS: &str = "exfat-basic is an example for fresh images: it cannot write, silently stops listing \
    at a deleted entry, takes a file's valid length for its size, and gives no times";

#[derive(Clone, clap::Args)]
pub struct StackArgs {
    /// Swap a component, or supply one. FILE may also be a built-in's name, such as uas
    #[arg(long, global = true, value_name = "PACKAGE=FILE", value_parser = parse_dep)]
    dep: Vec<(String, String)>,
    /// Let a component import more than its slot allows
    #[arg(long, global = true, value_name = "PACKAGE")]
    trust: Vec<String>,
    /// Afterwards, print what crossed each link
    #[arg(long, global = true)]
    pub stats: bool,
}

fn parse_dep(text: &str) -> Result<(String, String)> {
    let (package, file) = text.split_once('=').context("expected PACKAGE=FILE, as in usbstack:exfat=my.wasm")?;
    Ok((package.into(), file.into()))
}

/// A component that is ready to compile.
pub struct Loaded {
    /// What messages call it.
    pub name: String,
    content: Content<Stack>,
}

enum Content<S> {
    Finished(Vec<u8>),
    Stack(S),
}

impl Loaded {
    pub fn bytes(&self) -> &[u8] {
        match &self.content {
            Content::Finished(bytes) => bytes,
            Content::Stack(stack) => stack.bytes(),
        }
    }

    /// `None` for a finished .wasm, whose inside is not known.
    pub fn stack(&self) -> Option<&Stack> {
        match &self.content {
            Content::Finished(_) => None,
            Content::Stack(stack) => Some(stack),
        }
    }

    /// Why it could not be linked, if it is a part of a stack. Wasmtime's own words speak of wrong types.
    pub fn unanswered_import(&self) -> Option<Error> {
        let Content::Finished(bytes) = &self.content else { return None };
        let part = Audit::of_component(&self.name, bytes.clone()).ok()?.parts.pop()?;
        let import = part.imports.into_iter().find(|import| import.power == Some(Power::Unknown))?.interface;
        Some(anyhow!("it imports {import}, which the host does not offer; a driver goes in a stack, with --dep"))
    }
}

impl StackArgs {
    /// A file of `compositions/`, such as `files.wac`.
    pub fn built_in(&self, name: &str) -> Result<Loaded> {
        self.compose(name.into(), composition(name).with_context(|| format!("{name} is not built in"))?)
    }

    /// For a command that may need `other` instead. A `--dep` that only `other` can take is left out.
    pub fn built_in_beside(&self, name: &str, other: &str) -> Result<Loaded> {
        let mut own = self.clone();
        own.dep.retain(|(package, _)| has_package(name, package) || !has_package(other, package));
        own.built_in(name)
    }

    /// The user's APP.wasm or STACK.wac.
    pub fn file(&self, path: &Path) -> Result<Loaded> {
        match self.read(path)? {
            (name, Content::Stack(source)) => self.compose(name, &source),
            (name, Content::Finished(bytes)) => {
                if !bytes.starts_with(COMPONENT_PREAMBLE) {
                    // This fails, and says what the file is instead.
                    Audit::of_component(&name, bytes.clone())?;
                }
                Ok(Loaded { name, content: Content::Finished(bytes) })
            }
        }
    }

    /// The parts of APP.wasm or STACK.wac, and whether it is the latter.
    pub fn audit(&self, path: &Path) -> Result<(Audit, bool)> {
        Ok(match self.read(path)? {
            (name, Content::Stack(source)) => (self.composer()?.audit(&name, &source)?, true),
            (name, Content::Finished(bytes)) => (Audit::of_component(&name, bytes)?, false),
        })
    }

    /// The file, or if there is none, the built-in composition of that name.
    fn read(&self, path: &Path) -> Result<(String, Content<String>)> {
        let name = path.display().to_string();
        let bytes = match (std::fs::read(path), composition(&name)) {
            (Err(error), Some(source)) if error.kind() == ErrorKind::NotFound => source.into(),
            (Err(_), None) if composition(&format!("{name}.wac")).is_some() => {
                bail!("cannot read {name}; the built-in stack is called {name}.wac")
            }
            (read, _) => read.with_context(|| format!("cannot read {name}"))?,
        };
        if bytes.starts_with(b"\0asm") || path.extension().is_some_and(|extension| extension == "wasm") {
            ensure!(self.dep.is_empty(), "{name} is already composed, so --dep cannot change it; give its .wac file");
            return Ok((name, Content::Finished(bytes)));
        }
        let Ok(source) = String::from_utf8(bytes) else {
            bail!("{name} is neither a component nor UTF-8 text; save a .wac file as UTF-8");
        };
        Ok((name, Content::Stack(source)))
    }

    fn composer(&self) -> Result<Composer> {
        let mut composer = self.trust.iter().fold(Composer::new(COMPONENTS), Composer::trust);
        for (package, file) in &self.dep {
            let bytes = match component(file.strip_prefix("usbstack:").unwrap_or(file)) {
                Some(built_in) => Cow::Borrowed(built_in),
                None => Cow::Owned(std::fs::read(file).with_context(|| format!("cannot read {file} for {package}"))?),
            };
            composer = composer.dep(package, bytes);
        }
        Ok(if self.stats { composer.count_links() } else { composer })
    }

    fn compose(&self, name: String, source: &str) -> Result<Loaded> {
        let stack = self.composer()?.compose(&name, source)?;
        // A file system has no stderr to say this on.
        if stack.parts().iter().any(|part| Some(&*part.bytes) == component("exfat-basic")) {
            complain(EXFAT_BASIC_LIMITS);
        }
        Ok(Loaded { name, content: Content::Stack(stack) })
    }
}

fn has_package(built_in: &str, package: &str) -> bool {
    let audit = composition(built_in).and_then(|source| Composer::new(COMPONENTS).audit(built_in, source).ok());
    audit.is_some_and(|audit| audit.parts.iter().any(|part| part.package == package))
}
