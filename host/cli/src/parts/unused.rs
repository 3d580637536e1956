//! Why a driver that the user gave is not in a stack.

use usbstack_catalogue::{Driver, Kind};
use usbstack_compose::Part;

use super::Text;

/// Of a file system or a block layer.
pub const ASKED_LAST: &str = "it has no signature, so it is asked only where no other driver can read";

/// Of a file system or a block layer that has a signature.
pub fn no_volume_came(driver: &Driver) -> String {
    let signatures = driver.description.matches().join(", or ");
    format!("it was asked about no volume; it takes those with {signatures:.200}")
}

/// `was_asked` is whether it ran in a trial.
pub fn why(driver: &Driver, text: &Text, parts: &[Part], was_asked: bool) -> String {
    let (kind, link) = (driver.kind(), format!("/{}@", driver.kind().gives()));
    match (kind, driver.description.has_signature()) {
        _ if !parts.iter().flat_map(|part| &part.exports).any(|export| export.contains(&link)) => {
            format!("this stack has no place for a {kind}")
        }
        _ if text.assembled_from.is_none() => format!("{} does not name it", text.name),
        (_, false) if kind.takes().is_none() => {
            "a transport with no signature is asked last, and only about a device that -d or --allow names".into()
        }
        (Kind::FileSystem | Kind::BlockLayer, false) => ASKED_LAST.into(),
        (Kind::FileSystem | Kind::BlockLayer, true) if was_asked => {
            "its signature matched, but it did not take the volume; see `usbstack info`".into()
        }
        (Kind::FileSystem | Kind::BlockLayer, true) => {
            format!("{}; `usbstack info` shows the volumes, and --partition picks one", no_volume_came(driver))
        }
        _ if kind.takes().is_none() => {
            "a transport gets only a device that it matches, and that -d or --allow names".into()
        }
        _ => "the device does not match it, or went to another driver".into(),
    }
}
