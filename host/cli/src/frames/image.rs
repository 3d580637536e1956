//! The frames of `dump`, into a file or onto stdout.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write, stderr, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use usbstack_disk::map::{Map, State};
use usbstack_files::host::Frame;
use usbstack_files::shared::checksum_line;

use super::hasher::Hasher;
use super::sparse::Sparse;
use super::{Listener, unexpected};
use crate::parts::read_at_most;
use crate::progress::Bar;
use crate::{complain, staging};

/// A map with all the areas that one may have is half of this.
const MAX_MAP: ByteSize = ByteSize::mib(32);
/// Starts the comment that says what a map is of.
const SOURCE: &str = "# Source: ";

#[derive(Default)]
pub struct ImageStream {
    hash: Hasher,
    has_ended: bool,
}

impl Listener for ImageStream {
    fn take(&mut self, frame: Frame, bytes: &[u8]) -> Result<()> {
        match frame {
            Frame::Data => {
                self.hash.update(bytes);
                self.take_plain(bytes).context("cannot write to stdout")?;
            }
            Frame::Disk => {}
            Frame::End => self.has_ended = true,
            _ => return Err(unexpected()),
        }
        Ok(())
    }
}

impl ImageStream {
    pub fn finish(mut self) {
        if self.has_ended {
            _ = writeln!(stderr(), "{}  -", self.hash.finish());
        }
    }
}

pub struct ImageFile {
    /// As it was typed.
    name: String,
    path: PathBuf,
    map_path: Option<PathBuf>,
    /// What earlier runs have done, and the disk that they did it on if the map says so.
    pub earlier: Map,
    earlier_source: Option<String>,
    /// The stick, and once the stack has opened it, the disk.
    source: String,
    /// Where the image is written while an old file still has its name.
    aside: Option<PathBuf>,
    sparse: Option<Sparse>,
    size: u64,
    position: u64,
    has_ended: bool,
}

/// Writing goes through a link, and does not replace it.
fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// A new file beside `path`, with its name and a random ending.
fn create_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let prefix = format!("{}.", path.file_name().unwrap_or_default().display());
    tempfile::Builder::new()
        .prefix(&prefix)
        .suffix(".part")
        .make_in(staging::parent(path), |path| File::create_new(path))
}

impl ImageFile {
    /// Checks what it can without a stick, and writes nothing.
    pub fn new(typed: &Path, map_path: Option<&Path>) -> Result<Self> {
        let (name, old) = (typed.display().to_string(), fs::metadata(typed).ok());
        ensure!(
            old.as_ref().is_none_or(fs::Metadata::is_file),
            "{name} is not a regular file; `usbstack dump -` can write to a pipe or a device"
        );
        let text = match map_path.map(|path| File::open(path).and_then(|file| read_at_most(file, MAX_MAP))) {
            Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            read => read.unwrap_or(Ok(Vec::new())),
        };
        let shown = map_path.unwrap_or(typed).display();
        let text = String::from_utf8_lossy(&text.with_context(|| format!("cannot read the map {shown}"))?).into_owned();
        let earlier =
            Map::parse(&text).map_err(anyhow::Error::msg).with_context(|| format!("cannot use the map {shown}"))?;
        let (old_size, rescued_to) =
            (old.map_or(0, |old| old.len()), earlier.areas(State::Rescued).last().map_or(0, |area| area.end));
        ensure!(
            old_size >= rescued_to,
            "the map {shown} says that {name} has data up to byte {rescued_to}, but it has {old_size} bytes; to start over, delete the map"
        );
        ensure!(
            map_path.is_none() || old_size == 0 || earlier.size() > 0,
            "{name} exists, but no map {shown} says what it holds; name its map, or delete it to start over"
        );
        Ok(Self {
            name,
            path: real(typed),
            map_path: map_path.map(real),
            earlier,
            earlier_source: text.lines().find_map(|line| line.strip_prefix(SOURCE)).map(String::from),
            source: String::new(),
            aside: None,
            sparse: None,
            size: 0,
            position: 0,
            has_ended: false,
        })
    }

    /// `stick` is one line of text.
    pub fn of_stick(self, stick: String) -> Self {
        Self { source: stick, ..self }
    }

