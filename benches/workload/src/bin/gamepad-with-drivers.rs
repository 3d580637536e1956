#![no_main]

usbstack_workload::monolith!(usbstack_workload::PadEvents);
