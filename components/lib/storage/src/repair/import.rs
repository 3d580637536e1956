use crate::{Repair, RepairOptions, RepairReport, Result, Selector};

#[allow(unsafe_code)]
mod bindings {
    bind_repair!("package usbstack:bindings; world repair-import { import usbstack:extensions/repair@0.1.0; }");
}

/// The `repair` that a component imports.
#[derive(Clone, Copy, Default)]
pub struct ImportedRepair;

impl Repair for ImportedRepair {
    fn repair(&self, selector: Selector, options: RepairOptions) -> Result<RepairReport> {
        bindings::usbstack::extensions::repair::repair(selector, options)
    }
}
