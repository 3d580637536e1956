//! Whether Linux is using a disk behind an interface. Detaching its driver would be pulling the disk out.

use std::fs;
use std::path::Path;

/// `interface` is its name in sysfs, such as `1-2:1.0`. Other systems have none of these files.
pub fn is_in_use(interface: &str) -> bool {
    let users = ["/proc/self/mountinfo", "/proc/swaps"].map(|table| fs::read(table).unwrap_or_default()).concat();
    let users = String::from_utf8_lossy(&users);
    let is_named = |word: &str| users.split_whitespace().any(|field| field == word);
    entries(Path::new("/sys/class/block")).any(|disk| {
        let path = disk.path();
        let is_behind = fs::read_link(&path).is_ok_and(|target| target.iter().any(|part| part == interface));
        // Btrfs and swap show only the name, and a root file system may show only the numbers.
        is_behind
            && (is_named(&format!("/dev/{}", disk.file_name().display()))
                || fs::read_to_string(path.join("dev")).is_ok_and(|numbers| is_named(numbers.trim()))
                // Encryption, LVM and RAID.
                || entries(&path.join("holders")).next().is_some())
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
