use std::time::Duration;

use usbstack_files::args::size;
use usbstack_runtime::Limits;
use usbstack_wasi_usb::UsbLimits;

use crate::derivations::Allowance;

#[derive(clap::Args)]
pub struct LimitArgs {
    /// Memory of all components together [default: 256M, or 1G for flash and for deriving a key]
    #[arg(long, value_name = "SIZE", value_parser = size::<u64>)]
    limit_memory: Option<u64>,
    /// Size of one USB transfer [default: 16M]
    #[arg(long, value_name = "SIZE", value_parser = size::<u32>)]
    limit_transfer: Option<u32>,
    /// Bytes held in USB transfers [default: 64M]
    #[arg(long, value_name = "SIZE", value_parser = size::<u64>)]
    limit_held: Option<u64>,
    /// Devices, open devices and transfers held [default: 4096]
    #[arg(long, value_name = "COUNT")]
    limit_handles: Option<u32>,
    /// Time computing without I/O, such as 500ms or 2m; 0 is no limit [default: 10s, or 2m for deriving keys]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    limit_compute: Option<Duration>,
}

impl LimitArgs {
    /// `memory` takes the place of the default, but not of the user's limit.
    pub fn sandbox(&self, memory: Option<u64>) -> Limits {
        let mut limits = Limits::DEFAULT;
        limits.memory = self.limit_memory.or(memory).unwrap_or(limits.memory);
        limits.compute = self.limit_compute.or(limits.compute).filter(|time| !time.is_zero());
        limits
    }

    pub fn for_derivations(&self) -> Allowance {
        Allowance::new(self.limit_memory, self.limit_compute)
    }

    pub fn usb(&self) -> UsbLimits {
        let mut limits = UsbLimits::DEFAULT;
        limits.transfer_bytes = self.limit_transfer.unwrap_or(limits.transfer_bytes);
        limits.held_bytes = self.limit_held.unwrap_or(limits.held_bytes);
        limits.handles = self.limit_handles.unwrap_or(limits.handles);
        limits
    }
}
