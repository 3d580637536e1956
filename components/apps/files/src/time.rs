//! Times between the volume, WASI and people.

use std::time::Duration;

use usbstack_app::wasip2::clocks::wall_clock::{self, Datetime};
use usbstack_storage::{Times, Timestamp};

use crate::host;

/// RFC 3339 in UTC, or the writer's wall clock without a `Z` if the volume records no zone.
pub fn text(time: Timestamp) -> Option<String> {
    let instant = jiff::Timestamp::new(time.seconds, time.nanoseconds.try_into().ok()?).ok()?;
    let clock = jiff::tz::Offset::UTC.to_datetime(instant);
    Some(format!("{clock}{}", if time.utc_offset.is_some() { "Z" } else { "" }))
}

/// The local zone: each offset from UTC in minutes, after the Unix time from which it holds. It is never empty.
pub struct Zone(Vec<(i64, i16)>);

impl Zone {
    /// The host's zone if it tells it, or else `utc_offset` all year.
    pub fn local(utc_offset: i16) -> Self {
        let told = host::rows(host::ZONE);
        Self(if told.is_empty() { vec![(0, utc_offset)] } else { told })
    }

    fn offset_at(&self, seconds: i64) -> i16 {
        self.0[self.0.partition_point(|(since, _)| *since <= seconds).saturating_sub(1)].1
    }

    /// A reading that the clock shows twice, or skips, has the offset from before the change.
    fn offset_of_wall_clock(&self, reading: i64) -> i16 {
        let has_passed =
            |[(_, old), (since, new)]: &[(i64, i16); 2]| since.saturating_add(i64::from(*old.max(new)) * 60) <= reading;
        self.0[self.0.array_windows().take_while(|change| has_passed(change)).count()].1
    }

    /// A time with no zone is taken to be local.
    pub fn for_wasi(&self, time: Timestamp) -> Option<Datetime> {
        let shift = if time.utc_offset.is_some() { 0 } else { self.offset_of_wall_clock(time.seconds) };
        let seconds = time.seconds.checked_sub(i64::from(shift) * 60)?.try_into().ok()?;
        Some(Datetime { seconds, nanoseconds: time.nanoseconds.min(999_999_999) })
    }

    pub fn for_volume(&self, time: Datetime) -> Timestamp {
        let seconds = time.seconds.try_into().unwrap_or(i64::MAX);
        Timestamp { seconds, nanoseconds: time.nanoseconds, utc_offset: Some(self.offset_at(seconds)) }
    }

    pub fn now(&self) -> Times {
        let now = Some(self.for_volume(wall_clock::now()));
        Times { created: now, modified: now, accessed: now }
    }
}

/// Measures by the wall clock, which the application has anyway. A clock that is set back counts as time passing.
pub struct Stopwatch(Duration);

impl Stopwatch {
    pub fn start() -> Self {
        let now = wall_clock::now();
        Self(Duration::new(now.seconds, now.nanoseconds))
    }

    pub fn elapsed(&self) -> Duration {
        Self::start().0.abs_diff(self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Central Europe changed its clocks at 01:00 UTC on 31 March and 27 October 2024.
    const SPRING: i64 = 1_711_846_800;
    const AUTUMN: i64 = 1_729_990_800;

    #[test]
    fn an_offset_holds_from_its_change_and_an_unclear_reading_takes_the_earlier_one() {
        let zone = Zone(vec![(0, 60), (SPRING, 120), (AUTUMN, 60)]);
        assert_eq!(
            [-1, SPRING - 1, SPRING, AUTUMN - 1, AUTUMN].map(|time| zone.offset_at(time)),
            [60, 60, 120, 120, 60]
        );
        let readings = [i64::MIN, SPRING + 7199, SPRING + 7200, AUTUMN + 7199, AUTUMN + 7200];
        assert_eq!(readings.map(|reading| zone.offset_of_wall_clock(reading)), [60, 60, 120, 120, 60]);
    }
}
