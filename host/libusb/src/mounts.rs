//! Whether Linux is using a disk behind an interface. Detaching its driver would be pulling the disk out.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use procfs::process::MountInfo;

/// `interface` is its name in sysfs, such as `1-2:1.0`.
pub fn is_in_use(interface: &str) -> bool {
    // Not `Process::mountinfo`, which gives nothing at all if one mount point's name is not UTF-8.
    let [mounts, swaps] = ["/proc/self/mountinfo", "/proc/swaps"].map(|table| fs::read(table).unwrap_or_default());
    let used = devices_in(&mounts, &swaps);
    entries(Path::new("/sys/class/block")).any(|disk| {
        let path = disk.path();
        let is_behind = fs::read_link(&path).is_ok_and(|target| target.iter().any(|part| part == interface));
        is_behind
            && (used.contains(&format!("/dev/{}", disk.file_name().display()))
                || fs::read_to_string(path.join("dev")).is_ok_and(|numbers| used.contains(numbers.trim()))
                // Encryption, LVM and RAID.
                || entries(&path.join("holders")).next().is_some())
    })
}

/// Each as a path and as `MAJOR:MINOR`: btrfs and swap show only the one, and a root file system may show only the other.
fn devices_in(mounts: &[u8], swaps: &[u8]) -> HashSet<String> {
    let (mounts, swaps) = (String::from_utf8_lossy(mounts), String::from_utf8_lossy(swaps));
    let mounted =
        mounts.lines().flat_map(MountInfo::from_line).flat_map(|mount| [Some(mount.majmin), mount.mount_source]);
    let swapping = swaps.lines().skip(1).map(|line| line.split_whitespace().next().map(String::from));
    mounted.chain(swapping).flatten().collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mounts_and_swap_are_found_even_under_a_name_that_is_not_utf8() {
        let mounts = b"30 1 8:17 / /media/caf\xe9 rw shared:1 - vfat /dev/sdb1 rw\n31 1 0:44 / /dev/sdd rw - btrfs /dev/sdc rw\n";
        let swaps = b"Filename\tType\tSize\tUsed\tPriority\n/dev/sde2  partition\t1024\t0\t-2\n";
        let expected = ["8:17", "/dev/sdb1", "0:44", "/dev/sdc", "/dev/sde2"].map(String::from);
        assert_eq!(devices_in(mounts, swaps), expected.into());
    }
}
