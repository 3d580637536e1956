//! Which names may be written.

use usbstack_storage::{ErrorKind, Result};

/// In UTF-16 units.
pub const MAX_LENGTH: usize = 255;

/// The same in exFAT (section 7.7.3) and in FAT's long names.
pub fn forbidden(character: char) -> bool {
    character < ' ' || character == '/' || usbstack_text::FORBIDDEN_IN_NAMES.contains(&character)
}

/// The name as it is stored, unless it is forbidden.
pub(crate) fn encode(name: &str) -> Result<Vec<u16>> {
    let units: Vec<u16> = name.encode_utf16().collect();
    let fault = if let Some(character) = name.chars().find(|&character| forbidden(character)) {
        format!("a name on this file system cannot contain {character:?}")
    } else if units.is_empty() || units.len() > MAX_LENGTH {
        format!("a name on this file system has 1 to {MAX_LENGTH} characters, not {}", units.len())
    } else if name.ends_with(['.', ' ']) {
        // Windows and Linux strip these before they look, so they could not open the file.
        "a name on this file system cannot end with a dot or a space".into()
    } else {
        return Ok(units);
    };
    Err(ErrorKind::InvalidName.because(fault))
}
