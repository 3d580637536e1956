//! Shell patterns that ignore case and normal form, as names on a stick do.

use glob::MatchOptions;
use usbstack_app::folded;

#[derive(Clone, Debug)]
pub struct Pattern(glob::Pattern);

impl Pattern {
    /// `*`, `?` and `[...]` stay within a name, and `**` as a whole name stands for any number of folders.
    pub fn new(text: &str) -> Result<Self, &'static str> {
        let text = folded(text).replace("[^", "[!");
        let names = text.split('/').map(|name| {
            let mut letters = Vec::from_iter(name.chars());
            letters.dedup_by(|one, other| (*one, *other) == ('*', '*') && name != "**");
            String::from_iter(letters)
        });
        let pattern = glob::Pattern::new(&Vec::from_iter(names).join("/"));
        pattern.map(Self).map_err(|_| "a [ is not closed; write [[] for the character itself")
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.matches_with(&folded(path), MatchOptions { require_literal_separator: true, ..MatchOptions::new() })
    }
}
