use std::fmt;

use serde::{Deserialize, Serialize};

/// What a driver makes of what.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// Disks of a USB device.
    StorageTransport,
    /// Disks of disks: a cipher, a partition scheme.
    BlockLayer,
    /// Files of a disk.
    FileSystem,
    /// Files of files.
    VolumeLayer,
    /// HID reports of a USB device.
    HidTransport,
    /// HID reports of HID reports.
    ReportsLayer,
    /// A gamepad of HID reports.
    GamepadDriver,
    /// A gamepad of a USB device that is not HID.
    GamepadTransport,
    /// A gamepad of a gamepad: a dead zone, a remapping.
    GamepadLayer,
    /// Serial ports of a USB device.
    SerialTransport,
    /// Serial ports of serial ports.
    SerialLayer,
}

/// Each kind, the interface that it imports (`None` is USB), and the one that it exports.
/// Those that import a driver's interface come first, so that also importing USB makes nothing a transport.
const SHAPES: [(Kind, Option<&str>, &str); 11] = [
    (Kind::FileSystem, Some("block"), "volume"),
    (Kind::BlockLayer, Some("block"), "block"),
    (Kind::VolumeLayer, Some("volume"), "volume"),
    (Kind::GamepadDriver, Some("reports"), "gamepad"),
    (Kind::ReportsLayer, Some("reports"), "reports"),
    (Kind::GamepadLayer, Some("gamepad"), "gamepad"),
    (Kind::SerialLayer, Some("serial"), "serial"),
    (Kind::StorageTransport, None, "block"),
    (Kind::GamepadTransport, None, "gamepad"),
    (Kind::HidTransport, None, "reports"),
    (Kind::SerialTransport, None, "serial"),
];

impl Kind {
    fn shape(self) -> (Self, Option<&'static str>, &'static str) {
        SHAPES.into_iter().find(|(kind, ..)| *kind == self).expect("each kind has a shape")
    }

    /// The short name of the interface that it imports. `None` for a transport, which imports WASI USB.
    pub fn takes(self) -> Option<&'static str> {
        self.shape().1
    }

    /// The short name of the interface that it exports.
    pub fn gives(self) -> &'static str {
        self.shape().2
    }

    /// The kind of a component that imports and exports interfaces with these full names.
    pub fn of<'a>(imports: impl Iterator<Item = &'a str> + Clone, exports: &[String]) -> Option<Self> {
        let is =
            |full: &str, short: &str| full.split('@').next().and_then(|name| name.rsplit('/').next()) == Some(short);
        let fits = |(_, takes, gives): &(Self, Option<&str>, &str)| {
            imports.clone().any(|import| is(import, takes.unwrap_or("device")))
                && exports.iter().any(|export| is(export, gives))
        };
        SHAPES.into_iter().find(fits).map(|(kind, ..)| kind)
    }
}

/// As a description spells it.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
