#![no_main]

usbstack_app::main!(|_: usbstack_gamepad_learn::Arguments| usbstack_gamepad_learn::main(
    &usbstack_input::ImportedReports
));
