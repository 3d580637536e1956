//! The disk under repair. In a dry run its writes stay in memory, so that the same code runs.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use usbstack_storage::{
    Block, Chunk, Disk, DiskId, DiskInfo, Error, ErrorKind, Extent, Form, OpenOptions, Payload, Result, Selector,
};

/// The memory for a dry run's writes.
const MAX_OVERLAY: usize = 32 << 20;
/// What a block of the overlay costs before its bytes.
const BLOCK_OVERHEAD: usize = 48;
/// What a `Device` error becomes if a write caused it.
const WRITE_FAILED: ErrorKind = ErrorKind::Other;

/// Clones share the disk. A `Device` error from it always means that a read failed.
pub struct SharedDisk<D>(Rc<RefCell<State<D>>>);

struct State<D> {
    disk: D,
    info: DiskInfo,
    overlay: Option<Overlay>,
    /// Why nothing may be written.
    objection: Option<Error>,
    written: bool,
    unflushed: bool,
    last_read: u64,
}

#[derive(Default)]
struct Overlay {
    /// By offset. A block of zeros is empty.
    blocks: BTreeMap<u64, Box<[u8]>>,
    cost: usize,
}

impl Overlay {
    fn put(&mut self, offset: u64, bytes: &[u8], block_size: usize) -> Result<()> {
        for (offset, block) in (offset..).step_by(block_size).zip(bytes.chunks(block_size)) {
            let kept = if block.iter().all(|&byte| byte == 0) { &[] } else { block };
            self.cost += BLOCK_OVERHEAD + kept.len();
            self.cost -= self.blocks.insert(offset, kept.into()).map_or(0, |old| BLOCK_OVERHEAD + old.len());
        }
        if self.cost > MAX_OVERLAY {
            return Err(ErrorKind::Limit.because(format!("a dry run can try {} MiB of changes", MAX_OVERLAY >> 20)));
        }
        Ok(())
    }
}

fn write_failure(error: Error) -> Error {
    if error.kind == ErrorKind::Device { WRITE_FAILED.because(format!("a write failed: {error}")) } else { error }
}

impl<D: Disk> State<D> {
    fn flush(&mut self) -> Result<()> {
        if std::mem::take(&mut self.unflushed) { self.disk.flush().map_err(write_failure) } else { Ok(()) }
    }
}

impl<D> Clone for SharedDisk<D> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<D: Disk> SharedDisk<D> {
    pub(super) fn new(disk: D, dry_run: bool) -> Self {
        let (info, overlay) =
            (DiskInfo { id: DiskId::default(), writable: true, ..disk.info() }, dry_run.then(Overlay::default));
        let state = State { disk, info, overlay, objection: None, written: false, unflushed: false, last_read: 0 };
        Self(Rc::new(state.into()))
    }

    /// Makes every write fail with this.
    pub fn forbid_writes(&self, objection: Error) {
        self.0.borrow_mut().objection = Some(objection);
    }

    pub(super) fn allow_writes(&self) {
        self.0.borrow_mut().objection = None;
    }

    pub(super) fn was_written(&self) -> bool {
        self.0.borrow().written
    }

    pub(super) fn is_dry_run(&self) -> bool {
        self.0.borrow().overlay.is_some()
    }

    pub fn get(&mut self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.read_exact(offset, &mut bytes).map(|()| bytes)
    }

    /// `None` if the device cannot read it.
    pub fn try_get(&mut self, offset: u64, length: usize) -> Result<Option<Vec<u8>>> {
        match self.get(offset, length) {
            Err(error) if error.kind == ErrorKind::Device => Ok(None),
            bytes => bytes.map(Some),
        }
    }

    pub fn put(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.write(offset, &Payload::copy_of(bytes))
    }

    /// Writes what the repair never reads again, so a dry run need not keep it.
    pub(super) fn put_bulk(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.put(offset, if self.is_dry_run() { &[] } else { bytes })
    }

    /// Writes and waits. Gives false if the device fails this very write.
    pub(super) fn try_put(&mut self, offset: u64, bytes: &[u8], is_read_again: bool) -> Result<bool> {
        self.flush()?;
        let written = if is_read_again { self.put(offset, bytes) } else { self.put_bulk(offset, bytes) };
        match written.and_then(|()| self.flush()) {
            Err(error) if error.kind == WRITE_FAILED => Ok(false),
            written => written.map(|()| true),
        }
    }

    /// Goes to the device, which shows the host that we are at work, and brings word of Ctrl-C.
    pub(super) fn touch(&self) -> Result<()> {
        let state = &mut *self.0.borrow_mut();
        state.flush()?;
        state.disk.read_exact(state.last_read, &mut [0]).or_else(|error| match error.kind {
            ErrorKind::Device => Ok(()),
            _ => Err(error),
        })
    }
}

impl<D: Disk> Disk for SharedDisk<D> {
    type Transfer = D::Transfer;

    fn info(&self) -> DiskInfo {
        self.0.borrow().info.clone()
    }

    fn read(&mut self, offset: u64, mut length: u32, form: Form, _: &[Extent]) -> Result<Chunk<D::Transfer>> {
        let state = &mut *self.0.borrow_mut();
        // Otherwise the failure of a write would pass for that of this read.
        state.flush()?;
        let block_size = u64::from(state.info.block_size);
        match state.overlay.as_ref().and_then(|overlay| overlay.blocks.range(offset - offset % block_size..).next()) {
            Some((&start, block)) if start <= offset => {
                let part = (offset - start) as usize..block_size.min(offset - start + u64::from(length)) as usize;
                return Ok(Chunk::Bytes(block.get(part.clone()).map_or_else(|| vec![0; part.len()], Vec::from)));
            }
            Some((&start, _)) => length = (start - offset).min(length.into()) as u32,
            None => {}
        }
        state.disk.read(offset, length, form, &[]).inspect(|_| state.last_read = offset)
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        let state = &mut *self.0.borrow_mut();
        state.objection.clone().map_or(Ok(()), Err)?;
        state.written = true;
        if let Some(overlay) = &mut state.overlay {
            return overlay.put(offset, &data.bytes(0..data.len()), state.info.block_size as usize);
        }
        state.unflushed = true;
        state.disk.write(offset, data).map_err(write_failure)
    }

    fn flush(&mut self) -> Result<()> {
        self.0.borrow_mut().flush()
    }

    fn set_format(&mut self, _: &str) -> Result<()> {
        Err(ErrorKind::Unsupported.because("a repair does not change the format"))
    }
}

impl<D: Disk> Block for SharedDisk<D> {
    type Disk = Self;

    fn list_disks(&self, _: Selector) -> Result<Vec<DiskInfo>> {
        Ok(vec![self.info()])
    }

    fn open(&self, _: DiskId, _: OpenOptions) -> Result<Self> {
        Ok(self.clone())
    }
}
