//! The names that Windows refuses, changes, or takes for something other than a file.

use usbstack_text::FORBIDDEN_IN_NAMES;

use super::names::Flaw;

const DEVICES: [&str; 7] = ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$", "CLOCK$"];
const NUMBERED_DEVICES: [&str; 2] = ["COM", "LPT"];
/// It drops these from the end of a name.
const DROPPED: [char; 2] = ['.', ' '];

/// With any extension, and with spaces before that.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end_matches(' ');
    let is_among = |names: &[&str], stem: &str| names.iter().any(|name| name.eq_ignore_ascii_case(stem));
    let unnumbered = stem.strip_suffix(|last| matches!(last, '0'..='9' | '¹' | '²' | '³'));
    is_among(&DEVICES, stem) || unnumbered.is_some_and(|stem| is_among(&NUMBERED_DEVICES, stem))
}

/// Why Windows cannot have a file of this name, if it cannot.
pub fn flaw(name: &str) -> Option<Flaw> {
    match name.chars().find(|character| FORBIDDEN_IN_NAMES.contains(character)) {
        Some(character) => Some(Flaw::Forbidden(character)),
        None if name.ends_with(DROPPED) => Some(Flaw::Trailing),
        None => is_device(name).then_some(Flaw::Device),
    }
}

/// A name like `name` that has no [`flaw`], wherever it is cut short or given a number.
pub fn mended(name: &str) -> String {
    let kept = name.trim_end_matches(DROPPED);
    let name = kept.replace(FORBIDDEN_IN_NAMES, "_") + &"_".repeat(name.len() - kept.len());
    if is_device(&name) { format!("_{name}") } else { name }
}

#[cfg(test)]
mod tests {
    use super::super::names::Names;
    use super::*;

    #[test]
    fn devices_are_known_in_every_spelling_and_their_neighbours_are_not() {
        for name in ["CON", "nul.txt", "Aux.tar.gz", "PRN .txt", "com1", "LPT9.c", "COM²", "conout$"] {
            assert!(matches!(flaw(name), Some(Flaw::Device)), "{name}");
        }
        for name in ["CONSOLE", "a.nul", ".con", "COM", "COM10", "NUL1", " NUL", "é"] {
            assert!(flaw(name).is_none(), "{name}");
        }
    }

    #[test]
    fn no_substitute_has_a_flaw() {
        let pieces = ["NUL", "com", "1", ".", " ", ":", "\\", "/", "a", "C:", "\n", "é", &" ".repeat(199)];
        let (mut random, mut names) = (fastrand::Rng::with_seed(1), Names::default());
        for _ in 0..20_000 {
            let name = String::from_iter((0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]));
            let substitute = names.substitute(&mended(&name), |_| false);
            assert!(flaw(&substitute).or(Flaw::of(&substitute, false)).is_none(), "{name:?} gave {substitute:?}");
        }
    }
}
