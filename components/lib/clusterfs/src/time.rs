//! DOS dates and times.

use jiff::civil::{Date, DateTime, datetime};
use jiff::tz::Offset;
use usbstack_storage::Timestamp;

const EARLIEST: DateTime = datetime(1980, 1, 1, 0, 0, 0, 0);
const LATEST: DateTime = datetime(2107, 12, 31, 23, 59, 59, 0);
const EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);
const NANOSECONDS_PER_HUNDREDTH: u32 = 10_000_000;

/// A wall clock reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DosTime {
    /// The date in the upper half and the time, in steps of two seconds, in the lower.
    pub stamp: u32,
    /// Hundredths of a second to add, below 200.
    pub hundredths: u8,
}

impl DosTime {
    /// `None` if this is no date.
    pub fn decode(self, utc_offset: Option<i16>) -> Option<Timestamp> {
        let bits = |shift: u32, count: u32| self.stamp >> shift & ((1 << count) - 1);
        let date = Date::new(EARLIEST.year() + bits(25, 7) as i16, bits(21, 4) as i8, bits(16, 5) as i8).ok()?;
        let (hour, minute, second) = (bits(11, 5), bits(5, 6), bits(0, 5) * 2);
        if hour >= 24 || minute >= 60 || second >= 60 {
            return None;
        }
        let hundredths = if self.hundredths < 200 { u32::from(self.hundredths) } else { 0 };
        let seconds = date.duration_since(EPOCH.date()).as_secs()
            + i64::from(hour * 3600 + minute * 60 + second + hundredths / 100);
        Some(Timestamp {
            seconds: seconds - i64::from(utc_offset.unwrap_or(0)) * 60,
            nanoseconds: hundredths % 100 * NANOSECONDS_PER_HUNDREDTH,
            utc_offset,
        })
    }

    /// What a clock `utc_offset` minutes east of UTC shows at `time`, or the nearest that can be stored.
    pub fn encode(time: Timestamp, utc_offset: i16) -> Self {
        let [earliest, latest] = [EARLIEST, LATEST].map(|limit| limit.duration_since(EPOCH).as_secs());
        let seconds = time.seconds.saturating_add(i64::from(utc_offset) * 60).clamp(earliest, latest);
        let wall = Offset::UTC.to_datetime(jiff::Timestamp::from_second(seconds).expect("clamped to DOS's years"));
        let years = (wall.year() - EARLIEST.year()) as i8;
        let fields = [
            (years, 25),
            (wall.month(), 21),
            (wall.day(), 16),
            (wall.hour(), 11),
            (wall.minute(), 5),
            (wall.second() / 2, 0),
        ];
        Self {
            stamp: fields.into_iter().map(|(value, shift)| (value as u32) << shift).sum(),
            hundredths: wall.second() as u8 % 2 * 100 + (time.nanoseconds / NANOSECONDS_PER_HUNDREDTH).min(99) as u8,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: i64, nanoseconds: u32) -> Timestamp {
        Timestamp { seconds, nanoseconds, utc_offset: None }
    }

    #[test]
    fn odd_seconds_and_hundredths_survive() {
        // 2024-02-29 12:34:57.89
        let time = at(1_709_210_097, 890_000_000);
        assert_eq!(DosTime::encode(time, 0), DosTime { stamp: 0x585D_645C, hundredths: 189 });
        assert_eq!(DosTime::encode(time, 0).decode(None), Some(time));
    }

    #[test]
    fn every_date_and_every_time_of_day_is_decoded_as_jiff_does() {
        for stamp in (0..1 << 16).flat_map(|half: u32| [half << 16 | 0x645C, 0xFF9F << 16 | half]) {
            let bits = |shift: u32, count: u32| (stamp >> shift & ((1 << count) - 1)) as i8;
            let year = 1980 + i16::from(bits(25, 7));
            let wall = DateTime::new(year, bits(21, 4), bits(16, 5), bits(11, 5), bits(5, 6), bits(0, 5) * 2, 0);
            let expected = wall.ok().map(|wall| at(wall.duration_since(EPOCH).as_secs(), 0));
            assert_eq!(DosTime { stamp, hundredths: 0 }.decode(None), expected, "{stamp:#x}");
        }
    }

    #[test]
    fn times_outside_1980_to_2107_are_clamped() {
        assert_eq!(DosTime::encode(at(i64::MIN, 0), -60).decode(None), Some(at(315_532_800, 0)));
        assert_eq!(DosTime::encode(at(i64::MAX, 0), 60).decode(None), Some(at(4_354_819_199, 0)));
    }
}
