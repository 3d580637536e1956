//! The SCSI transports, natively, on emulated sticks.

/// Runs each generic test on bulk-only, and on UAS without and with streams.
macro_rules! on_each_transport {
    ($($test:ident),* $(,)?) => {
        on_each_transport!(@ bulk_only, usbstack_scsi_bot::ScsiBot::new, High, $($test)*);
        on_each_transport!(@ uas_high_speed, usbstack_uas::Uas::new, High, $($test)*);
        on_each_transport!(@ uas_streams, usbstack_uas::Uas::new, Super, $($test)*);
    };
    (@ $module:ident, $driver:expr, $speed:ident, $($test:ident)*) => {
        mod $module {$(
            #[test]
            fn $test() {
                let is_bulk_only = stringify!($module) == "bulk_only";
                super::$test(&crate::Setup { driver: $driver, speed: usbstack_backend::Speed::$speed, is_bulk_only });
            }
        )*}
    };
}

mod contract;
mod drives;
mod faults;
mod field_cases;
mod images;
mod lost_writes;
mod pipelining;
mod quirks;

use usbstack_backend::Speed;
use usbstack_native_tests::scsi::{Rig, TestHost, open, stick};
use usbstack_storage::Block;

/// The end of a disk, where a command carries one block.
const TAIL: usize = 8 * 512;

/// A driver, and the speed of the stick to try it on.
struct Setup<B> {
    driver: fn(TestHost) -> B,
    speed: Speed,
    is_bulk_only: bool,
}

impl<B: Block> Setup<B> {
    fn rig(&self, contents: &[u8]) -> Rig {
        Rig::new(stick(contents).uas().speed(self.speed))
    }

    fn driver(&self, rig: &Rig) -> B {
        (self.driver)(rig.host.clone())
    }

    fn open(&self, contents: &[u8], max_transfer: Option<u32>) -> (Rig, B::Disk) {
        let rig = self.rig(contents);
        let disk = open(&self.driver(&rig), max_transfer).unwrap();
        (rig, disk)
    }
}
