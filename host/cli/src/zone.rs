//! The local time zone, for the files application, which has no zone database.

use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, civil};
use usbstack_files::host;
use usbstack_runtime::wasmtime_wasi::WasiCtxBuilder;

/// Around the years that FAT can store.
const YEARS: [i16; 2] = [1979, 2109];

/// Tells each offset that the zone has had or will have, so that a file gets that of its own date.
pub fn tell(wasi: &mut WasiCtxBuilder) {
    let new_year = |year| Offset::UTC.to_timestamp(civil::date(year, 1, 1).into()).expect("within jiff's range");
    let (zone, [start, end]) = (TimeZone::system(), YEARS.map(new_year));
    let row = |since: Timestamp, offset: Offset| (since.as_second(), offset.seconds() / 60);
    let changes = zone.following(start).take_while(|change| change.timestamp() < end);
    let mut rows = vec![row(start, zone.to_offset(start))];
    rows.extend(changes.map(|change| row(change.timestamp(), change.offset())));
    wasi.env(host::ZONE, serde_json::json!(rows).to_string());
}

/// The local zone now, in minutes east of UTC.
pub fn utc_offset() -> i32 {
    jiff::tz::TimeZone::system().to_offset(jiff::Timestamp::now()).seconds() / 60
}
