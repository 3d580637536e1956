//! The second stick's volume, as `cp` sees it.

use usbstack_app::Input;
use usbstack_storage::{
    Attributes, BLOCK_SIZES, Chunk, DiskId, DiskInfo, Entry, EntryId, EntryKind, Error, ErrorKind, FileRange,
    FileSystem, Form, Listing, Payload, Result, Times, VolumeInfo, WasiTransfer,
};

use super::wire::{Call, Reply, Request, receive, send};
use crate::frames::Frames;
use crate::host::Frame;

pub struct Peer {
    requests: Frames,
    replies: Input,
    write: bool,
    root: EntryId,
}

fn not_carried() -> Error {
    ErrorKind::Unsupported.because("a copy to a second stick does not make this call")
}

impl Peer {
    pub fn open(write: bool) -> Result<Self> {
        let requests = Frames::new().ok_or_else(|| ErrorKind::Unsupported.because("this host has no second stick"))?;
        let mut peer = Self { requests, replies: Input::stdin(), write, root: 0 };
        peer.root = peer.entry(Call::Open)?.id;
        Ok(peer)
    }

    fn call(&mut self, call: Call, data: &[u8]) -> Result<(Option<Entry>, Vec<u8>)> {
        let sent = send(&Request { write: self.write, call }, data, |bytes| self.requests.send(Frame::ToPeer, bytes));
        let (reply, data) = sent
            .and_then(|()| receive::<Reply>(&mut self.replies))
            .unwrap_or_else(|_| (Err(ErrorKind::Disconnected.because("its stack has ended").into()), Vec::new()));
        Ok((reply.map_err(|error| Error::from(error).context("on the target stick"))?.map(Entry::from), data))
    }

    fn entry(&mut self, call: Call) -> Result<Entry> {
        self.call(call, &[])?.0.ok_or_else(|| ErrorKind::Protocol.because("the target stick's stack gave no entry"))
    }

    fn plain(&mut self, call: Call) -> Result<()> {
        self.call(call, &[]).map(drop)
    }
}

impl FileSystem for Peer {
    /// Only named: every chunk is bytes.
    type Transfer = WasiTransfer;

    /// Only the root is known.
    fn info(&self) -> VolumeInfo {
        let (id, block_size) = (DiskId { drive: 0, unit: 0, partition: 0 }, BLOCK_SIZES[0]);
        let disk = DiskInfo { id, description: String::new(), start: 0, size: 0, block_size, writable: self.write };
        let (format, label, serial, cluster_size, capacity, max_file_size, dirty) = Default::default();
        VolumeInfo { disk, format, label, serial, root: self.root, cluster_size, capacity, max_file_size, dirty }
    }

    fn lookup(&mut self, folder: EntryId, name: &str) -> Result<Entry> {
        self.entry(Call::Lookup(folder, name.into()))
    }

    fn read(
        &mut self,
        file: EntryId,
        offset: u64,
        length: u32,
        _: Form,
        next: &[FileRange],
    ) -> Result<Chunk<WasiTransfer>> {
        let next = next.iter().map(|hint| (hint.file, hint.offset, hint.length)).collect();
        Ok(Chunk::Bytes(self.call(Call::Read(file, offset, length, next), &[])?.1))
    }

    fn create(&mut self, folder: EntryId, name: &str, kind: EntryKind, times: Times) -> Result<Entry> {
        self.entry(Call::Create(folder, name.into(), kind == EntryKind::Directory, times.into()))
    }

    fn write(&mut self, file: EntryId, offset: u64, data: &Payload) -> Result<()> {
        self.write_bytes(file, offset, &data.bytes(0..data.len()))
    }

    fn write_bytes(&mut self, file: EntryId, offset: u64, bytes: &[u8]) -> Result<()> {
        self.call(Call::Write(file, offset), bytes).map(drop)
    }

    fn set_size(&mut self, file: EntryId, size: u64) -> Result<()> {
        self.plain(Call::SetSize(file, size))
    }

    fn set_times(&mut self, id: EntryId, times: Times) -> Result<()> {
        self.plain(Call::SetTimes(id, times.into()))
    }

    fn rename(&mut self, id: EntryId, folder: EntryId, name: &str, replace: bool) -> Result<Entry> {
        self.entry(Call::Rename(id, folder, name.into(), replace))
    }

    fn remove(&mut self, id: EntryId) -> Result<()> {
        self.plain(Call::Remove(id))
    }

    fn flush(&mut self) -> Result<()> {
        self.plain(Call::Flush)
    }

    fn free_space(&mut self) -> Result<u64> {
        Err(not_carried())
    }

    fn stat(&mut self, _: EntryId) -> Result<Entry> {
        Err(not_carried())
    }

    fn list_folder(&mut self, _: EntryId, _: u64) -> Result<Listing> {
        Err(not_carried())
    }

    fn set_attributes(&mut self, _: EntryId, _: Attributes) -> Result<()> {
        Err(not_carried())
    }
}
