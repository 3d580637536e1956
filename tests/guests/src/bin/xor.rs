//! A toy cipher: each byte of the disk is XORed with the secret, repeated. Without one it changes nothing.
//! The setting `skip` is the length of a header that it hides. It logs its key, which no one should see.

#![no_main]

use usbstack_storage::block::ImportedDisk;
use usbstack_storage::{
    Block, Chunk, Disk, DiskId, DiskInfo, Extent, Form, ImportedBlock, OpenOptions, Payload, Result, Selector,
    WasiTransfer,
};

#[allow(unsafe_code)]
mod bindings {
    wit_bindgen::generate!({
        path: "../../wit/logging",
        inline: "package usbstack:bindings; world log { import wasi:logging/logging@0.1.0-draft; }",
        generate_all,
    });
}
use bindings::wasi::logging::logging::{Level, log};

struct Xor;

struct Plain {
    below: ImportedDisk,
    key: Vec<u8>,
    /// Keeps the secret itself off a disk that holds zeros.
    mask: u8,
    skip: u64,
}

fn skip() -> u64 {
    usbstack_settings::get("skip").map_or(0, |skip| skip.parse().unwrap())
}

fn shorter(info: DiskInfo) -> DiskInfo {
    DiskInfo { size: info.size - skip(), ..info }
}

impl Block for Xor {
    type Disk = Plain;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        Ok(ImportedBlock.list_disks(selector)?.into_iter().map(shorter).collect())
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Plain> {
        let (key, mask) = usbstack_settings::secret().map_or((vec![0], 0), |secret| (secret, 0xa5));
        log(Level::Info, "xor", &format!("the key is {}", String::from_utf8_lossy(&key)));
        Ok(Plain { below: ImportedBlock.open(id, options)?, key, mask, skip: skip() })
    }
}

impl Plain {
    fn xor(&self, offset: u64, bytes: &[u8]) -> Vec<u8> {
        let key = self.key.iter().cycle().skip((offset % self.key.len() as u64) as usize);
        bytes.iter().zip(key).map(|(byte, key)| byte ^ key ^ self.mask).collect()
    }
}

impl Disk for Plain {
    type Transfer = WasiTransfer;

    fn info(&self) -> DiskInfo {
        shorter(self.below.info())
    }

    fn read(&mut self, offset: u64, length: u32, _: Form, _: &[Extent]) -> Result<Chunk<WasiTransfer>> {
        let data = self.below.read_data(offset + self.skip, length, Form::Held, &[])?;
        Ok(Chunk::Bytes(self.xor(offset, &data)))
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        self.below.write(offset + self.skip, &Payload::copy_of(&self.xor(offset, &data.bytes(0..data.len()))))
    }

    fn flush(&mut self) -> Result<()> {
        self.below.flush()
    }

    fn set_format(&mut self, _: &str) -> Result<()> {
        Ok(())
    }
}

usbstack_storage::export_block!(Xor = Xor);
