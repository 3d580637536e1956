//! Finding, composing and checking the stack that a command runs.

use std::path::Path;

use anyhow::{Context, Result};
use usbstack_compose::Composer;

#[derive(clap::Args)]
pub struct StackArgs {
    /// Afterwards, print what crossed each link
    #[arg(long, global = true)]
    pub stats: bool,
}

/// A component that is ready to compile.
pub struct Loaded {
    /// What messages call it.
    pub name: String,
    bytes: Vec<u8>,
}

impl Loaded {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

impl StackArgs {
    /// A file of `compositions/`, such as `files.wac`.
    pub fn built_in(&self, name: &str) -> Result<Loaded> {
        self.compose(name, usbstack_builtins::composition(name).with_context(|| format!("{name} is not built in"))?)
    }

    /// The user's APP.wasm or STACK.wac.
    pub fn file(&self, path: &Path) -> Result<Loaded> {
        let name = path.display().to_string();
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
        if bytes.starts_with(b"\0asm") {
            Ok(Loaded { name, bytes })
        } else {
            self.compose(&name, str::from_utf8(&bytes)?)
        }
    }

    fn compose(&self, name: &str, source: &str) -> Result<Loaded> {
        let stack = Composer::new(usbstack_builtins::COMPONENTS).compose(name, source)?;
        Ok(Loaded { name: name.into(), bytes: stack.bytes().to_vec() })
    }
}
