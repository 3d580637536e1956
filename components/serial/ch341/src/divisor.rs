//! The baud rate generator. A prescaler picks one of eight clocks, and a counter divides that by up to 256.

use usbstack_serial::Result;
use usbstack_serial_transport::nearest_rate;

/// In the prescaler, above two bits that make the clock 8 times faster each step.
const DOUBLED: u8 = 1 << 2;
const FASTEST_STEP: u8 = 3;
/// The clock of that step, not doubled.
const FASTEST_CLOCK: f64 = 6_000_000.0;
const MAX_DIVISOR: u32 = 256;

/// The divisor and prescaler registers.
pub fn for_rate(baud: u32, has_all_clocks: bool) -> Result<(u8, u8)> {
    let mut choices = Vec::new();
    for step in (0..=FASTEST_STEP).rev() {
        let plain = FASTEST_CLOCK / f64::from(1 << (3 * (FASTEST_STEP - step)));
        // The plain clock comes first, since with it the receiver bears more error.
        let doubled = (has_all_clocks || step == FASTEST_STEP).then_some((step | DOUBLED, 2.0 * plain, 9));
        for (prescaler, clock, min_divisor) in [(step, plain, 2)].into_iter().chain(doubled) {
            let below = (clock / f64::from(baud)) as u32;
            let divisors = [below + 1, below].map(|divisor| divisor.clamp(min_divisor, MAX_DIVISOR));
            // The counter runs up from the register's value.
            choices.extend(divisors.map(|it| (clock / f64::from(it), ((MAX_DIVISOR - it) as u8, prescaler))));
        }
    }
    nearest_rate("CH34x", baud, choices)
}
