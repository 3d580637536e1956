//! The baud rate generator. It divides a clock by a number of 14 bits and a fraction in eighths.

use usbstack_serial::Result;
use usbstack_serial_transport::nearest_rate;

use crate::model::{Generation, Model};

/// The rates at a divisor of 1.
const CLOCK: u32 = 3_000_000;
const FAST_CLOCK: u32 = 12_000_000;
const USE_FAST_CLOCK: u32 = 1 << 17;
/// Near the slowest that the fast clock reaches.
const FAST_CLOCK_FROM_BAUD: u32 = 1200;

const WHOLE_BITS: u32 = 14;
/// The bits above the whole part, for each number of eighths. The first generation has only two such bits.
const FRACTION_CODES: [u32; 8] = [0b000, 0b011, 0b010, 0b100, 0b001, 0b101, 0b110, 0b111];
const MAX_EIGHTHS: u32 = (8 << WHOLE_BITS) - 1;

/// The 18 bits that SET_BAUD_RATE takes.
pub fn for_rate(model: Model, baud: u32) -> Result<u32> {
    let is_fast = model.generation == Generation::HighSpeed && baud >= FAST_CLOCK_FROM_BAUD;
    let (clock, flag) = if is_fast { (FAST_CLOCK, USE_FAST_CLOCK) } else { (CLOCK, 0) };
    let ideal = (8 * clock / baud).clamp(8, MAX_EIGHTHS);
    // Divisors that exist are never more than a whole number apart.
    let choices = (ideal - 8..=ideal + 8).rev().filter_map(|eighths| {
        Some((f64::from(8 * clock) / f64::from(eighths), flag | encode(model.generation, eighths)?))
    });
    nearest_rate(model.name, baud, choices)
}

/// `None` if the chip has no such divisor.
fn encode(generation: Generation, eighths: u32) -> Option<u32> {
    let (fraction, is_first) = (FRACTION_CODES[eighths as usize % 8], generation == Generation::First);
    match eighths {
        // Below 2 there are only 1 and 1.5, and they have codes of their own.
        8 => Some(0),
        12 if !is_first => Some(1),
        16..=MAX_EIGHTHS if !is_first || fraction <= 0b11 => Some((eighths / 8) | fraction << WHOLE_BITS),
        _ => None,
    }
}
