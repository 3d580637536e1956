//! Whether a file that the target has already is as new as its source.

use std::time::Duration;

use usbstack_storage::Entry;

use crate::time::Zone;

/// How finely FAT, most old systems, exFAT and NTFS keep times.
const STEPS: [Duration; 4] =
    [Duration::from_secs(2), Duration::from_secs(1), Duration::from_millis(10), Duration::from_nanos(100)];

fn modified(zone: &Zone, file: &Entry) -> Option<Duration> {
    zone.for_wasi(file.times.modified?).map(|time| Duration::new(time.seconds, time.nanoseconds))
}

/// Whether `copy` has the size and time that a copy of `source` would get.
pub fn is_copy_of(zone: &Zone, copy: &Entry, source: &Entry) -> bool {
    copy.size == source.size
        && modified(zone, copy).zip(modified(zone, source)).is_none_or(|(copy, source)| {
            let is_cut_to = |step: &Duration| copy.as_nanos() == source.as_nanos() / step.as_nanos() * step.as_nanos();
            copy == source || STEPS.iter().any(is_cut_to)
        })
}

pub fn is_up_to_date(zone: &Zone, copy: &Entry, source: &Entry) -> bool {
    is_copy_of(zone, copy, source)
        || modified(zone, copy).zip(modified(zone, source)).is_some_and(|(copy, source)| copy > source)
}
