//! Compiled components, kept between runs.
//!
//! An entry is native code, so it is loaded only if it is the user's own and passes its checksum.
//! Wasmtime's own cache checks neither.

use std::cmp::Reverse;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::private;

const EXTENSION: &str = ".compiled";
/// Past this, the entries that were compiled longest ago are deleted.
const MAX_BYTES: u64 = 512 << 20;
/// A partial file of this age was left by a process that died.
const ABANDONED: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub(crate) struct Cache(PathBuf);

/// It covers the name too, so that one entry cannot pass for another.
fn checksum(name: &str, code: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(name.as_bytes());
    crc.update(code);
    crc.finalize().to_le_bytes()
}

impl Cache {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        private::create_folder(&folder).map(|()| Self(folder))
    }

    pub fn compile(&self, engine: &Engine, bytes: &[u8]) -> wasmtime::Result<Component> {
        let mut compiler = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut compiler);
        let name = format!("{}-{:016x}{EXTENSION}", hex::encode(Sha256::digest(bytes)), compiler.finish());
        if let Some(component) = self.load(engine, &name) {
            return Ok(component);
        }
        let component = Component::from_binary(engine, bytes)?;
        // A cache that cannot take it only makes the next start a cold one.
        _ = self.prune();
        let code = component.serialize()?;
        _ = private::write(&self.0, &name, &[&code, &checksum(&name, &code)]);
        Ok(component)
    }

    #[allow(unsafe_code)]
    fn load(&self, engine: &Engine, name: &str) -> Option<Component> {
        let mut entry = Vec::new();
        private::open(&self.0.join(name)).ok()?.read_to_end(&mut entry).ok()?;
        let (code, _) = entry.split_last_chunk().filter(|(code, stored)| **stored == checksum(name, code))?;
        // SAFETY: only this user can have written the file, and the checksum shows it to be what `serialize` gave.
        unsafe { Component::deserialize(engine, code) }.ok()
    }

    /// Touches only our own files: the folder may be one that the user shares with other things.
    fn prune(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for file in fs::read_dir(&self.0)?.flatten() {
            let (name, Ok(metadata)) = (file.file_name().to_string_lossy().into_owned(), file.metadata()) else {
                continue;
            };
            let written = metadata.modified()?;
            if name.ends_with(EXTENSION) {
                entries.push((Reverse(written), metadata.len(), file.path()));
            } else if name.starts_with(private::PARTIAL) && written.elapsed().is_ok_and(|age| age > ABANDONED) {
                _ = fs::remove_file(file.path());
            }
        }
        entries.sort_unstable();
        let mut kept = 0;
        for (_, size, path) in entries {
            kept += size;
            if kept > MAX_BYTES {
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}
