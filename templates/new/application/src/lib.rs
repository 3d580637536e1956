//! An application on a stick's files. It adds up their sizes.

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use std::collections::HashSet;
use std::io::Write;

use usbstack_app::{FAILURE, Output, SUCCESS, Status, complain};
use usbstack_storage::{EntryKind, ErrorKind, FileSystem, OpenOptions, Result, Selector, Volume};

/// Count the files on a stick, and their bytes
#[derive(Default, clap::Parser)]
pub struct Arguments {
    /// Count only the files whose names end with this
    #[arg(default_value = "")]
    ending: String,
}

/// The number of files, and their bytes. The volume is untrusted: its folders may loop, and its sizes be anything.
fn count(driver: &impl Volume, arguments: &Arguments) -> Result<(u64, u128)> {
    let mut volume = driver.open(Selector::default(), OpenOptions::default())?;
    let (mut waiting, mut listed, mut files, mut bytes) = (vec![(volume.info().root, 0)], HashSet::new(), 0, 0);
    while let Some((folder, cursor)) = waiting.pop() {
        if !listed.insert((folder, cursor)) {
            return Err(ErrorKind::Damaged.because("the folders loop"));
        }
        let page = volume.list_folder(folder, cursor)?;
        page.skipped.into_iter().try_for_each(Err)?;
        waiting.extend(page.next.map(|next| (folder, next)));
        for entry in page.entries {
            if entry.kind == EntryKind::Directory {
                waiting.push((entry.id, 0));
            } else if entry.name.ends_with(&arguments.ending) {
                (files, bytes) = (files + 1, bytes + u128::from(entry.size));
            }
        }
    }
    Ok((files, bytes))
}

/// `std` has no stdio on this target, so output goes through `usbstack-app`.
pub fn main(driver: &impl Volume, arguments: &Arguments) -> Status {
    let counted = count(driver, arguments).map_err(std::io::Error::other);
    let printed = counted.and_then(|(files, bytes)| writeln!(Output::stdout(), "{files} files, {bytes} bytes"));
    printed.inspect_err(|error| complain(error)).map_or(FAILURE, |()| SUCCESS)
}
