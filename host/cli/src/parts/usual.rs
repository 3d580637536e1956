//! A stack that the command assembled from built-in parts alone, with no flag that changes it.
//!
//! Its text then settles its bytes and its check, so this program does both only once, and later finds it in the cache.

use std::cell::OnceCell;
use std::env::current_exe;

use anyhow::Result;
use usbstack_builtins::{COMPONENTS, component};
use usbstack_compose::{Composer, Stack};
use usbstack_runtime::Runtime;
use usbstack_runtime::wasmtime::component::Component;

use super::Text;

pub struct Usual {
    text: Text,
    stack: OnceCell<Stack>,
}

/// Tells this program from any other build of it.
fn this_build() -> Option<String> {
    let path = current_exe().ok()?;
    let metadata = path.metadata().ok()?;
    Some(format!("{path:?} {} {:?} {:?}", metadata.len(), metadata.modified().ok()?, metadata.created().ok()))
}

impl Usual {
    pub fn of(text: &Text) -> Option<Self> {
        let is_built_in = |package: &str| package.strip_prefix("usbstack:").and_then(component).is_some();
        let is_usual = text.assembled_from.as_ref()?.iter().all(|package| is_built_in(package));
        is_usual.then(|| Self { text: text.clone(), stack: OnceCell::new() })
    }

    pub fn packages(&self) -> impl Iterator<Item = &str> {
        self.text.assembled_from.iter().flatten().map(String::as_str)
    }

    pub fn stack(&self) -> Result<&Stack> {
        if let Some(stack) = self.stack.get() {
            return Ok(stack);
        }
        let stack = Composer::new(COMPONENTS).host_services().compose(&self.text.name, &self.text.source)?;
        Ok(self.stack.get_or_init(|| stack))
    }

    pub fn compile(&self, runtime: &Runtime) -> Result<Component> {
        match this_build() {
            Some(build) => runtime.compile_once(&(build + &self.text.source), || Ok(self.stack()?.bytes().into())),
            None => runtime.compile(self.stack()?.bytes()),
        }
    }
}
