use std::marker::PhantomData;

use self::bindings::exports::usbstack::extensions::repair;
use crate::{Repair, RepairOptions, RepairReport, Result, Selector, Singleton};

#[allow(unsafe_code)]
pub mod bindings {
    bind_repair!(
        "package usbstack:bindings; world repair-export { export usbstack:extensions/repair@0.1.0; }",
        pub_export_macro: true,
        export_macro_name: "export_repair_side",
    );
}

/// Exports a [`Repair`](crate::Repair) as the component's `repair`: `export_repair!(Type = value)`.
#[macro_export]
macro_rules! export_repair {
    ($driver:ty = $new:expr) => {
        $crate::singleton!(RepairDriver: $driver = $new);
        type RepairExport = $crate::repair::export::Export<RepairDriver>;
        $crate::repair::export::bindings::export_repair_side!(
            RepairExport with_types_in $crate::repair::export::bindings
        );
    };
}

pub struct Export<S>(PhantomData<S>);

impl<S: Singleton<Driver: Repair>> repair::Guest for Export<S> {
    fn repair(selector: Selector, options: RepairOptions) -> Result<RepairReport> {
        S::with(|driver| driver.repair(selector, options))
    }
}
