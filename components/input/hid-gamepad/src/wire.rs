//! A link from an element of a report to a control.

use usbstack_pad_mappings::Half;

use crate::control::{self, Control};
use crate::descriptor::Field;
use crate::element::Element;

/// An axis at its end, or a switch that is closed.
pub const FULL: i32 = i16::MAX as i32;

/// How an element's value is understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Switch,
    /// Whether a hat points in any of these directions, a bit each, clockwise from up.
    Hat(u8),
    Axis {
        half: Option<Half>,
        inverted: bool,
    },
}

impl Reading {
    pub const WHOLE_AXIS: Self = Self::Axis { half: None, inverted: false };

    /// 0 or [`FULL`], or for an axis, its place from `-FULL` to that. `None` if the axis has none just now.
    pub fn value(self, element: Element, fields: &[Field], report: &[u8]) -> Option<i32> {
        let field = &fields[element.field];
        let value = element.value(field, report);
        match self {
            Self::Switch => Some(FULL * i32::from(value != 0)),
            Self::Hat(directions) => Some(FULL * i32::from(control::hat(field.logical, value) & directions != 0)),
            Self::Axis { .. } if field.is_null(value) => None,
            Self::Axis { .. } => Some(control::stick(field.logical, value).into()),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Wire {
    pub element: Element,
    pub reading: Reading,
    pub control: Control,
    /// The side of a stick's axis that it moves. `None` is all of it.
    pub half: Option<Half>,
}

/// From where to where.
fn span(half: Option<Half>) -> (i64, i64) {
    let full = i64::from(FULL);
    half.map_or((-full, full), |half| (0, if half == Half::Positive { full } else { -full }))
}

impl Wire {
    /// Whether [`Control::set`] reads the element as this does.
    pub fn is_plain(&self) -> bool {
        self.half.is_none()
            && self.reading == if self.control.is_button() { Reading::Switch } else { Reading::WHOLE_AXIS }
    }

    /// What it makes of its control, for [`Control::put`]. 0 is at rest. The rules are SDL's.
    pub fn level(&self, fields: &[Field], report: &[u8]) -> i32 {
        let Some(value) = self.reading.value(self.element, fields, report).map(i64::from) else { return 0 };
        let (from, to) = match self.reading {
            Reading::Axis { half, inverted: false } => span(half),
            Reading::Axis { half, inverted: true } => (span(half).1, span(half).0),
            _ if value == 0 => return 0,
            _ => (0, FULL.into()),
        };
        if !(from.min(to)..=from.max(to)).contains(&value) {
            return 0;
        }
        let (part, whole) = ((value - from).abs(), (to - from).abs());
        let (start, end) = match self.control {
            control if control.is_button() => return (2 * part >= whole).into(),
            Control::LeftTrigger | Control::RightTrigger => (0, u16::MAX.into()),
            _ => span(self.half),
        };
        (start + (end - start) * part / whole) as i32
    }
}
