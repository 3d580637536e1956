#![no_main]

use usbstack_hid_gamepad::{HidGamepad, HidPad};
use usbstack_input::{Candidate, DeviceId, Gamepad, ImportedReports, Reports, Result};

type Pad = HidPad<<ImportedReports as Reports>::Device>;

fn driver() -> impl Gamepad<Pad = Pad> {
    usbstack_log::to_host();
    let mut mappings = Vec::new();
    for (number, line) in usbstack_pad_mappings::parse_lines(&usbstack_settings::get("mappings").unwrap_or_default()) {
        match line {
            Ok(mapping) => mappings.push(mapping),
            Err(fault) => log::warn!("line {number} of usbstack:hid-gamepad.mappings is skipped: {fault}"),
        }
    }
    HidGamepad(ImportedReports).with_mappings(mappings)
}

#[derive(Default)]
struct Configured;

impl Gamepad for Configured {
    type Pad = Pad;

    fn list_pads(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<Candidate>> {
        driver().list_pads(seen, wait_ms)
    }

    fn open(&self, id: DeviceId, timeout_ms: u32) -> Result<Pad> {
        driver().open(id, timeout_ms)
    }
}

usbstack_input::export_gamepad!(Configured);
