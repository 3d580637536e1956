use clap::ArgAction;
use clap::builder::BoolishValueParser;
use usbstack_serial::{ControlLines, LineCoding, Parity, StopBits};

/// Join a serial port to stdin and stdout. In a terminal, Ctrl-] quits
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "serial")]
pub struct Arguments {
    /// Bits a second
    #[arg(short, long, default_value_t = 115_200, value_parser = clap::value_parser!(u32).range(1..))]
    baud: u32,
    /// Data bits, parity (N, O, E, M or S) and stop bits (1, 1.5 or 2)
    #[arg(long, default_value = "8N1", value_parser = framing)]
    framing: Framing,
    /// The DTR line while the port is open
    #[arg(long, value_name = "on|off", default_value = "on", action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    dtr: bool,
    /// The RTS line while the port is open
    #[arg(long, value_name = "on|off", default_value = "on", action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    rts: bool,
    /// Which port of a device that has several, from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(crate) port: usize,
    /// When stdin has ended, exit after this much silence; `inf` never does
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    pub(crate) linger: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Framing(u8, Parity, StopBits);

impl Arguments {
    pub(crate) fn line_coding(&self) -> LineCoding {
        let Framing(data_bits, parity, stop_bits) = self.framing;
        LineCoding { baud: self.baud, data_bits, parity, stop_bits }
    }

    pub(crate) fn control_lines(&self) -> ControlLines {
        let lines = [(self.dtr, ControlLines::DTR), (self.rts, ControlLines::RTS)];
        lines.into_iter().filter_map(|(on, line)| on.then_some(line)).collect()
    }
}

fn framing(text: &str) -> Result<Framing, &'static str> {
    const EXPECTED: &str = "expected 5 to 8 data bits, N, O, E, M or S, and 1, 1.5 or 2 stop bits, as in 8N1";
    let compact = text.to_ascii_uppercase().replace(['-', '/', ','], "");
    let [digit @ b'5'..=b'8', parity, stop_bits @ ..] = compact.as_bytes() else { return Err(EXPECTED) };
    let parity = match parity {
        b'N' => Parity::None,
        b'O' => Parity::Odd,
        b'E' => Parity::Even,
        b'M' => Parity::Mark,
        b'S' => Parity::Space,
        _ => return Err(EXPECTED),
    };
    let stop_bits = match stop_bits {
        b"1" => StopBits::One,
        b"1.5" => StopBits::OneAndAHalf,
        b"2" => StopBits::Two,
        _ => return Err(EXPECTED),
    };
    Ok(Framing(digit - b'0', parity, stop_bits))
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|seconds| *seconds >= 0.0).ok_or("expected seconds, such as 0.5, or inf")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn framing_is_read_as_people_write_it() {
        for text in ["7E2", "7e2", "7-E-2", "7/E/2", "7,e,2"] {
            assert_eq!(framing(text), Ok(Framing(7, Parity::Even, StopBits::Two)), "{text}");
        }
        assert_eq!(framing("5M1.5"), Ok(Framing(5, Parity::Mark, StopBits::OneAndAHalf)));
        for text in ["", "8", "8N", "9N1", "8X1", "8N3", "8N11", "８N1"] {
            assert!(framing(text).is_err(), "{text}");
        }
    }

    #[test]
    fn linger_is_not_negative_and_is_a_number() {
        assert_eq!(["0", "inf"].map(seconds), [Ok(0.0), Ok(f64::INFINITY)]);
        assert!(["-1", "nan", "1s"].map(seconds).iter().all(Result::is_err));
    }
}
