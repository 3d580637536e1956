//! The tables that `--stats` prints.

use std::io::{Write, stderr};
use std::time::{Duration, Instant};

use usbstack_compose::{Link, Stack};
use usbstack_runtime::Sandbox;
use usbstack_runtime::wasmtime::component::{Instance, Lift};
use usbstack_text::printable;

use crate::parts::Loaded;

/// Calls, bytes copied and bytes handed off.
type Counts = (u64, u64, u64);
/// Nanoseconds in a link's calls, and in reading the clock for them.
type Times = (u64, u64);

/// `None` also after a trap or an exit, since Wasmtime then lets no call into the stack.
fn read<T: Lift + Send + Sync + 'static>(
    export: Option<&str>,
    sandbox: &mut Sandbox,
    instance: &Instance,
) -> Option<T> {
    let function = instance.get_typed_func::<(), (T,)>(sandbox.store(), export?).ok()?;
    Some(sandbox.call(async |store| function.call_async(store, ()).await).ok()?.0)
}

/// Does nothing unless the user asked. `start` is when the stack was first called.
pub fn print(loaded: &Loaded, sandbox: &mut Sandbox, instance: &Instance, start: Instant) {
    if !loaded.is_counted {
        return;
    }
    let (whole, links) = (start.elapsed(), loaded.stack().map_or(&[][..], Stack::links));
    let host = sandbox.traffic();
    let mut rows = vec![("host".into(), "usb", Some((host.calls, host.bytes_to_guest + host.bytes_from_guest, 0)))];
    let mut times = Vec::new();
    for link in links {
        let counts = read(link.counter.as_deref(), sandbox, instance);
        rows.push((format!("{} -> {}", link.supplier, link.user), &link.interface, counts));
        times.push((link, read(link.timer.as_deref(), sandbox, instance)));
    }
    // With stderr gone there is nowhere left to report to.
    _ = write!(stderr(), "{}\n{}", link_table(rows), time_table(&times, whole));
}

fn link_table(rows: Vec<(String, &str, Option<Counts>)>) -> String {
    let width = rows.iter().map(|(link, ..)| link.len()).max().unwrap_or_default();
    let mut table = format!(
        "{:width$}  {:9}  {:>9}  {:>14}  {:>16}\n",
        "link", "interface", "calls", "bytes copied", "bytes handed off"
    );
    for (link, interface, counts) in rows {
        let counts = match counts {
            Some((calls, copied, handed_off)) => format!("{calls:9}  {copied:14}  {handed_off:16}"),
            None => "not counted".into(),
        };
        table += &format!("{link:width$}  {:9}  {counts}\n", printable(interface));
    }
    table
}

/// The time in the calls that a part answered, or at the top all of it, less that in the calls that it made.
fn own_time(part: &str, times: &[(&Link, Option<Times>)], whole: Duration) -> Option<Duration> {
    let sum = |is_it: &dyn Fn(&Link) -> bool| -> Option<Duration> {
        times.iter().filter(|(link, _)| is_it(link)).map(|(_, times)| Some(Duration::from_nanos((*times)?.0))).sum()
    };
    let is_top = times.iter().all(|(link, _)| link.supplier != part);
    let entered = if is_top { whole } else { sum(&|link| link.supplier == part)? };
    Some(entered.saturating_sub(sum(&|link| link.user == part)?))
}

fn time_table(times: &[(&Link, Option<Times>)], whole: Duration) -> String {
    let parts = indexmap::IndexSet::<_>::from_iter(times.iter().flat_map(|(link, _)| [&*link.supplier, &*link.user]));
    let mut rows = Vec::from_iter(parts.into_iter().map(|part| (part, own_time(part, times, whole))));
    rows.push(("in all", Some(whole)));
    let clock_readings = times.iter().filter_map(|(_, times)| Some(Duration::from_nanos((*times)?.1)));
    rows.extend(clock_readings.reduce(|sum, one| sum + one).map(|added| ("measuring added at least", Some(added))));

    let width = rows.iter().map(|(part, _)| part.len()).max().unwrap_or_default();
    let mut table = format!("{:width$}  {:>12}  {:>6}\n", "part", "milliseconds", "share");
    for (part, time) in rows {
        let figures = |time: Duration| {
            format!("{:12.3}  {:5.1}%", time.as_secs_f64() * 1e3, time.div_duration_f64(whole) * 100.0)
        };
        table += &format!("{part:width$}  {}\n", time.map_or("not timed".into(), figures));
    }
    table
}
