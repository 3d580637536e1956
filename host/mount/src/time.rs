//! Times between the volume and the kernel.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::tz::{Offset, TimeZone};
use usbstack_storage::Timestamp;

use crate::Options;

/// 1980-01-01, where FAT's calendar starts. It stands for a time that is missing or is no date.
const NO_DATE: Duration = Duration::from_secs(315_532_800);
/// 1601-01-01, where NTFS's starts.
const EARLIEST: i64 = -11_644_473_600;
/// The last second of the year 9999.
const MAX_SECONDS: u64 = 253_402_300_799;

/// The local zone.
pub struct Zone(TimeZone);

impl Zone {
    pub fn of(options: &Options) -> Self {
        let fixed = Offset::from_seconds(i32::from(options.utc_offset) * 60).unwrap_or(Offset::UTC);
        Self(options.time_zone.clone().unwrap_or(TimeZone::fixed(fixed)))
    }

    /// The Unix time at which the local clock showed `reading`. If it did so twice, the first.
    fn instant_of(&self, reading: i64) -> Option<i64> {
        let clock = Offset::UTC.to_datetime(jiff::Timestamp::from_second(reading).ok()?);
        self.0.to_timestamp(clock).ok().map(jiff::Timestamp::as_second)
    }

    /// A time with no zone is taken to be local.
    pub fn shown(&self, time: Option<Timestamp>) -> SystemTime {
        if let Some(Timestamp { seconds: seconds @ EARLIEST..0, nanoseconds, utc_offset: Some(_) }) = time {
            return UNIX_EPOCH - Duration::from_secs(seconds.unsigned_abs())
                + Duration::new(0, nanoseconds.min(999_999_999));
        }
        let since_epoch = time.and_then(|time| {
            let seconds = if time.utc_offset.is_some() { time.seconds } else { self.instant_of(time.seconds)? };
            let seconds = u64::try_from(seconds).ok()?;
            (seconds <= MAX_SECONDS).then(|| Duration::new(seconds, time.nanoseconds.min(999_999_999)))
        });
        UNIX_EPOCH + since_epoch.unwrap_or(NO_DATE)
    }

    pub fn stored(&self, time: SystemTime) -> Timestamp {
        let since_epoch = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        let seconds = since_epoch.as_secs().min(MAX_SECONDS) as i64;
        let offset = self.0.to_offset(jiff::Timestamp::from_second(seconds).unwrap_or(jiff::Timestamp::MAX));
        Timestamp { seconds, nanoseconds: since_epoch.subsec_nanos(), utc_offset: Some((offset.seconds() / 60) as i16) }
    }

    pub fn now(&self) -> Option<Timestamp> {
        Some(self.stored(SystemTime::now()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(seconds: i64, nanoseconds: u32, utc_offset: Option<i16>) -> Duration {
        let zone = Zone::of(&Options { utc_offset: 120, ..Options::default() });
        zone.shown(Some(Timestamp { seconds, nanoseconds, utc_offset })).duration_since(UNIX_EPOCH).unwrap()
    }

    #[test]
    fn only_a_time_without_a_zone_is_local() {
        assert_eq!(shown(1_000_000_000, 5, Some(-300)), Duration::new(1_000_000_000, 5));
        assert_eq!(shown(1_000_000_000, 5, None), Duration::new(1_000_000_000 - 7200, 5));
    }

    #[test]
    fn a_time_has_the_offset_of_its_own_date() {
        let zone = Zone(TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap());
        // 15 January and 15 July 2024.
        for (seconds, minutes) in [(1_705_320_000, 60), (1_721_044_800, 120)] {
            let instant = UNIX_EPOCH + Duration::from_secs(seconds as u64);
            assert_eq!(zone.stored(instant).utc_offset, Some(minutes));
            let reading = Timestamp { seconds: seconds + i64::from(minutes) * 60, nanoseconds: 0, utc_offset: None };
            assert_eq!(zone.shown(Some(reading)), instant);
        }
    }

    #[test]
    fn a_time_that_is_no_date_shows_as_1980() {
        for seconds in [i64::MIN, EARLIEST - 1, i64::MAX] {
            assert_eq!([shown(seconds, 0, None), shown(seconds, u32::MAX, Some(0))], [NO_DATE; 2]);
        }
        let before = Timestamp { seconds: -1, nanoseconds: 0, utc_offset: Some(0) };
        assert_eq!(Zone(TimeZone::UTC).shown(Some(before)), UNIX_EPOCH - Duration::from_secs(1));
        assert_eq!(shown(7, u32::MAX, Some(0)), Duration::new(7, 999_999_999));
    }
}
