#![no_main]

use usbstack_cdc_acm::CdcAcm;
use usbstack_usb::Wasi;

usbstack_app::main!(|arguments| usbstack_serial_app::main(&CdcAcm(Wasi), &arguments));
