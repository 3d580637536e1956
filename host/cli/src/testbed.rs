//! Emulated devices that are the same for each of many runs. A run that may write gets a scratch copy of the image.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::devices::{DeviceArgs, Devices};
use crate::emulate::Access;
use crate::invocation::Usage;
use crate::meddling::Meddling;
use crate::signals;
use crate::tap::Tap;

/// What is compared at once. A piece of zeros takes no room in the copy.
const PIECE: u64 = 256 << 10;
/// How much of a run's output is kept as text.
const MAX_KEPT: usize = 64 << 10;

/// It is global because an exit on a signal runs no destructor.
static TEMPORARY_FILES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A file that Ctrl-C does not leave behind either.
pub fn temporary_file() -> Result<NamedTempFile> {
    signals::listen()?;
    let file = NamedTempFile::with_prefix("usbstack-scratch-")?;
    TEMPORARY_FILES.lock().unwrap().push(file.path().into());
    Ok(file)
}

pub fn remove_temporary_files() {
    TEMPORARY_FILES.lock().unwrap().drain(..).for_each(|path| _ = std::fs::remove_file(path));
}

pub struct Testbed {
    pub flags: DeviceArgs,
    scratch: OnceCell<NamedTempFile>,
}

impl Testbed {
    pub fn new(flags: DeviceArgs) -> Result<Self> {
        ensure!(flags.emulate.image.len() <= 1, Usage("give -i only once".into()));
        Ok(Self { flags, scratch: OnceCell::new() })
    }

    /// A new bus. With `writes`, its stick holds a fresh copy of the image; otherwise it is write-protected.
    pub fn plug(&self, writes: bool, meddling: Option<Meddling>) -> Result<Devices> {
        let mut emulate = self.flags.emulate.clone();
        (emulate.meddling, emulate.is_in_step) = (meddling, true);
        if let Some(image) = emulate.image.first_mut().filter(|_| writes) {
            *image =
                self.fresh_copy(image).context("cannot make a scratch copy of the image; TMPDIR says where")?.into();
        }
        self.flags.on_new_bus(emulate).open(if writes { Access::Scratch } else { Access::Read })
    }

    /// A new bus, whose stick is write-protected and holds what the last run left in the copy.
    pub fn plug_as_written(&self) -> Result<Devices> {
        let mut emulate = self.flags.emulate.clone();
        emulate.image = self.scratch.get().map(|copy| copy.path().into()).into_iter().collect();
        self.flags.on_new_bus(emulate).open(Access::Read)
    }

    /// Writes only what differs, so that later runs do not pay for the file's pages again.
    fn fresh_copy(&self, image: &Path) -> Result<&Path> {
        if self.scratch.get().is_none() {
            _ = self.scratch.set(temporary_file()?);
        }
        let scratch = self.scratch.get().expect("it was just made");
        let (mut original, mut copy) = (File::open(image)?, scratch.as_file());
        let (size, mut wanted, mut found) = (original.seek(SeekFrom::End(0))?, Vec::new(), Vec::new());
        copy.set_len(size)?;
        for offset in (0..size).step_by(PIECE as usize) {
            for (mut file, piece) in [(&original, &mut wanted), (copy, &mut found)] {
                piece.resize(PIECE.min(size - offset) as usize, 0);
                file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(piece))?;
            }
            if wanted != found {
                copy.seek(SeekFrom::Start(offset)).and_then(|_| copy.write_all(&wanted))?;
            }
        }
        Ok(scratch.path())
    }
}

/// What a run printed on one stream.
#[derive(Clone, Default)]
pub struct Printed(Arc<Mutex<(Vec<u8>, u64, crc32fast::Hasher)>>);

impl Printed {
    pub fn tap(&self) -> Tap {
        let printed = self.0.clone();
        Tap::new(false, move |bytes| {
            let (start, length, checksum) = &mut *printed.lock().unwrap();
            start.extend(&bytes[..bytes.len().min(MAX_KEPT - start.len())]);
            *length += bytes.len() as u64;
            checksum.update(bytes);
            Ok(())
        })
    }

    /// Its start. Escape it before printing.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().unwrap().0).trim_end().into()
    }

    /// The length and the CRC-32 of all of it.
    pub fn digest(&self) -> (u64, u32) {
        let (_, length, checksum) = &*self.0.lock().unwrap();
        (*length, checksum.clone().finalize())
    }
}
