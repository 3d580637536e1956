use anyhow::{Error, Result, anyhow};
use usbstack_compose::{Import, Part, Power, Stack};
use usbstack_runtime::wasmtime::component::Component;
use usbstack_runtime::{Runtime, Services};

use super::usual::Usual;

/// A component that is ready to compile.
pub struct Loaded {
    /// What messages call it.
    pub name: String,
    /// Its parts' settings and logs.
    pub services: Services,
    /// Whether the user asked what crosses its links.
    pub is_counted: bool,
    content: Content,
}

enum Content {
    Finished(Part),
    Stack(Stack),
    Usual(Usual),
}

impl Loaded {
    pub(super) fn composed(name: &str, services: Services, stack: Stack, is_counted: bool) -> Self {
        Self { name: name.into(), services, is_counted, content: Content::Stack(stack) }
    }

    pub(super) fn finished(services: Services, part: Part, is_counted: bool) -> Self {
        Self { name: part.name.clone(), services, is_counted, content: Content::Finished(part) }
    }

    pub(super) fn usual(name: &str, services: Services, usual: Usual) -> Self {
        Self { name: name.into(), services, is_counted: false, content: Content::Usual(usual) }
    }

    pub fn compile(&self, runtime: &Runtime) -> Result<Component> {
        match &self.content {
            Content::Finished(part) => runtime.compile(&part.bytes),
            Content::Stack(stack) => runtime.compile(stack.bytes()),
            Content::Usual(usual) => usual.compile(runtime),
        }
    }

    /// `None` for a finished .wasm, whose inside is not known, and for what [`compile`](Self::compile) will refuse.
    pub fn stack(&self) -> Option<&Stack> {
        match &self.content {
            Content::Finished(_) => None,
            Content::Stack(stack) => Some(stack),
            Content::Usual(usual) => usual.stack().ok(),
        }
    }

    pub fn parts(&self) -> &[Part] {
        match &self.content {
            Content::Finished(part) => std::slice::from_ref(part),
            _ => self.stack().map_or(&[], Stack::parts),
        }
    }

    pub fn has_added_part(&self) -> bool {
        !matches!(self.content, Content::Usual(_))
            && self.parts().iter().any(|part| !part.package.starts_with("usbstack:"))
    }

    /// Whether that part, which takes settings when it is built in, is here and does.
    pub fn has_settings_for(&self, package: &str) -> bool {
        if let Content::Usual(usual) = &self.content {
            return usual.packages().any(|own| own == package);
        }
        let parts = self.parts().iter().filter(|part| part.package == package);
        parts.flat_map(|part| &part.imports).any(|import| import.power == Some(Power::Settings))
    }

    pub fn imports(&self) -> impl Iterator<Item = &Import> {
        self.parts().iter().flat_map(|part| &part.imports)
    }

    /// Why it could not be linked, if it is only a part of a stack. Wasmtime's own words speak of wrong types.
    pub fn unanswered_import(&self) -> Option<Error> {
        let is_open = |import: &&Import| match self.content {
            Content::Finished(_) => import.power == Some(Power::Unknown),
            Content::Stack(_) | Content::Usual(_) => {
                import.power.is_none() && import.supplier.is_none() && !import.interface.contains("extensions/")
            }
        };
        let import = &self.imports().find(is_open)?.interface;
        Some(anyhow!(
            "it imports {import}, which the host does not offer; a driver goes in a stack, with --driver or --dep"
        ))
    }
}
