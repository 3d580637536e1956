use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

/// What a unit stores. Bytes after its last whole block are out of the host's reach.
pub struct Medium {
    store: Store,
    pub(super) size: u64,
    pub(super) writable: bool,
}

enum Store {
    Image(File),
    Memory(Vec<u8>),
}

impl Medium {
    /// An image file, opened only for reading. The unit is write-protected.
    pub fn image(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::open(path.as_ref(), false)
    }

    /// An image file that the host's writes change.
    pub fn writable_image(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::open(path.as_ref(), true)
    }

    pub fn memory(bytes: Vec<u8>) -> Self {
        Self { size: bytes.len() as u64, store: Store::Memory(bytes), writable: true }
    }

    /// Locks the image, so that a second writer that also asks is refused.
    pub fn exclusive(self) -> io::Result<Self> {
        if let Store::Image(file) = &self.store
            && let Err(TryLockError::WouldBlock) = file.try_lock()
        {
            return Err(io::Error::new(io::ErrorKind::ResourceBusy, "in use by another program"));
        }
        Ok(self)
    }

    pub fn write_protected(self) -> Self {
        Self { writable: false, ..self }
    }

    fn open(path: &Path, writable: bool) -> io::Result<Self> {
        let mut file = File::options().read(true).write(writable).open(path)?;
        if file.metadata()?.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        // A block device has no length in its metadata.
        Ok(Self { size: file.seek(SeekFrom::End(0))?, store: Store::Image(file), writable })
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Exactly `length` bytes.
    pub fn read(&mut self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(length);
        match &mut self.store {
            Store::Image(file) => {
                file.seek(SeekFrom::Start(offset))?;
                // Unlike `read_exact`, this needs no zeroed buffer.
                file.take(length as u64).read_to_end(&mut bytes)?;
            }
            Store::Memory(all) => {
                let rest = all.get(offset as usize..).unwrap_or_default();
                bytes.extend_from_slice(rest.get(..length).unwrap_or(rest));
            }
        }
        if bytes.len() == length { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    /// The range must lie within the medium.
    pub(super) fn write(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        match &mut self.store {
            Store::Image(file) => file.seek(SeekFrom::Start(offset)).and_then(|_| file.write_all(bytes)),
            Store::Memory(all) => (&mut all[offset as usize..]).write_all(bytes),
        }
    }
}
