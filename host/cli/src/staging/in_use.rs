//! No output may replace a file that the same run uses, under any name or through any link.

use std::path::Path;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use anyhow::{Result, bail};
use usbstack_files::host;
use usbstack_runtime::Sandbox;
use usbstack_runtime::wasmtime_wasi::filesystem::WasiFilesystemCtxView;
use usbstack_runtime::wasmtime_wasi::p2::bindings::filesystem::preopens;
use usbstack_runtime::wasmtime_wasi::p2::bindings::filesystem::types::{HostDescriptor, MetadataHashValue, PathFlags};
use usbstack_runtime::wasmtime_wasi::{FsPerms, ResourceTable, WasiCtxBuilder};

use super::parent;

/// What a file is to the run, such as "capture" or "key file", and its path.
pub type InUse<'a> = (&'static str, &'a Path);

/// The role of an emulated stick's disk image.
pub const IMAGE: &str = "image";
pub const MANIFEST: &str = "manifest";

/// Tells one file from another. Pipes and terminals have none, since writing to them replaces nothing.
#[cfg(unix)]
type Identity = (u64, u64);
#[cfg(windows)]
type Identity = same_file::Handle;

#[cfg(unix)]
fn identity_in(metadata: std::fs::Metadata) -> Option<Identity> {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    if metadata.file_type().is_block_device() {
        return Some((metadata.rdev(), 0));
    }
    metadata.is_file().then(|| (metadata.dev(), metadata.ino()))
}

#[cfg(unix)]
fn identity(path: &Path) -> Option<Identity> {
    identity_in(std::fs::metadata(path).ok()?)
}

#[cfg(unix)]
fn stdout_identity() -> Option<Identity> {
    let stdout = std::os::fd::AsFd::as_fd(&std::io::stdout()).try_clone_to_owned().ok()?;
    identity_in(std::fs::File::from(stdout).metadata().ok()?)
}

#[cfg(windows)]
fn identity_of(file: Identity) -> Option<Identity> {
    file.as_file().metadata().is_ok_and(|metadata| metadata.is_file()).then_some(file)
}

#[cfg(windows)]
fn identity(path: &Path) -> Option<Identity> {
    // Opening a pipe would use up its one connection.
    identity_of(Identity::from_path(Some(path).filter(|path| path.is_file())?).ok()?)
}

#[cfg(windows)]
fn stdout_identity() -> Option<Identity> {
    identity_of(Identity::stdout().ok()?)
}

fn refuse(output: impl std::fmt::Display, written: Option<Identity>, in_use: &[InUse]) -> Result<()> {
    match in_use.iter().find(|(_, path)| written.is_some() && identity(path) == written) {
        Some((role, path)) => bail!("cannot write to {output}: it is the {role} {}", path.display()),
        None => Ok(()),
    }
}

/// Fails if `output` is one of the files in use. Call it before `output` is opened.
pub fn refuse_output_onto(output: &Path, in_use: &[InUse]) -> Result<()> {
    refuse(output.display(), identity(output), in_use)
}

/// Fails if the shell has pointed stdout at one of the files in use, as `>>stick.img` does.
pub fn refuse_stdout_onto(in_use: &[InUse]) -> Result<()> {
    refuse("stdout", stdout_identity(), in_use)
}

/// Lets the application know these files when it meets them in a granted folder. Of a link, both ends count.
pub(super) fn tell<'a>(wasi: &mut WasiCtxBuilder, in_use: impl IntoIterator<Item = &'a InUse<'a>>) {
    let mut rows = Vec::new();
    for (role, path) in in_use {
        let hashes = [wasi_hash(path), path.canonicalize().ok().and_then(|real| wasi_hash(&real))];
        let what = format!("the {role} {}", path.display());
        rows.extend(hashes.into_iter().flatten().map(|hash| (hash.lower, hash.upper, what.clone())));
    }
    wasi.env(host::IN_USE, serde_json::json!(rows).to_string());
}

/// What WASI's `metadata-hash-at` gives for this name. How it is computed is Wasmtime's secret, so this asks it.
fn wasi_hash(path: &Path) -> Option<MetadataHashValue> {
    let mut wasi = Sandbox::wasi().preopened_dir(parent(path), ".", FsPerms::ReadOnly).ok()?.build();
    let mut view = WasiFilesystemCtxView { ctx: wasi.filesystem(), table: &mut ResourceTable::new() };
    let (folder, _) = preopens::Host::get_directories(&mut view).ok()?.pop()?;
    let call = view.metadata_hash_at(folder, PathFlags::empty(), path.file_name()?.to_str()?.into());
    // The sandbox's file calls run on the caller's thread.
    match pin!(call).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(hash) => hash.ok(),
        Poll::Pending => None,
    }
}
