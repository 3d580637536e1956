//! The picture of a pad in a terminal. The cursor rests below it, and no mode stays set between frames,
//! so however the program ends there is nothing to restore.

use std::io::{self, Write};

use usbstack_app::printable;
use usbstack_input::{Buttons, State, Stick};

use crate::Event;
use crate::event::extras;

const ROWS: usize = 10;
/// The field that a stick moves in, in characters.
const FIELD_ROWS: usize = 5;
const FIELD_COLUMNS: usize = 11;
const TRIGGER_COLUMNS: usize = 16;

// A line that wrapped would throw the count of rows off.
const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";
const CLEAR_TO_END_OF_LINE: &str = "\x1b[K";
const CLEAR_BELOW: &str = "\x1b[J";
const REVERSE: &str = "\x1b[7m";
const PLAIN: &str = "\x1b[m";

pub fn draw(out: &mut impl Write, event: Event<'_>) -> io::Result<()> {
    let state = match event {
        Event::Connected(pad) => {
            write!(out, "{} {}\n{}", pad.device.vid_pid(), printable(&pad.name), "\n".repeat(ROWS))?;
            State::REST
        }
        Event::Changed(state) => state,
        Event::Disconnected => return writeln!(out, "\r\x1b[{ROWS}A{CLEAR_BELOW}unplugged"),
    };
    write!(out, "{WRAP_OFF}\r\x1b[{ROWS}A")?;
    rows(state).iter().try_for_each(|row| writeln!(out, "{row}{CLEAR_TO_END_OF_LINE}"))?;
    write!(out, "{WRAP_ON}")
}

fn rows(state: State) -> [String; ROWS] {
    let key = |button, label: &str| match state.buttons.contains(button) {
        true => format!("{REVERSE}[{label}]{PLAIN}"),
        false => format!(" {label} "),
    };
    let [lt, rt] = [(Buttons::LEFT_TRIGGER, "LT"), (Buttons::RIGHT_TRIGGER, "RT")].map(|(it, label)| key(it, label));
    let [lb, rb] = [(Buttons::LEFT_SHOULDER, "LB"), (Buttons::RIGHT_SHOULDER, "RB")].map(|(it, label)| key(it, label));
    let [ls, rs] = [(Buttons::LEFT_STICK, "LS"), (Buttons::RIGHT_STICK, "RS")].map(|(it, label)| key(it, label));
    let [back, guide, start] = [key(Buttons::BACK, "back"), key(Buttons::GUIDE, "guide"), key(Buttons::START, "start")];
    let [up, down] = [key(Buttons::DPAD_UP, "^"), key(Buttons::DPAD_DOWN, "v")];
    let [left, right] = [key(Buttons::DPAD_LEFT, "<"), key(Buttons::DPAD_RIGHT, ">")];
    let [north, south] = [key(Buttons::NORTH, "N"), key(Buttons::SOUTH, "S")];
    let [west, east] = [key(Buttons::WEST, "W"), key(Buttons::EAST, "E")];
    let sticks = |row| format!("{}      {}", field_row(state.left_stick, row), field_row(state.right_stick, row));
    let (Stick { x: lx, y: ly }, Stick { x: rx, y: ry }) = (state.left_stick, state.right_stick);
    let extra: Vec<_> = extras(state).map(|number| format!("{REVERSE}[extra {number}]{PLAIN}")).collect();
    [
        format!("{lt} {}      {} {rt}", bar(state.left_trigger), bar(state.right_trigger)),
        format!("{lb}                {back}{guide}{start}                {rb}"),
        format!("                {}", extra.join(" ")),
        format!("                {}", sticks(0)),
        format!("     {up}        {}        {north}", sticks(1)),
        format!("  {left}   {right}     {}     {west}   {east}", sticks(2)),
        format!("     {down}        {}        {south}", sticks(3)),
        format!("                {}", sticks(4)),
        format!("          {ls}{lx:6} {ly:6}    {rx:6} {ry:6}  {rs}"),
        String::new(),
    ]
}

/// Which of `cells` cells a value from 0 to 65535 falls in.
fn cell(value: u16, cells: usize) -> usize {
    (usize::from(value) * cells) >> 16
}

fn bar(travel: u16) -> String {
    format!("{:.<TRIGGER_COLUMNS$}{travel:6}", "#".repeat(cell(travel, TRIGGER_COLUMNS + 1)))
}

fn field_row(stick: Stick, row: usize) -> String {
    let [x, y] = [stick.x, stick.y].map(|axis| axis.abs_diff(i16::MIN));
    let marked = (cell(y, FIELD_ROWS) == row).then(|| cell(x, FIELD_COLUMNS));
    (0..FIELD_COLUMNS).map(|column| if marked == Some(column) { 'O' } else { '.' }).collect()
}
