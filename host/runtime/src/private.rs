//! Folders whose contents are believed, because only the user can have put them there.

use std::fs::{DirBuilder, File, Metadata};
use std::io::{self, Write};
use std::path::Path;

/// What the name of a file starts with until it is whole.
pub(crate) const PARTIAL: &str = ".partial-";

/// Makes a folder that only the user can enter, if there is none, and refuses one that others can write.
pub fn create_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    check(&folder.metadata()?)
}

/// Opens a file for reading, unless others can write it.
pub fn open(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    check(&file.metadata()?).map(|()| file)
}

/// Writes a file that only the user can read. It has its name only once it is whole.
pub fn write(folder: &Path, name: &str, pieces: &[&[u8]]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::with_prefix_in(PARTIAL, folder)?;
    pieces.iter().try_for_each(|piece| file.write_all(piece))?;
    file.persist(folder.join(name))?;
    Ok(())
}

/// Refuses a file or folder that is another user's, or that another user can write.
#[cfg(unix)]
pub fn check(metadata: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    let user = rustix::process::geteuid().as_raw();
    // Many systems give each user a group of their own, with the same number, and let it write.
    let others_write = if metadata.gid() == user { 0o002 } else { 0o022 };
    let refuse = |reason| Err(io::Error::new(io::ErrorKind::PermissionDenied, reason));
    if metadata.uid() != user {
        return refuse("it belongs to another user");
    }
    if metadata.mode() & others_write != 0 {
        return refuse("other users can write to it");
    }
    Ok(())
}

/// Elsewhere a user's profile is private by default, and there is no portable way to ask.
#[cfg(not(unix))]
pub fn check(_: &Metadata) -> io::Result<()> {
    Ok(())
}
