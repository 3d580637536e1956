//! What happens to a pad, and how it is printed.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;
use usbstack_app::{printable, printable_json};
use usbstack_input::{Buttons, PadInfo, State};

use crate::live;

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The pad is at rest until the first change.
    Connected(&'a PadInfo),
    Changed(State),
    Disconnected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A picture that is redrawn in place.
    Live,
    /// A line for each event.
    Text,
    Json,
}

/// As in the WIT, from bit 0.
const NAMES: [&str; 17] = [
    "south",
    "east",
    "west",
    "north",
    "left-shoulder",
    "right-shoulder",
    "left-trigger",
    "right-trigger",
    "back",
    "start",
    "left-stick",
    "right-stick",
    "guide",
    "dpad-up",
    "dpad-down",
    "dpad-left",
    "dpad-right",
];

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Line<'a> {
    Connected {
        id: String,
        name: &'a str,
        rumble: bool,
    },
    State {
        buttons: Vec<Cow<'a, str>>,
        left_stick: [i16; 2],
        right_stick: [i16; 2],
        left_trigger: u16,
        right_trigger: u16,
    },
    Disconnected,
}

/// The numbers of the extra buttons that are down, from 1.
pub(crate) fn extras(state: State) -> impl Iterator<Item = u32> {
    (1..=u32::BITS).filter(move |number| state.extra_buttons >> (number - 1) & 1 != 0)
}

impl<'a> From<Event<'a>> for Line<'a> {
    fn from(event: Event<'a>) -> Self {
        match event {
            Event::Connected(pad) => Self::Connected { id: pad.device.vid_pid(), name: &pad.name, rumble: pad.rumble },
            Event::Changed(state @ State { left_stick, right_stick, left_trigger, right_trigger, .. }) => {
                let down = Buttons::all().iter().zip(NAMES).filter(|(button, _)| state.buttons.contains(*button));
                let extra = extras(state).map(|number| format!("extra-{number}").into());
                let buttons = down.map(|(_, name)| name.into()).chain(extra).collect();
                let [left_stick, right_stick] = [left_stick, right_stick].map(|stick| [stick.x, stick.y]);
                Self::State { buttons, left_stick, right_stick, left_trigger, right_trigger }
            }
            Event::Disconnected => Self::Disconnected,
        }
    }
}

impl Line<'_> {
    fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Connected { id, name, .. } => writeln!(out, "connected {id} {}", printable(name)),
            Self::State { buttons, left_stick: [lx, ly], right_stick: [rx, ry], left_trigger, right_trigger } => {
                write!(out, "left {lx:6} {ly:6}  right {rx:6} {ry:6}  triggers {left_trigger:5} {right_trigger:5}")?;
                buttons.iter().try_for_each(|button| write!(out, " {button}"))?;
                writeln!(out)
            }
            Self::Disconnected => writeln!(out, "disconnected"),
        }
    }
}

/// Prints each event with one write, and at once.
pub struct Printer<W> {
    out: W,
    style: Style,
    buffer: Vec<u8>,
}

impl<W: Write> Printer<W> {
    pub fn new(out: W, style: Style) -> Self {
        Self { out, style, buffer: Vec::new() }
    }

    pub fn print(&mut self, event: Event<'_>) -> io::Result<()> {
        let buffer = &mut self.buffer;
        buffer.clear();
        match (self.style, event) {
            (Style::Live, _) => live::draw(buffer, event)?,
            (Style::Text, _) => Line::from(event).write_text(buffer)?,
            // Only this event carries the device's own text.
            (Style::Json, Event::Connected(_)) => {
                writeln!(buffer, "{}", printable_json(&serde_json::to_string(&Line::from(event))?))?;
            }
            (Style::Json, _) => {
                serde_json::to_writer(&mut *buffer, &Line::from(event))?;
                buffer.push(b'\n');
            }
        }
        self.out.write_all(buffer)?;
        self.out.flush()
    }
}
