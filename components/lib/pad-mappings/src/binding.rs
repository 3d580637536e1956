//! One field of a line, such as `a:b0` or `-leftx:h0.8`.

use std::fmt;

use crate::BadLine;

macro_rules! controls {
    ($($variant:ident = $name:literal),+ $(,)?) => {
        /// A control of SDL's standard pad. `A` is the face button at the south, whatever its label.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Control {
            $(#[doc = concat!("`", $name, "`.")] $variant),+
        }

        impl Control {
            /// Its name in a line.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),+
                }
            }

            fn named(name: &str) -> Option<Self> {
                [$(Self::$variant),+].into_iter().find(|control| control.name() == name)
            }
        }
    };
}

controls! {
    A = "a", B = "b", X = "x", Y = "y", Back = "back", Guide = "guide", Start = "start",
    LeftShoulder = "leftshoulder", RightShoulder = "rightshoulder", LeftStick = "leftstick", RightStick = "rightstick",
    DpadUp = "dpup", DpadDown = "dpdown", DpadLeft = "dpleft", DpadRight = "dpright",
    LeftX = "leftx", LeftY = "lefty", RightX = "rightx", RightY = "righty",
    LeftTrigger = "lefttrigger", RightTrigger = "righttrigger",
    Touchpad = "touchpad",
    Misc1 = "misc1", Misc2 = "misc2", Misc3 = "misc3", Misc4 = "misc4", Misc5 = "misc5", Misc6 = "misc6",
    Paddle1 = "paddle1", Paddle2 = "paddle2", Paddle3 = "paddle3", Paddle4 = "paddle4",
}

impl Control {
    /// Whether it is one of the four axes of the sticks.
    pub fn is_stick_axis(self) -> bool {
        matches!(self, Self::LeftX | Self::LeftY | Self::RightX | Self::RightY)
    }

    /// Whether it is one of the two triggers.
    pub fn is_trigger(self) -> bool {
        matches!(self, Self::LeftTrigger | Self::RightTrigger)
    }
}

/// One side of an axis, from its centre.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Half {
    /// `-`: left or up.
    Negative,
    /// `+`: right or down.
    Positive,
}

/// Something that a pad reports. Each kind is numbered from 0, in the order of the line's platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    /// `b3`.
    Button(u16),
    /// `h0.4`.
    Hat {
        /// Which hat.
        number: u16,
        /// Any of 1 for up, 2 for right, 4 for down and 8 for left.
        directions: u8,
    },
    /// `a2`, `+a2` or `a2~`.
    Axis {
        /// Which axis.
        number: u16,
        /// `None` is all of it.
        half: Option<Half>,
        /// Whether that part is read from its other end.
        inverted: bool,
    },
}

/// An input, and the control that it moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Binding {
    /// The control.
    pub control: Control,
    /// The side of a stick's axis. `None` is all of it.
    pub half: Option<Half>,
    /// The input.
    pub input: Input,
}

fn split_half(text: &str) -> (Option<Half>, &str) {
    match text.split_at_checked(1) {
        Some(("-", rest)) => (Some(Half::Negative), rest),
        Some(("+", rest)) => (Some(Half::Positive), rest),
        _ => (None, text),
    }
}

fn sign(half: Option<Half>) -> &'static str {
    half.map_or("", |half| if half == Half::Positive { "+" } else { "-" })
}

impl Input {
    fn parse(text: &str) -> Option<Self> {
        let (half, text) = split_half(text);
        let (text, inverted) = text.strip_suffix('~').map_or((text, false), |text| (text, true));
        match text.split_at_checked(1)? {
            ("a", number) => Some(Self::Axis { number: number.parse().ok()?, half, inverted }),
            _ if half.is_some() || inverted => None,
            ("b", number) => number.parse().ok().map(Self::Button),
            ("h", rest) => {
                let (number, directions) = rest.split_once('.')?;
                let directions = directions.parse().ok().filter(|bits| (1..16).contains(bits))?;
                Some(Self::Hat { number: number.parse().ok()?, directions })
            }
            _ => None,
        }
    }
}

impl Binding {
    /// `None` for a control that is left unbound, as in `guide:`.
    pub(crate) fn parse(key: &str, value: &str) -> Result<Option<Self>, BadLine> {
        let (half, name) = split_half(key);
        let control = Control::named(name).filter(|it| half.is_none() || it.is_stick_axis() || it.is_trigger());
        let control = control.ok_or_else(|| BadLine::quoting(key, "is not a control"))?;
        if value.is_empty() {
            return Ok(None);
        }
        let input = Input::parse(value);
        let input =
            input.ok_or_else(|| BadLine::quoting(value, "is not an input, such as b0, a1, -a1, a1~ or h0.4"))?;
        // A trigger has only one side.
        Ok(Some(Self { control, half: half.filter(|_| control.is_stick_axis()), input }))
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}:", sign(self.half), self.control.name())?;
        match self.input {
            Input::Button(number) => write!(f, "b{number}"),
            Input::Hat { number, directions } => write!(f, "h{number}.{directions}"),
            Input::Axis { number, half, inverted } => {
                write!(f, "{}a{number}{}", sign(half), if inverted { "~" } else { "" })
            }
        }
    }
}
