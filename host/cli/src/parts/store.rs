//! The drivers that the user keeps: for each a copy of its file, and for a transport the ids that were confirmed.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use usbstack_catalogue::{Driver, IdPattern, Origin};
use usbstack_runtime::private;

use super::check_slot;
use super::file::read_opened;
use crate::complain;

const COMPONENT: &str = "wasm";
const IDS: &str = "ids";

pub fn folder() -> Result<PathBuf> {
    match env::var_os("USBSTACK_DRIVERS").filter(|folder| !folder.is_empty()) {
        Some(folder) => Ok(folder.into()),
        None => Ok(etcetera::choose_base_strategy()?.data_dir().join("usbstack/drivers")),
    }
}

/// A driver with no description is named after its file, so that of `local:NAME` is NAME.wasm.
fn file_name(package: &str, extension: &str) -> String {
    format!("{}.{extension}", package.strip_prefix("local:").unwrap_or(package).replace(':', "."))
}

/// Those that cannot be used are named on stderr and left out.
pub fn kept() -> Vec<Driver> {
    let Ok(folder) = folder() else { return Vec::new() };
    let files = match files_in(&folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        files => files
            .inspect_err(|error| complain(format_args!("the drivers in {} are not used: {error}", folder.display())))
            .unwrap_or_default(),
    };
    let load = |file: PathBuf| {
        load(&file).inspect_err(|error| complain(format_args!("a driver that you keep is not used: {error:#}")))
    };
    files.into_iter().flat_map(load).collect()
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    private::check(&folder.metadata()?)?;
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == COMPONENT));
    files.sort();
    Ok(files)
}

fn load(file: &Path) -> Result<Driver> {
    let named = || file.display().to_string();
    let mut driver = Driver::added(file, read_opened(private::open(file)).with_context(named)?, Origin::Kept)?;
    ensure!(
        file.ends_with(file_name(driver.package(), COMPONENT)),
        "{} was not put there by `usbstack driver add`",
        named()
    );
    check_slot(&driver).with_context(named)?;
    if driver.kind().takes().is_none() {
        let (file, mut ids) = (file.with_extension(IDS), String::new());
        private::open(&file)
            .and_then(|mut opened| opened.read_to_string(&mut ids))
            .with_context(|| file.display().to_string())?;
        driver.confirmed = ids.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    }
    Ok(driver)
}

/// The component that is kept under this name, usable or not.
pub fn bytes_of(package: &str) -> Option<Vec<u8>> {
    read_opened(fs::File::open(folder().ok()?.join(file_name(package, COMPONENT)))).ok()
}

pub fn keep(driver: &Driver) -> Result<()> {
    let folder = folder()?;
    let write = || {
        private::create_folder(&folder)?;
        if driver.kind().takes().is_none() {
            let ids: String = driver.confirmed.iter().map(|id: &IdPattern| format!("{id}\n")).collect();
            private::write(&folder, &file_name(driver.package(), IDS), &[ids.as_bytes()])?;
        }
        private::write(&folder, &file_name(driver.package(), COMPONENT), &[&driver.bytes])
    };
    write().with_context(|| format!("cannot keep a driver in {}", folder.display()))
}

/// Whether there was such a driver.
pub fn remove(package: &str) -> Result<bool> {
    let remove = |extension| {
        let file = folder()?.join(file_name(package, extension));
        match fs::remove_file(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).with_context(|| format!("cannot delete {}", file.display())),
        }
    };
    Ok(remove(COMPONENT)? | remove(IDS)?)
}
