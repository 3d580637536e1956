//! What a read gives, with its forms hidden from driver code.

use std::ops::{Deref, Range};

use crate::{ErrorKind, Form, Packed, Parcel, Payload, Result, Transfer, WasiTransfer, types};

/// What a read gives: the WIT's `chunk`, over any kind of transfer. [`into_data`](Self::into_data) gives its bytes.
#[derive(Debug)]
pub enum Chunk<T> {
    /// Plain bytes.
    Bytes(Vec<u8>),
    /// Bytes in 64-byte records, which cross between components faster than a list of bytes.
    Lines(Packed),
    /// Bytes that are still in a USB transfer on the host. Layers pass it up unopened, so only the last one copies.
    Held {
        /// The transfer, which may still be running.
        transfer: T,
        /// How many of its bytes come before the ones that were asked for.
        skip: u32,
        /// How many bytes follow those.
        length: u32,
    },
    /// This many zeros, which were never read from the device.
    Zeros(u32),
}

/// A chunk's bytes, in this component's memory.
#[derive(Debug)]
pub struct Data(Buffer);

#[derive(Debug)]
enum Buffer {
    Bytes(Vec<u8>, Range<usize>),
    Lines(Packed),
}

impl<T> Chunk<T> {
    /// The number of bytes that it stands for.
    pub fn len(&self) -> u32 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u32,
            Self::Lines(packed) => packed.as_bytes().len() as u32,
            Self::Held { length, .. } | Self::Zeros(length) => *length,
        }
    }

    /// Whether it stands for no bytes, as at the end of a file.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Refuses more than was `asked` for. Which of such bytes are the wanted ones is anyone's guess.
    pub(crate) fn at_most(self, asked: u32) -> Result<Self> {
        if self.len() > asked {
            let message = format!("a driver gave {} bytes for a read of {asked}", self.len());
            return Err(ErrorKind::Protocol.because(message));
        }
        Ok(self)
    }

    /// Keeps at most the first `keep` bytes, without touching them.
    pub fn truncate(&mut self, keep: u32) {
        match self {
            Self::Bytes(bytes) => bytes.truncate(keep as usize),
            Self::Lines(Packed { length, .. }) | Self::Held { length, .. } | Self::Zeros(length) => {
                *length = keep.min(*length);
            }
        }
    }
}

impl<T: Transfer> Chunk<T> {
    /// Brings the bytes into memory. `None` if a held chunk falls short: read it again by value.
    pub fn into_data(self) -> Result<Option<Data>> {
        let (bytes, skip, length) = match self {
            Self::Bytes(bytes) => return Ok(Some(bytes.into())),
            Self::Lines(packed) => return Ok(Some(Data(Buffer::Lines(packed)))),
            Self::Zeros(length) => return Ok(Some(vec![0; length as usize].into())),
            Self::Held { transfer, skip, length } => match transfer.wait() {
                Ok(bytes) => (bytes, skip as usize, length as usize),
                Err(error @ usbstack_usb::Error::Interrupted) => return Err(error.into()),
                // Only the transport can recover, or name the cause.
                Err(_) => return Ok(None),
            },
        };
        let range = skip..skip.saturating_add(length);
        Ok((range.end <= bytes.len()).then_some(Data(Buffer::Bytes(bytes, range))))
    }
}

/// Calls `read` for `asked` bytes in `form`, and once more by value if a held chunk falls short.
pub(crate) fn fetch<T: Transfer>(
    asked: u32,
    form: Form,
    mut read: impl FnMut(Form) -> Result<Chunk<T>>,
) -> Result<Data> {
    if let Some(data) = read(form)?.at_most(asked)?.into_data()? {
        return Ok(data);
    }
    let data = read(Form::Lines)?.at_most(asked)?.into_data()?;
    data.ok_or_else(|| ErrorKind::Protocol.because("the device sent less than it promised"))
}

impl Chunk<WasiTransfer> {
    /// Takes what another component gave for a read of `asked` bytes. More than that is an error.
    pub fn try_from_wire(chunk: types::Chunk, asked: u32) -> Result<Self> {
        Self::from_wire(chunk, u32::MAX).at_most(asked)
    }

    /// As [`try_from_wire`](Self::try_from_wire), but cuts off what is too much.
    pub fn from_wire(chunk: types::Chunk, asked: u32) -> Self {
        let mut chunk = match chunk {
            types::Chunk::Bytes(bytes) => Self::Bytes(bytes),
            types::Chunk::Lines(packed) => Self::Lines(packed),
            types::Chunk::Held(types::HeldData { transfer, skip, length }) => Self::Held { transfer, skip, length },
            types::Chunk::Zeros(length) => Self::Zeros(length),
        };
        chunk.truncate(asked);
        chunk
    }

    /// Packs plain bytes into lines, unless the reader asked for bytes.
    pub fn into_wire(self, form: Form) -> types::Chunk {
        match self {
            Self::Bytes(bytes) if form == Form::Bytes => types::Chunk::Bytes(bytes),
            Self::Bytes(bytes) => types::Chunk::Lines(Packed::new(&bytes)),
            Self::Lines(packed) => types::Chunk::Lines(packed),
            Self::Held { transfer, skip, length } => types::Chunk::Held(types::HeldData { transfer, skip, length }),
            Self::Zeros(length) => types::Chunk::Zeros(length),
        }
    }
}

impl From<Vec<u8>> for Data {
    fn from(bytes: Vec<u8>) -> Self {
        let range = 0..bytes.len();
        Self(Buffer::Bytes(bytes, range))
    }
}

impl From<Data> for Vec<u8> {
    fn from(data: Data) -> Self {
        match data.0 {
            Buffer::Bytes(mut bytes, Range { start: 0, end }) => {
                bytes.truncate(end);
                bytes
            }
            _ => data.to_vec(),
        }
    }
}

impl From<Data> for Parcel {
    fn from(data: Data) -> Self {
        let length = data.len();
        match data.0 {
            Buffer::Bytes(bytes, range) => Self::from(Payload::Bytes(bytes)).slice(range),
            Buffer::Lines(packed) => Self::from(Payload::Lines(packed)).slice(0..length),
        }
    }
}

impl Deref for Data {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Buffer::Bytes(bytes, range) => &bytes[range.clone()],
            Buffer::Lines(packed) => packed.as_bytes(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_than_was_asked_for_is_an_error_in_every_form() {
        let forms = || {
            [types::Chunk::Bytes(vec![1; 100]), types::Chunk::Lines(Packed::new(&[1; 100])), types::Chunk::Zeros(100)]
        };
        for (fitting, excessive) in forms().into_iter().zip(forms()) {
            assert_eq!(Chunk::try_from_wire(fitting, 100).unwrap().len(), 100);
            let error = Chunk::try_from_wire(excessive, 99).unwrap_err();
            assert_eq!(error.message, "a driver gave 100 bytes for a read of 99");
        }
    }
}
