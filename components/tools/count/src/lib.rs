//! The interposers that `--stats` puts on a link. Each passes every call on, and exports what it counted and timed.

/// Methods that carry no data.
macro_rules! calls {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $($argument: $type),*) -> Result<$result> {
            crate::call(|| self.0.$name($($argument),*))
        }
    )*};
}

mod input;
mod serial;
mod storage;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wasip2::clocks::monotonic_clock::now;

/// Enough that a coarse clock still shows their cost.
const TRIAL_READINGS: u64 = 1000;

static CALLS: AtomicU64 = AtomicU64::new(0);
static COPIED: AtomicU64 = AtomicU64::new(0);
static HANDED_OFF: AtomicU64 = AtomicU64::new(0);
static NANOSECONDS: AtomicU64 = AtomicU64::new(0);

/// A driver, or something that it opened, with its calls counted.
#[derive(Default)]
pub struct Counted<T>(pub T);

#[allow(unsafe_code)]
#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        inline: "
            package usbstack:count;
            world counter {
                /// Calls, data bytes copied by value, and data bytes handed off.
                export counts: func() -> tuple<u64, u64, u64>;
                /// Nanoseconds in the calls, and those that reading the clock for them took.
                export times: func() -> tuple<u64, u64>;
            }",
        pub_export_macro: true,
    });
}

#[doc(hidden)]
pub struct Counter;

impl bindings::Guest for Counter {
    fn counts() -> (u64, u64, u64) {
        (CALLS.load(Relaxed), COPIED.load(Relaxed), HANDED_OFF.load(Relaxed))
    }

    fn times() -> (u64, u64) {
        let start = now();
        let end = (0..TRIAL_READINGS).fold(start, |_, _| now());
        (NANOSECONDS.load(Relaxed), 2 * CALLS.load(Relaxed) * (end - start) / TRIAL_READINGS)
    }
}

#[macro_export]
macro_rules! export_counts {
    () => {
        use $crate::Counter;
        $crate::bindings::export!(Counter with_types_in $crate::bindings);
    };
}

/// Makes a call, and counts and times it.
fn call<T>(below: impl FnOnce() -> T) -> T {
    let start = now();
    let result = below();
    NANOSECONDS.fetch_add(now() - start, Relaxed);
    CALLS.fetch_add(1, Relaxed);
    result
}

fn copied(bytes: usize) {
    COPIED.fetch_add(bytes as u64, Relaxed);
}

/// Counts a call that gives plain bytes.
fn received<E>(below: impl FnOnce() -> Result<Vec<u8>, E>) -> Result<Vec<u8>, E> {
    call(below).inspect(|bytes| copied(bytes.len()))
}