    fn open(&mut self, (lun, partition, size): (u8, u32, u64)) -> Result<()> {
        self.source += &format!(", unit {lun}, partition {partition}, {size} bytes");
        self.check_map_against(size)?;
        let old_size = fs::metadata(&self.path).map_or(0, |old| old.len());
        let file = if old_size > 0 && self.map_path.is_none() {
            create_beside(&self.path).and_then(|new| Ok(new.keep()?)).map(|(file, path)| {
                self.aside = Some(path);
                file
            })
        } else {
            ensure!(
                old_size <= size,
                "{} has {old_size} bytes, so it is not of this disk, which has {size}",
                self.name
            );
            File::options().read(true).write(true).create(true).truncate(false).open(&self.path)
        };
        let file = file.with_context(|| self.cannot_write())?;
        ensure!(
            !matches!(file.try_lock(), Err(TryLockError::WouldBlock)),
            "{} is in use by another program",
            self.name
        );
        // First, so that no image is ever without its map.
        self.earlier.extend_to(size);
        self.save_map(self.earlier.to_string().as_bytes())?;
        (self.sparse, self.size) = (Some(Sparse::new(file, size).with_context(|| self.cannot_write())?), size);
        Ok(())
    }

    /// Going on from another disk's map would mix the two without a sign.
    fn check_map_against(&mut self, size: u64) -> Result<()> {
        let advice = "use another image and map";
        if let Some(earlier) = self.earlier_source.as_ref().filter(|earlier| **earlier != self.source) {
            bail!("the map is of {earlier}, but this is {}; {advice}", self.source);
        }
        // For an input of unknown size, ddrescue ends its map with a vast untried area.
        let is_open_ended = self.earlier.size() >= i64::MAX as u64 / 2;
        let mapped = self.earlier.size();
        ensure!(
            mapped == 0 || mapped == size || is_open_ended,
            "the map is of {mapped} bytes, but this disk has {size}; {advice}"
        );
        self.earlier.cut_to(size);
        Ok(())
    }

    fn cannot_write(&self) -> String {
        format!("cannot write {}", self.name)
    }

    /// The data reaches the medium before the map that vouches for it.
    fn save_map(&self, text: &[u8]) -> Result<()> {
        let Some(path) = &self.map_path else { return Ok(()) };
        self.sparse.iter().try_for_each(|sparse| sparse.file.sync_data()).with_context(|| self.cannot_write())?;
        let save = || -> io::Result<()> {
            let mut new = create_beside(path)?;
            writeln!(new, "# Mapfile. Created by usbstack {}\n{SOURCE}{}", env!("CARGO_PKG_VERSION"), self.source)?;
            new.write_all(text).and_then(|()| new.as_file().sync_data())?;
            Ok(new.persist(path).map(drop)?)
        };
        save().with_context(|| format!("cannot write the map {}", path.display()))
    }

    /// Prints the hash if every sector has been tried. Only an image that `is_whole` replaces an old file.
    pub fn finish(mut self, is_whole: bool) -> Result<()> {
        let Some(sparse) = self.sparse.take() else { return Ok(()) };
        let (bar, mut name) = (std::cell::LazyCell::new(Bar::on_terminal), self.name.clone());
        let tell = |done| bar.iter().for_each(|bar| bar.show(done, self.size, "hashing the image"));
        let hash =
            self.has_ended.then(|| sparse.sha256(tell)).transpose().with_context(|| format!("cannot hash {name}"));
        drop(bar);
        match (&self.aside, is_whole && self.has_ended) {
            (Some(aside), true) => staging::replace(aside, &self.path)
                .with_context(|| format!("cannot replace {name}; the image is {}", aside.display()))?,
            (Some(aside), false) => {
                complain(format_args!("{name} is left as it was; what this run read is in {}", aside.display()));
                name = aside.display().to_string();
            }
            (None, _) => {}
        }
        match (hash?, &self.map_path) {
            (Some(hash), _) => return Ok(writeln!(stdout(), "{}", checksum_line(&hash, &name))?),
            (None, Some(_)) => complain(format_args!("{name} is not finished; the same command goes on from here")),
            (None, None) => {
                complain(format_args!("{name} is not finished; with --map FILE, a later run could go on from here"))
            }
        }
        Ok(())
    }
}

impl Listener for ImageFile {
    fn take(&mut self, frame: Frame, bytes: &[u8]) -> Result<()> {
        match (frame, &mut self.sparse) {
            (Frame::Disk, None) => self.open(serde_json::from_slice(bytes)?)?,
            (Frame::Seek, _) => self.position = u64::from_le_bytes(bytes.try_into()?),
            (Frame::Data, Some(sparse)) if bytes.len() as u64 <= self.size.saturating_sub(self.position) => {
                sparse.put(self.position, bytes).with_context(|| self.cannot_write())?;
                self.position += bytes.len() as u64;
            }
            (Frame::Map, Some(_)) => self.save_map(bytes)?,
            (Frame::End, Some(_)) => self.has_ended = true,
            _ => return Err(unexpected()),
        }
        Ok(())
    }

    fn take_plain(&mut self, _: &[u8]) -> Result<()> {
        Err(unexpected())
    }
}
