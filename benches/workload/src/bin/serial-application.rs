#![no_main]

usbstack_workload::application!(usbstack_workload::SerialReads, usbstack_serial::ImportedSerial);
