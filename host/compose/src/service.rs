//! What each part has to itself: its settings and its log.

use crate::name;

/// An interface that the host answers separately for each part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Service {
    /// `wasi:config/store`.
    Settings,
    /// `wasi:logging/logging`.
    Log,
}

impl Service {
    const ALL: [Self; 2] = [Self::Settings, Self::Log];

    /// The names that a component may import it by. The first is the one in our WIT.
    pub fn interfaces(self) -> &'static [&'static str] {
        match self {
            Self::Settings => &["wasi:config/store@0.2.0-rc.1", "wasi:config/store@0.2.0-draft"],
            Self::Log => &["wasi:logging/logging@0.1.0-draft", "wasi:logging/logging"],
        }
    }

    /// The name under which a stack imports it for one package, such as `example:cipher/usbstack-settings`.
    pub fn import_for(self, package: &str) -> String {
        format!("{package}/{}", self.private_name())
    }

    fn private_name(self) -> &'static str {
        match self {
            Self::Settings => "usbstack-settings",
            Self::Log => "usbstack-log",
        }
    }

    pub(crate) fn of(interface: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|service| service.interfaces().contains(&interface))
    }

    /// The service and the package, if `import` is a name that [`import_for`](Self::import_for) gives.
    pub fn of_private(import: &str) -> Option<(Self, &str)> {
        let service = Self::ALL.into_iter().find(|service| service.private_name() == name::short(import))?;
        Some((service, name::package(import)))
    }
}
