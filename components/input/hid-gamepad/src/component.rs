#![no_main]

usbstack_input::export_gamepad!(usbstack_hid_gamepad::HidGamepad<usbstack_input::ImportedReports>);
