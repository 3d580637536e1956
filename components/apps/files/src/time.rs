//! Times between the volume, WASI and people.

use usbstack_app::wasip2::clocks::wall_clock::{self, Datetime};
use usbstack_storage::{Times, Timestamp};

/// RFC 3339 in UTC, or the writer's wall clock without a `Z` if the volume records no zone.
pub fn text(time: Timestamp) -> Option<String> {
    let instant = jiff::Timestamp::new(time.seconds, time.nanoseconds.try_into().ok()?).ok()?;
    let clock = jiff::tz::Offset::UTC.to_datetime(instant);
    Some(format!("{clock}{}", if time.utc_offset.is_some() { "Z" } else { "" }))
}

/// A time with no zone is taken to be local.
pub fn to_wasi(time: Timestamp, utc_offset: i16) -> Option<Datetime> {
    let shift = if time.utc_offset.is_some() { 0 } else { i64::from(utc_offset) * 60 };
    let seconds = time.seconds.checked_sub(shift)?.try_into().ok()?;
    Some(Datetime { seconds, nanoseconds: time.nanoseconds.min(999_999_999) })
}

pub fn from_wasi(time: Datetime, utc_offset: i16) -> Timestamp {
    let seconds = time.seconds.try_into().unwrap_or(i64::MAX);
    Timestamp { seconds, nanoseconds: time.nanoseconds, utc_offset: Some(utc_offset) }
}

pub fn now(utc_offset: i16) -> Times {
    let now = Some(from_wasi(wall_clock::now(), utc_offset));
    Times { created: now, modified: now, accessed: now }
}
