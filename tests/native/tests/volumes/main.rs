//! The exFAT and FAT drivers, built natively, against other people's formatters and checkers.

/// Makes two tests of a function that takes an image: one on exFAT and one on FAT32, both with 512-byte clusters.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use crate::image::{MIB, exfat, fat};

            #[test]
            fn on_exfat() {
                super::$test(&exfat(36 * MIB, &["-c", "512"]));
            }

            #[test]
            fn on_fat() {
                super::$test(&fat(36 * MIB, &["-F32", "-s1"]));
            }
        }
    )+};
}

/// Makes two tests of a function that takes an image: one on exFAT and one on FAT32, with eight sectors to a cluster.
macro_rules! on_both_with_4k_clusters {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use crate::image::{MIB, exfat, fat};

            #[test]
            fn on_exfat() {
                super::$test(&exfat(8 * MIB, &["-c", "4K", "-b", "4K"]));
            }

            #[test]
            fn on_fat() {
                super::$test(&fat(260 * MIB, &["-F32", "-s8"]));
            }
        }
    )+};
}

mod bad_clusters;
mod bad_sectors;
mod choosing;
mod exfat;
mod failing;
mod failures;
mod fat;
mod format;
mod hostile;
mod image;
mod leftovers;
mod merging;
mod model;
mod mutations;
mod names;
mod page_cache;
mod power_cut;
mod raw;
mod read_only_mutations;
mod reading;
mod repair;
mod scale;
mod signatures;
mod stick;
mod sweeps;
mod writing;
