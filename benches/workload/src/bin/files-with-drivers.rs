#![no_main]

use usbstack_allocator as _;

usbstack_workload::monolith!(usbstack_workload::Files);
