//! What an import lets a component do.

use std::fmt;

use wac_types::{ItemKind, Type, Types};

use crate::{Service, name};

/// The line of WASI and WASI USB that the host offers.
pub(crate) const HOST_VERSION: &str = "0.2";

/// Something that the host offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Power {
    /// Opening and watching the granted USB devices.
    Devices,
    /// Using USB transfers that it is handed. This can create nothing.
    Transfers,
    /// Using streams that it is handed. This can create nothing.
    Streams,
    /// The monotonic clock.
    Timer,
    /// The date and time.
    WallClock,
    /// Random numbers.
    Random,
    /// Arguments, environment variables and the exit code.
    Arguments,
    /// Reading standard input.
    Stdin,
    /// Writing to standard output.
    Stdout,
    /// Writing to standard error.
    Stderr,
    /// The granted folders.
    Folders,
    /// Sockets and HTTP, which no slot allows.
    Network,
    /// Anything that this list does not know.
    Unknown,
    /// Reading its own settings, and its secret if it is given one.
    Settings,
    /// Writing messages under its own name.
    Log,
}

impl Power {
    /// The power behind one of the host's interfaces, of any version.
    pub(crate) fn named(interface: &str) -> Option<Self> {
        Some(match (name::package(interface), name::short(interface)) {
            (_, "device" | "hotplug" | "usb-hotplug") if name::is_usb(interface) => Self::Devices,
            (_, "transfers") if name::is_usb(interface) => Self::Transfers,
            ("wasi:io", "error" | "poll" | "streams") => Self::Streams,
            ("wasi:clocks", "monotonic-clock") => Self::Timer,
            ("wasi:clocks", "wall-clock" | "timezone") => Self::WallClock,
            ("wasi:random", _) => Self::Random,
            ("wasi:cli", "environment" | "exit") => Self::Arguments,
            ("wasi:cli", "stdin" | "terminal-stdin") => Self::Stdin,
            ("wasi:cli", "stdout" | "terminal-stdout") => Self::Stdout,
            ("wasi:cli", "stderr" | "terminal-stderr") => Self::Stderr,
            ("wasi:filesystem", _) => Self::Folders,
            ("wasi:sockets" | "wasi:http", _) => Self::Network,
            _ => return None,
        })
    }

    /// The power of an import that the host answers.
    pub(crate) fn from_host(interface: &str) -> Self {
        match Service::of(interface).or(Service::of_private(interface).map(|(service, _)| service)) {
            Some(Service::Settings) => return Self::Settings,
            Some(Service::Log) => return Self::Log,
            None => {}
        }
        let offered = name::version(interface).and_then(|version| version.rsplit_once('.'));
        Self::named(interface)
            .filter(|_| offered.is_some_and(|(line, _)| line == HOST_VERSION))
            .unwrap_or(Self::Unknown)
    }
}

impl fmt::Display for Power {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Devices => "devices",
            Self::Transfers => "transfers",
            Self::Streams => "streams",
            Self::Timer => "timer",
            Self::WallClock => "wall-clock",
            Self::Random => "random",
            Self::Arguments => "arguments",
            Self::Stdin => "stdin",
            Self::Stdout => "stdout",
            Self::Stderr => "stderr",
            Self::Folders => "folders",
            Self::Network => "network",
            Self::Unknown => "unknown",
            Self::Settings => "settings",
            Self::Log => "log",
        })
    }
}

/// Whether an import is only data types. A component can call nothing that it does not declare.
pub(crate) fn is_inert(types: &Types, kind: ItemKind) -> bool {
    let is_data = |kind: &ItemKind| matches!(kind, ItemKind::Type(Type::Value(_) | Type::Resource(_)));
    match kind {
        ItemKind::Instance(id) => types[id].exports.values().all(is_data),
        _ => is_data(&kind),
    }
}

/// Whether wac takes the import for another interface than its name says. wac merges imports by that identity,
/// so a harmless name could be answered with a powerful interface.
pub(crate) fn is_disguised(types: &Types, name: &str, kind: ItemKind) -> bool {
    matches!(kind, ItemKind::Instance(id) if types[id].id.as_deref().is_some_and(|identity| identity != name))
}
