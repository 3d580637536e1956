//! What each part can do. A chip takes any rate and silently runs at one that it has, so the driver must know which.

use usbstack_serial::{ErrorKind, LineCoding, Parity, Result, StopBits};
use usbstack_serial_transport::nearest_rate;

const CP2101: u8 = 0x01;
const CP2102: u8 = 0x02;
const CP2103: u8 = 0x03;
const CP2104: u8 = 0x04;
const CP2105: u8 = 0x05;
const CP2108: u8 = 0x08;
/// One number for each of its packages.
const CP2102N: [u8; 3] = [0x20, 0x21, 0x22];

/// The rates of a part that has no free divisor.
const FIXED_RATES: [u32; 29] = [
    300, 600, 1200, 1800, 2400, 4000, 4800, 7200, 9600, 14_400, 16_000, 19_200, 28_800, 38_400, 51_200, 56_000, 57_600,
    64_000, 76_800, 115_200, 128_000, 153_600, 230_400, 250_000, 256_000, 460_800, 500_000, 576_000, 921_600,
];
/// From here up, such a part takes any rate.
const FREE_FROM: u32 = 1_000_000;

/// The rate at a divisor of 1.
const CLOCK: u32 = 24_000_000;
/// Up to this rate, the divisor would not fit 16 bits, and the clock is divided by 4 first.
const PRESCALED_UP_TO: u32 = 365;

#[derive(Clone, Copy)]
pub struct Part {
    name: &'static str,
    number: Option<u8>,
    slowest: u32,
    fastest: u32,
    has_divisor: bool,
}

impl Part {
    /// `number` is `None` for a clone that does not give one.
    pub fn of(number: Option<u8>, interface: u8) -> Self {
        let (name, slowest, fastest, has_divisor) = match number {
            Some(CP2101) => ("CP2101", 300, 921_600, false),
            Some(CP2102) => ("CP2102", 300, 1_000_000, false),
            Some(CP2103) => ("CP2103", 300, 1_000_000, false),
            Some(CP2104) => ("CP2104", 300, 2_000_000, true),
            Some(CP2105) if interface == 0 => ("CP2105's first port", 300, 2_000_000, true),
            Some(CP2105) => ("CP2105's second port", 2400, 921_600, false),
            Some(CP2108) => ("CP2108", 300, 2_000_000, false),
            Some(number) if CP2102N.contains(&number) => ("CP2102N", 300, 3_000_000, true),
            _ => ("CP210x", 300, 2_000_000, false),
        };
        Self { name, number, slowest, fastest, has_divisor }
    }

    /// What to ask the chip for.
    pub fn rate(self, baud: u32) -> Result<u32> {
        let within = baud.clamp(self.slowest, self.fastest);
        let rates = if self.has_divisor {
            let clock = if within <= PRESCALED_UP_TO { CLOCK / 4 } else { CLOCK };
            [clock / within + 1, clock / within].map(|divisor| f64::from(clock) / f64::from(divisor)).to_vec()
        } else {
            let all = FIXED_RATES.into_iter().chain([within.max(FREE_FROM)]);
            all.filter(|rate| (self.slowest..=self.fastest).contains(rate)).map(f64::from).collect()
        };
        nearest_rate(self.name, baud, rates.into_iter().map(|rate| (rate, rate as u32)))
    }

    pub fn check_framing(self, LineCoding { data_bits, parity, stop_bits, .. }: LineCoding) -> Result<()> {
        let is_plain = data_bits == 8 && stop_bits == StopBits::One && !matches!(parity, Parity::Mark | Parity::Space);
        let takes = match self.number {
            Some(CP2101) if !is_plain => "only 8N1, 8O1 and 8E1",
            _ if stop_bits == StopBits::OneAndAHalf && data_bits != 5 => "1.5 stop bits only with 5 data bits",
            _ => return Ok(()),
        };
        Err(ErrorKind::InvalidArgument.because(format!("the {} takes {takes}", self.name)))
    }
}
