#![no_main]

usbstack_workload::application!(usbstack_workload::PadEvents, usbstack_input::ImportedGamepad);
