//! Times between the volume and the kernel.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use usbstack_storage::Timestamp;

/// 1980-01-01, where FAT's calendar starts. It stands for a time that is missing or is no date.
const NO_DATE: Duration = Duration::from_secs(315_532_800);
/// The last second of the year 9999.
const MAX_SECONDS: u64 = 253_402_300_799;

/// The local zone, in minutes east of UTC.
#[derive(Clone, Copy)]
pub struct Zone(pub i16);

impl Zone {
    /// A time with no zone is taken to be local.
    pub fn shown(self, time: Option<Timestamp>) -> SystemTime {
        let since_epoch = time.and_then(|time| {
            let shift = if time.utc_offset.is_some() { 0 } else { i64::from(self.0) * 60 };
            let seconds = u64::try_from(time.seconds.checked_sub(shift)?).ok()?;
            (seconds <= MAX_SECONDS).then(|| Duration::new(seconds, time.nanoseconds.min(999_999_999)))
        });
        UNIX_EPOCH + since_epoch.unwrap_or(NO_DATE)
    }

    pub fn stored(self, time: SystemTime) -> Timestamp {
        let since_epoch = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        let seconds = since_epoch.as_secs().min(MAX_SECONDS) as i64;
        Timestamp { seconds, nanoseconds: since_epoch.subsec_nanos(), utc_offset: Some(self.0) }
    }

    pub fn now(self) -> Option<Timestamp> {
        Some(self.stored(SystemTime::now()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(seconds: i64, nanoseconds: u32, utc_offset: Option<i16>) -> Duration {
        Zone(120).shown(Some(Timestamp { seconds, nanoseconds, utc_offset })).duration_since(UNIX_EPOCH).unwrap()
    }

    #[test]
    fn only_a_time_without_a_zone_is_local() {
        assert_eq!(shown(1_000_000_000, 5, Some(-300)), Duration::new(1_000_000_000, 5));
        assert_eq!(shown(1_000_000_000, 5, None), Duration::new(1_000_000_000 - 7200, 5));
    }

    #[test]
    fn a_time_that_is_no_date_shows_as_1980() {
        for seconds in [i64::MIN, -1, i64::MAX] {
            assert_eq!([shown(seconds, 0, None), shown(seconds, u32::MAX, Some(0))], [NO_DATE; 2]);
        }
        assert_eq!(shown(7, u32::MAX, Some(0)), Duration::new(7, 999_999_999));
    }
}
