use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::Path;

/// What a unit stores. Bytes after its last whole block are out of the host's reach.
pub struct Medium {
    store: Store,
    pub(super) size: u64,
    pub(super) writable: bool,
    on_error: Option<Listener>,
}

type Listener = Box<dyn Fn(&io::Error) + Send + Sync + RefUnwindSafe + UnwindSafe>;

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

    /// Bytes in memory, which the host may write.
    pub fn memory(bytes: Vec<u8>) -> Self {
        Self { size: bytes.len() as u64, store: Store::Memory(bytes), writable: true, on_error: None }
    }

    /// Locks the image for a writer. It fails with `ResourceBusy` while another program has any lock on it.
    pub fn exclusive(self) -> io::Result<Self> {
        self.locked(File::try_lock, "in use by another program")
    }

    /// Locks the image for a reader. It fails with `ResourceBusy` while another program has it
    /// [`exclusive`](Self::exclusive).
    pub fn shared(self) -> io::Result<Self> {
        self.locked(File::try_lock_shared, "another program has it open for writing")
    }

    /// A file system that has no locks is no reason to refuse the image.
    fn locked(self, lock: fn(&File) -> Result<(), TryLockError>, refusal: &str) -> io::Result<Self> {
        if let Store::Image(file) = &self.store
            && let Err(TryLockError::WouldBlock) = lock(file)
        {
            return Err(io::Error::new(io::ErrorKind::ResourceBusy, refusal));
        }
        Ok(self)
    }

    /// Has `listener` told why the image failed a command, since the host gets only a sense code.
    pub fn on_error(self, listener: impl Fn(&io::Error) + Send + Sync + RefUnwindSafe + UnwindSafe + 'static) -> Self {
        Self { on_error: Some(Box::new(listener)), ..self }
    }

    pub(super) fn report(&self, error: &io::Error) {
        if let Some(listener) = &self.on_error {
            listener(error);
        }
    }

    /// Makes the unit refuse writes, and say so in MODE SENSE.
    pub fn write_protected(self) -> Self {
        Self { writable: false, ..self }
    }

    fn open(path: &Path, writable: bool) -> io::Result<Self> {
        let mut file = File::options().read(true).write(writable).open(path)?;
        if file.metadata()?.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        // A block device has no length in its metadata.
        Ok(Self { size: file.seek(SeekFrom::End(0))?, store: Store::Image(file), writable, on_error: None })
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
