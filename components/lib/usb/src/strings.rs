//! String descriptors (USB 2.0, 9.6.7).

use crate::{Error, Handle, Request, Result, TransferSetup};

const GET_DESCRIPTOR: u8 = 6;
const STRING: u8 = 3;
/// Short, so that a device with broken strings does not hold up a listing.
const TIMEOUT_MS: u32 = 1000;

/// A device's strings, in the first language that it offers.
pub struct Strings<'a, H> {
    handle: &'a H,
    language: u16,
}

impl<'a, H: Handle> Strings<'a, H> {
    /// Asks the device for its languages. It fails if the device has no strings.
    pub fn new(handle: &'a H) -> Result<Self> {
        let language = *fetch(handle, 0, 0)?.first().ok_or(Error::NotFound)?;
        Ok(Self { handle, language })
    }

    /// The text is the device's own: escape it before printing. Index 0 means "no string".
    pub fn get(&self, index: u8) -> Result<String> {
        if index == 0 {
            return Err(Error::NotFound);
        }
        let text = String::from_utf16_lossy(&fetch(self.handle, index, self.language)?);
        Ok(text.trim_end_matches(['\0', ' ']).to_owned())
    }
}

fn fetch(handle: &impl Handle, index: u8, language: u16) -> Result<Vec<u16>> {
    let setup = TransferSetup::new(0x80, GET_DESCRIPTOR, u16::from_be_bytes([STRING, index]), language);
    let reply = handle.transfer(Request::control_in(setup, 255).timeout_ms(TIMEOUT_MS))?;
    let [length, STRING, text @ ..] = reply.as_slice() else {
        return Err(Error::Io);
    };
    let units = text.as_chunks().0.iter().take(usize::from(length.saturating_sub(2)) / 2);
    Ok(units.map(|unit| u16::from_le_bytes(*unit)).collect())
}
