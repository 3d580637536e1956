//! Keeps strings from devices and disks from acting on a terminal, and compares them as a reader would.

#![deny(missing_docs)]

use std::borrow::Cow;
use std::fmt::Write;

use unicode_normalization::UnicodeNormalization;

/// Controls, line separators, and the marks that reorder the text around them.
fn acts(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, spell: impl Fn(&mut String, char) -> std::fmt::Result) -> Cow<'_, str> {
    if !text.contains(acts) {
        return text.into();
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if acts(character) {
            spell(&mut escaped, character).expect("a String takes any text");
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

/// `text` as one inert line: `\n`, `\u{1b}` and so on stand for what would act.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |out, character| write!(out, "{}", character.escape_default()))
}

/// Compact JSON, with the same values, made inert. Serializers escape only the C0 controls.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    escape(json, |out, character| write!(out, "\\u{:04x}", u32::from(character)))
}

/// Whether two names differ at most in their normal form, as "ö" does from "o" with an accent after it.
pub fn is_same_text(one: &str, other: &str) -> bool {
    one == other || one.nfd().eq(other.nfd())
}

/// `text` in one case and one normal form, for comparisons that ignore both.
pub fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.to_lowercase().replace('ς', "σ").nfc().collect()
}

/// What FAT, exFAT and Windows allow in no name, besides the slash and control characters.
pub const FORBIDDEN_IN_NAMES: [char; 8] = ['"', '*', ':', '<', '>', '?', '\\', '|'];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_names_are_unchanged() {
        assert_eq!(printable("café 写真 👩‍👩‍👧 a\\b"), "café 写真 👩‍👩‍👧 a\\b");
    }

    #[test]
    fn what_would_act_on_a_terminal_is_spelled_out() {
        assert_eq!(printable("a\n\x1b[2J\u{9b}\u{202e}"), r"a\n\u{1b}[2J\u{9b}\u{202e}");
        assert_eq!(printable_json("\"\u{7f}\u{9b}\u{202e}\""), r#""\u007f\u009b\u202e""#);
    }
}
