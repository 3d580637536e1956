use std::str::FromStr;

use usbstack_backend::DeviceInfo;

/// What `--allow` and `--deny` take. Parse one from `VID:PID`, `VID:*`, a bus id, `class=NAME` or `all`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// Every device.
    All,
    /// The devices with this vendor id.
    Vendor(u16),
    /// The devices with this vendor id and product id.
    Product(u16, u16),
    /// The device in one port, such as `1-2.4`.
    BusId(String),
    /// The interfaces of these classes, on any device.
    Classes(Vec<u8>),
}

/// Why a text is not a [`Rule`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RuleError {
    /// It has none of the forms of a rule.
    #[error("expected VID:PID or VID:* in hex, a bus id such as 1-2.4, class=NAME or all")]
    Syntax,
    /// `class=` is followed by neither a known name nor a number.
    #[error("unknown class; use a number such as 0x08, or one of {}", class_names())]
    Class,
}

fn class_names() -> String {
    usbstack_classes::NAMES.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
}

impl Rule {
    /// Whether the rule names the whole of this device.
    pub(super) fn names(&self, device: &DeviceInfo) -> bool {
        match self {
            Self::All => true,
            Self::Vendor(vendor) => device.id().0 == *vendor,
            Self::Product(vendor, product) => device.id() == (*vendor, *product),
            Self::BusId(id) => device.bus_id() == *id,
            Self::Classes(_) => false,
        }
    }

    pub(super) fn classes(&self) -> &[u8] {
        if let Self::Classes(classes) = self { classes } else { &[] }
    }
}

fn class(text: &str) -> Option<Rule> {
    let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u8::from_str_radix(hex, 16));
    let codes = number.ok().map(|code| vec![code]).or_else(|| usbstack_classes::codes(text).map(Vec::from));
    codes.map(Rule::Classes)
}

fn ids(vendor: &str, product: &str) -> Option<Rule> {
    let hex = |text: &str| u16::from_str_radix(text.strip_prefix("0x").unwrap_or(text), 16).ok();
    Some(match product {
        // lsusb spells any product as nothing.
        "*" | "" => Rule::Vendor(hex(vendor)?),
        _ => Rule::Product(hex(vendor)?, hex(product)?),
    })
}

fn bus_id(bus: &str, ports: &str) -> Option<Rule> {
    let plain = |number: &str| number.parse::<u8>().ok().map(|number| number.to_string());
    let ports: Option<Vec<_>> = ports.split('.').map(plain).collect();
    Some(Rule::BusId(format!("{}-{}", plain(bus)?, ports?.join("."))))
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let text = text.trim().to_ascii_lowercase();
        if let Some(name) = text.strip_prefix("class=") {
            return class(name).ok_or(RuleError::Class);
        }
        let rule = match (text.split_once(':'), text.split_once('-')) {
            (Some((vendor, product)), _) => ids(vendor, product),
            (None, Some((bus, ports))) => bus_id(bus, ports),
            (None, None) => (text == "all").then_some(Self::All),
        };
        rule.ok_or(RuleError::Syntax)
    }
}
