//! A whole line: a GUID, a name, and fields.

use std::fmt;
use std::str::FromStr;

use crate::{Binding, Control};

/// The database's longest has about 600.
const MAX_LINE: usize = 4096;
/// Of a bad line, in an error.
const MAX_QUOTED: usize = 40;

/// What SDL takes in place of a GUID, for a whole kind of pad.
const KINDS_OF_PAD: [&str; 3] = ["default", "hidapi", "xinput"];
const USB_BUS: u16 = 3;
/// Linux's drivers for Sony's and Nintendo's pads set this in the version, to say that they reorder the controls.
const REORDERED: u16 = 0x8000;

/// Why a line is not a mapping. It can quote the line, so escape it before printing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadLine(String);

impl BadLine {
    pub(crate) fn quoting(part: &str, fault: &str) -> Self {
        Self(format!("\"{part:.MAX_QUOTED$}\" {fault}"))
    }
}

impl fmt::Display for BadLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BadLine {}

/// One line. A usable one displays as a line that means the same.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mapping {
    /// The vendor and product id, if its GUID has them.
    pub device: Option<(u16, u16)>,
    /// For a HID pad on Linux, the version of HID that it states. 0 is any.
    pub version: u16,
    /// What it calls the pad. Escape it before printing.
    pub name: String,
    /// In the line's order.
    pub bindings: Vec<Binding>,
    /// Why its numbers do not hold for a USB pad as Linux's generic HID driver reads it, if they do not.
    pub unusable: Option<&'static str>,
}

/// Each line that is not blank or a comment, with its number from 1.
pub fn parse_lines(text: &str) -> impl Iterator<Item = (usize, Result<Mapping, BadLine>)> {
    let lines = (1..).zip(text.lines().map(|line| line.trim_start_matches('\u{feff}').trim()));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(|(number, line)| (number, line.parse()))
}

impl Mapping {
    /// A line for any version of this pad.
    pub fn new(vendor: u16, product: u16, name: &str, bindings: Vec<Binding>) -> Self {
        let name = name.replace(|each: char| each == ',' || each.is_control(), " ").trim().to_owned();
        Self { device: Some((vendor, product)), version: 0, name, bindings, unusable: None }
    }

    /// Whether it is a usable line for this pad.
    pub fn covers(&self, vendor: u16, product: u16) -> bool {
        self.unusable.is_none() && self.device == Some((vendor, product))
    }

    /// With no fields yet.
    fn of_guid(guid: &str, name: &str) -> Result<Self, BadLine> {
        let mapping = |device, version, unusable| Self { device, version, unusable, ..Self::new(0, 0, name, vec![]) };
        if KINDS_OF_PAD.iter().any(|kind| kind.eq_ignore_ascii_case(guid)) {
            return Ok(mapping(None, 0, Some("it names no device")));
        }
        let is_hex = guid.len() == 32 && guid.bytes().all(|digit| digit.is_ascii_hexdigit());
        let bytes = u128::from_str_radix(guid, 16).ok().filter(|_| is_hex).map(u128::to_be_bytes);
        let bytes = bytes.ok_or_else(|| BadLine::quoting(guid, "is not a GUID of 32 hex digits"))?;
        let words: [u16; 8] = std::array::from_fn(|index| u16::from_le_bytes(bytes.as_chunks().0[index]));
        // Where SDL knew no ids, the GUID holds the start of a name.
        let [bus, _name_crc, vendor, 0, product, 0, version, driver] = words else {
            return Ok(mapping(None, 0, Some("it names no device")));
        };
        let unusable = match bus {
            USB_BUS if driver != 0 || version & REORDERED != 0 => Some("it is for a driver that reorders the controls"),
            USB_BUS => None,
            _ => Some("it is not for USB"),
        };
        Ok(mapping(Some((vendor, product)), version, unusable))
    }

    /// A hint is `NAME:=DEFAULT`, and the line holds if SDL has that setting on, or with `!` before it, off.
    fn apply_hint(&mut self, hint: &str) {
        let (is_negated, hint) = hint.strip_prefix('!').map_or((false, hint), |hint| (true, hint));
        let (name, default) = hint.split_once(":=").unwrap_or((hint, "0"));
        // These two say that the line goes by the buttons' labels, and not by their places.
        let swaps: &[_] = match name {
            "sdl_gamecontroller_use_button_labels" => &[[Control::A, Control::B], [Control::X, Control::Y]],
            "sdl_gamecontroller_use_gamecube_labels" => &[[Control::B, Control::X]],
            _ if (default != "0") == is_negated => {
                return self.unusable = Some("it is for a setting of SDL's that is off");
            }
            _ => &[],
        };
        for Binding { control, .. } in self.bindings.iter_mut().filter(|_| !is_negated) {
            if let Some([one, other]) = swaps.iter().find(|pair| pair.contains(control)) {
                *control = if control == one { *other } else { *one };
            }
        }
    }
}

impl FromStr for Mapping {
    type Err = BadLine;

    fn from_str(line: &str) -> Result<Self, BadLine> {
        if line.len() > MAX_LINE {
            return Err(BadLine(format!("it is longer than {MAX_LINE} bytes")));
        }
        let mut fields = line.split(',').map(str::trim);
        let mut mapping = Self::of_guid(fields.next().unwrap_or_default(), fields.next().unwrap_or_default())?;
        if mapping.name.split_once(':').is_some_and(|(key, value)| matches!(Binding::parse(key, value), Ok(Some(_)))) {
            return Err(BadLine::quoting(&mapping.name, "stands where the pad's name must"));
        }
        let mut hint = None;
        for field in fields.filter(|field| !field.is_empty()) {
            let field = field.replace(' ', "").to_ascii_lowercase();
            match field.split_once(':').ok_or_else(|| BadLine::quoting(&field, "is not a field, such as a:b0"))? {
                ("platform", "linux") => {}
                ("platform", _) => mapping.unusable = Some("it is not for Linux, whose order of controls we follow"),
                ("hint", value) => hint = Some(value.to_owned()),
                ("crc" | "type" | "face" | "steam" | "sdk>=" | "sdk<=", _) => {}
                (key, value) => mapping.bindings.extend(Binding::parse(key, value)?),
            }
        }
        hint.inspect(|hint| mapping.apply_hint(hint));
        if mapping.bindings.is_empty() {
            return Err(BadLine("it maps no control".into()));
        }
        Ok(mapping)
    }
}

impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (vendor, product) = self.device.unwrap_or_default();
        let words = [USB_BUS, 0, vendor, 0, product, 0, self.version, 0];
        words.into_iter().try_for_each(|word| write!(f, "{:04x}", word.swap_bytes()))?;
        write!(f, ",{},", self.name)?;
        self.bindings.iter().try_for_each(|binding| write!(f, "{binding},"))?;
        f.write_str("platform:Linux,")
    }
}
