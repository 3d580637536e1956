//! Which devices a guest sees, and how much of each it may touch.

mod rule;
mod scope;
mod scoped;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use usbstack_backend::{Backend, Device, Result};

pub use rule::{Rule, RuleError};
use scope::Scope;
use scoped::ScopedDevice;

/// Nothing is granted by default, and a denial wins.
#[derive(Clone, Debug, Default)]
pub struct Grants {
    allow: Vec<Rule>,
    deny: Vec<Rule>,
}

impl Grants {
    /// Grants what these rules match, beside what was granted before.
    pub fn allow(mut self, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.allow.extend(rules);
        self
    }

    /// Withholds what these rules match, whatever is allowed.
    pub fn deny(mut self, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.deny.extend(rules);
        self
    }
}

/// The bus and address of each open device.
type OpenDevices = Arc<Mutex<HashSet<(u8, u8)>>>;

/// A back end as some grants let it be seen, on which devices open exclusively.
/// Wrapping one in another leaves what both allow.
pub struct Granted {
    backend: Arc<dyn Backend>,
    grants: Grants,
    open: OpenDevices,
}

impl Granted {
    /// Shows only what `grants` allow of `backend`.
    pub fn new(backend: Arc<dyn Backend>, grants: Grants) -> Self {
        Self { backend, grants, open: OpenDevices::default() }
    }
}

impl Backend for Granted {
    fn devices(&self) -> Result<Vec<Arc<dyn Device>>> {
        if self.grants.allow.is_empty() {
            return Ok(Vec::new());
        }
        let visible = self.backend.devices()?.into_iter().filter_map(|device| {
            let scope = Scope::of(&*device, &self.grants)?;
            Some(Arc::new(ScopedDevice { device, scope, open: self.open.clone() }) as Arc<dyn Device>)
        });
        Ok(visible.collect())
    }
}
