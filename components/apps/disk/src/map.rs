//! GNU ddrescue's map file (its manual, "Mapfile structure").

use std::fmt;
use std::ops::Range;

use rangemap::RangeMap;

/// Each takes about 50 bytes of memory. A stick with this many is past saving.
pub const MAX_AREAS: usize = 500_000;

/// What is known of an area, as the character that stands for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum State {
    Untried = b'?',
    /// A large read of it failed.
    Untrimmed = b'*',
    /// A small read of it failed.
    Unscraped = b'/',
    /// Each of its sectors failed.
    Bad = b'-',
    Rescued = b'+',
}

/// The state of each byte from 0 on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Map(RangeMap<u64, State>);

/// As C's `strtoll` does with base 0.
fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => u64::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }).ok(),
    }
}

fn area(fields: &[&str]) -> Option<(Range<u64>, State)> {
    use State::*;
    let [start, size, state] = *fields else { return None };
    let state =
        [Untried, Untrimmed, Unscraped, Bad, Rescued].into_iter().find(|known| state.as_bytes() == [*known as u8])?;
    Some((number(start)?..number(start)?.checked_add(number(size)?)?, state))
}

impl Map {
    /// An error names the line.
    pub fn parse(text: &str) -> Result<Self, String> {
        let lines = (1..).zip(text.lines()).map(|(number, line)| {
            (number, Vec::from_iter(line.split_whitespace().take_while(|field| !field.starts_with('#'))))
        });
        let (mut lines, mut map) = (lines.filter(|(_, fields)| !fields.is_empty()), Self::default());
        if let Some((line, fields)) = lines.next()
            && !matches!(fields[..], [position, status, ..] if number(position).is_some() && status.len() == 1 && "?*/-FG+".contains(status))
        {
            return Err(format!("line {line} is not a position and a status, so this is no ddrescue map"));
        }
        for (line, fields) in lines {
            let (range, state) = area(&fields).ok_or(format!("line {line} is not a position, a size and a status"))?;
            if map.size() > 0 && range.start != map.size() {
                return Err(format!("the area on line {line} does not start where the one before it ends"));
            }
            map.extend_to(range.start);
            map.mark(range, state)?;
        }
        Ok(map)
    }

    pub fn size(&self) -> u64 {
        self.0.last_range_value().map_or(0, |(range, _)| range.end)
    }

    /// What it gains is untried.
    pub fn extend_to(&mut self, size: u64) {
        if size > self.size() {
            self.0.insert(self.size()..size, State::Untried);
        }
    }

    pub fn cut_to(&mut self, size: u64) {
        self.0.remove(size..u64::MAX);
    }

    pub fn mark(&mut self, range: Range<u64>, state: State) -> Result<(), String> {
        if self.0.len() > MAX_AREAS {
            return Err(format!("the map has more than {MAX_AREAS} areas"));
        }
        if !range.is_empty() {
            self.0.insert(range, state);
        }
        Ok(())
    }

    pub fn areas(&self, state: State) -> impl Iterator<Item = Range<u64>> {
        self.0.iter().filter(move |(_, own)| **own == state).map(|(range, _)| range.clone())
    }

    pub fn bytes(&self, state: State) -> u64 {
        self.areas(state).map(|area| area.end - area.start).sum()
    }
}

impl fmt::Display for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unfinished = [State::Untried, State::Untrimmed, State::Unscraped].into_iter();
        let next = unfinished.filter_map(|state| Some((self.areas(state).next()?.start, state))).next();
        let (position, status) = next.unwrap_or((0, State::Rescued));
        writeln!(f, "# position  status  pass\n0x{position:08X}  {}  1\n# start  size  status", status as u8 as char)?;
        self.0.iter().try_for_each(|(Range { start, end }, state)| {
            writeln!(f, "0x{start:08X}  0x{:08X}  {}", end - start, *state as u8 as char)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_in_any_base_comments_and_a_late_start_are_read_and_written_back() {
        let map = Map::parse("# made by hand\r\n0 ?\r\n\r\n512 01000 + # octal\r\n0x400 0X200 -\r\n").unwrap();
        let areas = [State::Untried, State::Rescued, State::Bad].map(|state| map.areas(state).next());
        assert_eq!(areas, [Some(0..512), Some(512..1024), Some(1024..1536)]);
        assert_eq!(Map::parse(&map.to_string()), Ok(map));
    }

    #[test]
    fn a_wrong_line_is_named() {
        for (text, line) in [
            ("hello world", "line 1"),
            ("0 512 +", "line 1"),
            ("0 ? 1\n0 512 x", "line 2"),
            ("0 ? 1\n0 512 +\n1024 512 +", "line 3"),
            ("0 ? 1\n1 0xffffffffffffffff +", "line 2"),
        ] {
            assert!(Map::parse(text).unwrap_err().contains(line), "{text}");
        }
    }
}
