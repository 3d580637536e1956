//! 8.3 names. Ours are ASCII; those of others are in a code page.

use crate::code_page::CodePage;

/// Eight bytes of base and three of extension, each padded with spaces.
pub type ShortName = [u8; 11];
const BASE: usize = 8;

/// Windows NT's flags for a part that is all lower case, which saves it a long name.
const LOWER_BASE: u8 = 0x08;
const LOWER_EXTENSION: u8 = 0x10;

pub const DELETED: u8 = 0xE5;
/// Stands for a first character that really is 0xE5.
const ESCAPED_DELETED: u8 = 0x05;

pub fn text(padded: &[u8], code_page: CodePage, lower_case: bool) -> String {
    let mut text = code_page.decode(padded, lower_case);
    text.truncate(text.trim_end_matches(' ').len());
    text
}

pub fn decode(mut short: ShortName, case: u8, code_page: CodePage) -> Vec<u16> {
    if short[0] == ESCAPED_DELETED {
        short[0] = DELETED;
    }
    let part = |bytes, flag| text(bytes, code_page, case & flag != 0);
    let (base, extension) = (part(&short[..BASE], LOWER_BASE), part(&short[BASE..], LOWER_EXTENSION));
    let dot = if extension.is_empty() { "" } else { "." };
    [&base, dot, &extension].into_iter().flat_map(str::encode_utf16).collect()
}

/// `alias` is one that [`aliases`] gave.
pub fn encode(alias: &[u16]) -> ShortName {
    let mut short = [b' '; _];
    for (part, start) in alias.split(|&unit| unit == b'.'.into()).zip([0, BASE]) {
        short[start..].iter_mut().zip(part).for_each(|(byte, &unit)| *byte = unit as u8);
    }
    short
}

/// The flags with which `short` reads as `name`, if there are any.
pub fn case_flags(short: ShortName, name: &[u16]) -> Option<u8> {
    let choices = if name.len() <= short.len() + 1 {
        &[0, LOWER_BASE, LOWER_EXTENSION, LOWER_BASE | LOWER_EXTENSION][..]
    } else {
        &[]
    };
    choices.iter().copied().find(|&case| decode(short, case, CodePage::default()) == name)
}

/// What ties long entries to their short one.
pub fn checksum(short: &ShortName) -> u8 {
    short.iter().fold(0, |sum, &byte| sum.rotate_right(1).wrapping_add(byte))
}

pub fn allowed(character: char) -> bool {
    character.is_ascii_alphanumeric() || "$%'-_@~`!(){}^#&".contains(character)
}

fn basis(part: &str, length: usize) -> String {
    let kept = part.chars().filter(|character| !matches!(character, ' ' | '.'));
    kept.map(|character| if allowed(character) { character.to_ascii_uppercase() } else { '_' }).take(length).collect()
}

/// The name itself if it is 8.3, then `LONGNA~1` to `~4`, then `LO3F9A~1` and so on from a hash, as Windows does:
/// counting further would make a folder of similar names quadratic. There are more than a folder has slots.
pub fn aliases(name: &[u16]) -> impl Iterator<Item = Vec<u16>> + use<> {
    let hash = name.iter().fold(0u32, |hash, &unit| (hash ^ u32::from(unit)).wrapping_mul(0x9E37_79B1).rotate_left(15));
    let name = String::from_utf16_lossy(name);
    let trimmed = name.trim_start_matches('.');
    let (base, extension) = trimmed.rsplit_once('.').unwrap_or((trimmed, ""));
    let base = basis(base, BASE);
    let extension = if extension.is_empty() { String::new() } else { format!(".{}", basis(extension, 3)) };
    let exact = name.eq_ignore_ascii_case(&format!("{base}{extension}")).then(|| base.clone());
    let numbered = (0..2 << 16).map(move |attempt: u32| match attempt {
        0..4 => format!("{base:.6}~{}", attempt + 1),
        _ => format!(
            "{base:.2}{:04X}~{}",
            hash.wrapping_add(attempt.wrapping_mul(hash >> 16 | 1)) as u16,
            1 + (attempt >> 16)
        ),
    });
    exact.into_iter().chain(numbered).map(move |base| base.encode_utf16().chain(extension.encode_utf16()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_alias(name: &str) -> String {
        String::from_utf16(&aliases(&name.encode_utf16().collect::<Vec<_>>()).next().unwrap()).unwrap()
    }

    #[test]
    fn only_a_name_that_fits_unchanged_goes_without_a_number() {
        let names = ["readme.txt", "Makefile", "a b.c", ".profile", "a.tar.gz", "été.jpeg", "123456789"];
        let expected = ["README.TXT", "MAKEFILE", "AB~1.C", "PROFIL~1", "ATAR~1.GZ", "_T_~1.JPE", "123456~1"];
        assert_eq!(names.map(first_alias), expected);
    }
}
