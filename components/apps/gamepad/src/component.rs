#![no_main]

usbstack_app::main!(|arguments| usbstack_gamepad_app::main(&usbstack_input::ImportedGamepad, &arguments));
