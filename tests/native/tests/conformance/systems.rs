//! The emulator as Windows and as macOS.

use usbstack_backend::{Backend, Error};
use usbstack_emulator::System;
use usbstack_native_tests::conformance::{Check, Emulated, Role};

mod windows {
    use super::*;

    fn run(_: &str, check: Check) {
        check(&Emulated::on(System::Windows));
    }

    usbstack_native_tests::conformance_tests!(run: common, isochronous_in, resuming);

    #[test]
    fn there_are_no_streams_and_no_kernel_drivers() {
        let disk = Emulated::on(System::Windows).bus.devices().unwrap()[Role::Uas as usize].clone();
        let (handle, uas) = (disk.open().unwrap(), disk.active_configuration().unwrap().interfaces.pop().unwrap());
        assert_eq!(handle.kernel_driver_active(0), Ok(false));
        assert_eq!(handle.detach_kernel_driver(0), Err(Error::NotSupported));
        handle.claim_interface(0).and(handle.set_alternate(0, 1)).unwrap();
        assert_eq!(handle.alloc_streams(2, &[uas.endpoints[1].address]), Err(Error::NotSupported));
    }
}

mod macos {
    use super::*;

    fn run(_: &str, check: Check) {
        check(&Emulated::on(System::MacOs));
    }

    usbstack_native_tests::conformance_tests!(run: common, isochronous_in, resuming, streams, kernel_drivers);

    #[test]
    fn a_detached_device_has_no_port_reset() {
        let handle = Emulated::on(System::MacOs).bus.devices().unwrap()[Role::Uas as usize].open().unwrap();
        assert_eq!(handle.reset(), Ok(()));
        handle.detach_kernel_driver(0).unwrap();
        assert_eq!(handle.reset(), Err(Error::NotSupported));
    }
}
