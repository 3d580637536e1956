//! A block layer. It shows what follows a header of 4 KiB that starts with a signature.

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use usbstack_storage::{
    Block, Chunk, Disk, DiskId, DiskInfo, ErrorKind, Extent, Form, OpenOptions, Parcel, Payload, Result, Selector,
};

const SIGNATURE: [u8; 8] = *b"LAYER001";
/// Whole blocks, of any size.
const HEADER: u64 = 4096;

pub struct Driver<B>(pub B);

pub struct Inner<D> {
    below: D,
    info: DiskInfo,
}

impl<B: Block> Block for Driver<B> {
    type Disk = Inner<B::Disk>;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        let mut own = Vec::new();
        for disk in self.0.list_disks(selector)? {
            match self.open(disk.id, OpenOptions::default()) {
                Ok(inner) => own.push(DiskInfo { writable: disk.writable, ..inner.info }),
                Err(error) if error.kind == ErrorKind::Unrecognized => log::debug!("{:?}: {error}", disk.id),
                Err(error) => return Err(error),
            }
        }
        if own.is_empty() { Err(ErrorKind::Unrecognized.because("no disk has the layer's header")) } else { Ok(own) }
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Self::Disk> {
        let (mut below, mut signature) = (self.0.open(id, options)?, [0; SIGNATURE.len()]);
        below.read_exact(0, &mut signature)?;
        let outer = below.info();
        if signature != SIGNATURE || outer.size <= HEADER {
            return Err(ErrorKind::Unrecognized.because("it does not have the layer's header"));
        }
        Ok(Inner { below, info: DiskInfo { start: outer.start + HEADER, size: outer.size - HEADER, ..outer } })
    }
}

impl<D: Disk> Disk for Inner<D> {
    type Transfer = D::Transfer;

    fn info(&self) -> DiskInfo {
        self.info.clone()
    }

    fn command_cost(&self) -> u32 {
        self.below.command_cost()
    }

    /// The chunk goes up unopened. A layer that changes the bytes calls `read_data`, and answers `Chunk::Bytes`.
    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<D::Transfer>> {
        self.info.check_read(offset, length.into())?;
        let next = next.iter().filter_map(|hint| Some(Extent { offset: hint.offset.checked_add(HEADER)?, ..*hint }));
        self.below.read(offset + HEADER, length, form, &Vec::from_iter(next))
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        self.write_parcel(offset, &data.clone().into())
    }

    fn write_parcel(&mut self, offset: u64, data: &Parcel) -> Result<()> {
        self.info.check_write(offset, data.len() as u64)?;
        self.below.write_parcel(offset + HEADER, data)
    }

    fn flush(&mut self) -> Result<()> {
        self.below.flush()
    }

    /// A partition table below still holds this layer, whatever is inside.
    fn set_format(&mut self, _format: &str) -> Result<()> {
        Ok(())
    }
}
