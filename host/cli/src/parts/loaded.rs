use anyhow::{Error, anyhow};
use usbstack_compose::{Import, Part, Power, Stack};
use usbstack_runtime::Services;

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
}

impl Loaded {
    pub(super) fn composed(name: &str, services: Services, stack: Stack, is_counted: bool) -> Self {
        Self { name: name.into(), services, is_counted, content: Content::Stack(stack) }
    }

    pub(super) fn finished(services: Services, part: Part, is_counted: bool) -> Self {
        Self { name: part.name.clone(), services, is_counted, content: Content::Finished(part) }
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.content {
            Content::Finished(part) => &part.bytes,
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

    pub fn parts(&self) -> &[Part] {
        match &self.content {
            Content::Finished(part) => std::slice::from_ref(part),
            Content::Stack(stack) => stack.parts(),
        }
    }

    pub fn imports(&self) -> impl Iterator<Item = &Import> {
        self.parts().iter().flat_map(|part| &part.imports)
    }

    /// Why it could not be linked, if it is only a part of a stack. Wasmtime's own words speak of wrong types.
    pub fn unanswered_import(&self) -> Option<Error> {
        let is_open = |import: &&Import| match self.content {
            Content::Finished(_) => import.power == Some(Power::Unknown),
            Content::Stack(_) => {
                import.power.is_none() && import.supplier.is_none() && !import.interface.contains("extensions/")
            }
        };
        let import = &self.imports().find(is_open)?.interface;
        Some(anyhow!(
            "it imports {import}, which the host does not offer; a driver goes in a stack, with --driver or --dep"
        ))
    }
}
