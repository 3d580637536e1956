//! Compiled components, kept between runs.
//!
//! An entry is native code, so it is loaded only if it is the user's own and passes its checksum.
//! Wasmtime's own cache checks neither.

use std::cmp::Reverse;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::time::Duration;

use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::private;

const EXTENSION: &str = ".compiled";
/// Of a file that holds the name of an entry.
const ALIAS_EXTENSION: &str = ".alias";
const CHECKSUM_BYTES: usize = 4;
/// Past this, the entries that were compiled longest ago are deleted.
const MAX_BYTES: u64 = 512 << 20;
/// A partial file of this age was left by a process that died.
const ABANDONED: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub(crate) struct Cache(PathBuf);

/// It covers the name too, so that one entry cannot pass for another.
fn checksum(name: &str, mut code: impl BufRead) -> io::Result<[u8; CHECKSUM_BYTES]> {
    let mut crc = crc32fast::Hasher::new();
    crc.update(name.as_bytes());
    while let part @ [_, ..] = code.fill_buf()? {
        crc.update(part);
        let length = part.len();
        code.consume(length);
    }
    Ok(crc.finalize().to_le_bytes())
}

/// The name of the file that stands for `bytes`, under this compiler and its settings.
fn file_name(engine: &Engine, bytes: &[u8], extension: &str) -> String {
    let mut compiler = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut compiler);
    format!("{}-{:016x}{extension}", hex::encode(Sha256::digest(bytes)), compiler.finish())
}

impl Cache {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        private::create_folder(&folder).map(|()| Self(folder))
    }

    /// With an `alias`, [`recall`](Self::recall) then finds it without its bytes.
    pub fn compile(&self, engine: &Engine, bytes: &[u8], alias: Option<&str>) -> wasmtime::Result<Component> {
        let name = file_name(engine, bytes, EXTENSION);
        let component = match self.load(engine, &name) {
            Some(component) => component,
            None => {
                let component = Component::from_binary(engine, bytes)?;
                _ = self.prune();
                self.store(&name, &component.serialize()?);
                component
            }
        };
        if let Some(alias) = alias {
            self.store(&file_name(engine, alias.as_bytes(), ALIAS_EXTENSION), name.as_bytes());
        }
        Ok(component)
    }

    pub fn recall(&self, engine: &Engine, alias: &str) -> Option<Component> {
        let name = self.read(&file_name(engine, alias.as_bytes(), ALIAS_EXTENSION))?;
        self.load(engine, str::from_utf8(&name).ok()?)
    }

    /// A cache that cannot take it only makes the next start a cold one.
    fn store(&self, name: &str, content: &[u8]) {
        _ = checksum(name, content).and_then(|sum| private::write(&self.0, name, &[content, &sum]));
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        let mut content = Vec::new();
        private::open(&self.0.join(name)).ok()?.read_to_end(&mut content).ok()?;
        let stored = content.split_off(content.len().checked_sub(CHECKSUM_BYTES)?);
        (stored == checksum(name, &content[..]).ok()?).then_some(content)
    }

    /// As [`read`](Self::read) checks a file, but with no room for all of it.
    fn is_whole(&self, name: &str) -> io::Result<bool> {
        let (mut file, mut stored) = (private::open(&self.0.join(name))?, [0; CHECKSUM_BYTES]);
        let length = file.metadata()?.len().saturating_sub(CHECKSUM_BYTES as u64);
        let sum = checksum(name, BufReader::with_capacity(64 << 10, (&file).take(length)))?;
        file.read_exact(&mut stored).map(|()| stored == sum)
    }

    #[allow(unsafe_code)]
    fn load(&self, engine: &Engine, name: &str) -> Option<Component> {
        self.is_whole(name).ok().filter(|is_whole| *is_whole)?;
        // SAFETY: only this user can have written the file, the checksum shows it to be what `serialize` gave, and an
        // entry is only ever replaced, never changed. It is read where it cannot be mapped, as under `noexec`.
        unsafe {
            let mapped = Component::deserialize_file(engine, self.0.join(name));
            mapped.ok().or_else(|| Component::deserialize(engine, self.read(name)?).ok())
        }
    }

    /// Touches only our own files: the folder may be one that the user shares with other things.
    fn prune(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for file in fs::read_dir(&self.0)?.flatten() {
            let (name, Ok(metadata)) = (file.file_name().to_string_lossy().into_owned(), file.metadata()) else {
                continue;
            };
            let written = metadata.modified()?;
            if name.ends_with(EXTENSION) || name.ends_with(ALIAS_EXTENSION) {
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
