//! Seeded damage to the read-only formats gives errors: never a panic, a hang or a read outside the disk.

use usbstack_native_tests::formats::{Format, Specimen, samples};

const QUICK_COUNT: u64 = 2000;

macro_rules! formats {
    ($($name:ident: $format:ident,)*) => {$(
        #[test]
        fn $name() {
            let count = std::env::var("USBSTACK_MUTATIONS").map_or(QUICK_COUNT, |count| count.parse().unwrap());
            Specimen::mutate(&samples(Format::$format), count);
        }
    )*};
}

formats! {
    ntfs_survives: Ntfs,
    ext_survives: Ext,
    iso9660_survives: Iso9660,
    udf_survives: Udf,
    luks_survives: Luks,
    bitlocker_survives: BitLocker,
}
