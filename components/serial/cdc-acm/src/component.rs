#![no_main]

usbstack_serial::export_serial!(usbstack_cdc_acm::CdcAcm<usbstack_usb::Wasi>);
