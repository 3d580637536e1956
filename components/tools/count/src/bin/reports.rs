#![no_main]

use usbstack_count::Counted;
use usbstack_input::ImportedReports;

usbstack_input::export_reports!(Counted<ImportedReports>);
usbstack_count::export_counts!();
