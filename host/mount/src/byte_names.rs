//! Names that need not be UTF-8, as text that gives the same bytes back.
//!
//! Each byte that is not text becomes a character for private use. So do the bytes of such a character itself.

use std::borrow::Cow;

/// Plus the byte, which is at least 0x80.
const BASE: u32 = 0xEF00;

fn byte_of(character: char) -> Option<u8> {
    u32::from(character).checked_sub(BASE).and_then(|byte| u8::try_from(byte).ok()).filter(|byte| !byte.is_ascii())
}

pub fn to_text(name: &[u8]) -> String {
    let escaped = |byte: u8| char::from_u32(BASE + u32::from(byte)).expect("it is for private use");
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        for character in chunk.valid().chars() {
            match byte_of(character) {
                Some(_) => text.extend(character.encode_utf8(&mut [0; 4]).bytes().map(escaped)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().copied().map(escaped));
    }
    text
}

pub fn to_bytes(text: &str) -> Cow<'_, [u8]> {
    if text.is_ascii() {
        return text.as_bytes().into();
    }
    text.chars().flat_map(|it| byte_of(it).map_or_else(|| it.to_string().into_bytes(), |byte| vec![byte])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_comes_back() {
        for name in [&b"plain"[..], "café".as_bytes(), b"caf\xe9", "\u{efe9}".as_bytes(), b"\xed\xa0\x80/\xff"] {
            assert_eq!(to_bytes(&to_text(name)), name);
        }
        assert_eq!(to_text("café".as_bytes()), "café");
    }
}
