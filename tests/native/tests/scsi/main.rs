//! The SCSI transports, natively, on emulated sticks.

/// Runs each generic test on bulk-only, and on UAS without and with streams, on each system that has them.
macro_rules! on_each_transport {
    ($($test:ident),* $(,)?) => {
        on_each_transport!(@ bulk_only, usbstack_scsi_bot::ScsiBot::new, High, Linux, $($test)*);
        on_each_transport!(@ bulk_only_on_windows, usbstack_scsi_bot::ScsiBot::new, High, Windows, $($test)*);
        on_each_transport!(@ bulk_only_on_macos, usbstack_scsi_bot::ScsiBot::new, High, MacOs, $($test)*);
        on_each_transport!(@ uas_high_speed, usbstack_uas::Uas::new, High, Linux, $($test)*);
        on_each_transport!(@ uas_high_speed_on_windows, usbstack_uas::Uas::new, High, Windows, $($test)*);
        on_each_transport!(@ uas_high_speed_on_macos, usbstack_uas::Uas::new, High, MacOs, $($test)*);
        on_each_transport!(@ uas_streams, usbstack_uas::Uas::new, Super, Linux, $($test)*);
        on_each_transport!(@ uas_streams_on_macos, usbstack_uas::Uas::new, Super, MacOs, $($test)*);
    };
    (@ $module:ident, $driver:expr, $speed:ident, $system:ident, $($test:ident)*) => {
        mod $module {$(
            #[test]
            fn $test() {
                let (speed, system) = (usbstack_backend::Speed::$speed, usbstack_emulator::System::$system);
                let is_bulk_only = stringify!($module).starts_with("bulk_only");
                super::$test(&crate::Setup { driver: $driver, speed, system, is_bulk_only });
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
mod systems;

use usbstack_backend::Speed;
use usbstack_emulator::System;
use usbstack_native_tests::scsi::{Rig, TestHost, open, stick};
use usbstack_storage::Block;

/// The end of a disk, where a command carries one block.
const TAIL: usize = 8 * 512;

/// A driver, and the speed of the stick to try it on.
struct Setup<B> {
    driver: fn(TestHost) -> B,
    speed: Speed,
    system: System,
    is_bulk_only: bool,
}

impl<B: Block> Setup<B> {
    fn rig(&self, contents: &[u8]) -> Rig {
        Rig::on(self.system, stick(contents).uas().speed(self.speed))
    }

    fn has_port_reset(&self) -> bool {
        self.system == System::Linux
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
