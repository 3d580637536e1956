//! What a driver can say that it matches.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

use crate::Error;

/// The longest run of bytes in a signature.
const MAX_BYTES: usize = 256;

/// `VID:PID` or `VID:*`, in hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct IdPattern {
    /// `idVendor`.
    pub vendor: u16,
    /// `idProduct`. `None` is any.
    pub product: Option<u16>,
}

/// `CLASS:SUBCLASS:PROTOCOL` in hex, with `*` for any subclass or protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct InterfacePattern {
    /// `bInterfaceClass`.
    pub class: u8,
    /// `bInterfaceSubClass`. `None` is any.
    pub subclass: Option<u8>,
    /// `bInterfaceProtocol`. `None` is any.
    pub protocol: Option<u8>,
}

/// Bytes at a place on a disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bytes {
    /// From the start of the disk, or if negative from its end.
    pub offset: i64,
    /// What stands there. Never empty.
    pub bytes: Vec<u8>,
}

/// A disk matches if it has all of these.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Signature(pub Vec<Bytes>);

/// A signature as a description spells it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    offset: i64,
    text: Option<String>,
    hex: Option<String>,
    and: Option<Box<Written>>,
}

impl TryFrom<Written> for Signature {
    type Error = Error;

    fn try_from(Written { offset, text, hex, and }: Written) -> Result<Self, Error> {
        let bytes = match (text, hex) {
            (Some(text), None) => text.into_bytes(),
            (None, Some(hex)) => {
                hex::decode(hex.replace(' ', "")).map_err(|error| Error(format!("bad hex: {error}")))?
            }
            _ => return Err(Error("a signature needs either `text` or `hex`".into())),
        };
        if !(1..=MAX_BYTES).contains(&bytes.len()) {
            return Err(Error(format!(
                "a signature has 1 to {MAX_BYTES} bytes; to be asked about any disk, give none"
            )));
        }
        let rest = and.map(|rest| Self::try_from(*rest)).transpose()?;
        Ok(Self([Bytes { offset, bytes }].into_iter().chain(rest.into_iter().flat_map(|rest| rest.0)).collect()))
    }
}

impl Signature {
    /// How many bytes it compares. Of two that match, the longer is the likelier.
    pub fn length(&self) -> usize {
        self.0.iter().map(|part| part.bytes.len()).sum()
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.0.iter().map(|Bytes { offset, bytes }| match str::from_utf8(bytes) {
            Ok(text) if bytes.iter().all(|byte| matches!(byte, b' '..=b'~')) => format!("{text:?} at {offset}"),
            _ => format!("0x{} at {offset}", hex::encode(bytes)),
        });
        f.write_str(&parts.collect::<Vec<_>>().join(" and "))
    }
}

/// Exactly `N` fields of hex with colons between. `None` is `*`, which the first may not be.
fn fields<T: TryFrom<u32>, const N: usize>(text: &str) -> Option<[Option<T>; N]> {
    let field = |field| match field {
        "*" => Some(None),
        digits => u32::from_str_radix(digits, 16).ok()?.try_into().ok().map(Some),
    };
    text.split(':').map(field).collect::<Option<Vec<_>>>()?.try_into().ok()
}

impl IdPattern {
    /// Whether a device with this vendor and product id matches.
    pub fn matches(self, (vendor, product): (u16, u16)) -> bool {
        vendor == self.vendor && self.product.is_none_or(|own| own == product)
    }
}

impl FromStr for IdPattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match fields(text) {
            Some([Some(vendor), product]) => Ok(Self { vendor, product }),
            _ => Err(Error(format!("{text} is not VID:PID or VID:* in hex"))),
        }
    }
}

impl TryFrom<String> for IdPattern {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl fmt::Display for IdPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04x}:{}", self.vendor, self.product.map_or("*".into(), |product| format!("{product:04x}")))
    }
}

impl InterfacePattern {
    /// Whether an interface with this class, subclass and protocol matches.
    pub fn matches(self, [class, subclass, protocol]: [u8; 3]) -> bool {
        class == self.class
            && self.subclass.is_none_or(|own| own == subclass)
            && self.protocol.is_none_or(|own| own == protocol)
    }
}

impl TryFrom<String> for InterfacePattern {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        match fields(&text) {
            Some([Some(class), subclass, protocol]) => Ok(Self { class, subclass, protocol }),
            _ => Err(Error(format!("{text} is not CLASS:SUBCLASS:PROTOCOL in hex, such as 08:*:50"))),
        }
    }
}

impl fmt::Display for InterfacePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [subclass, protocol] =
            [self.subclass, self.protocol].map(|code| code.map_or("*".into(), |code| format!("{code:02x}")));
        write!(f, "{:02x}:{subclass}:{protocol}", self.class)
    }
}
