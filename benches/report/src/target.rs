use std::fmt;

use serde::Serialize;

use crate::Estimate;

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

#[derive(Debug, Serialize)]
pub struct Target {
    pub figure: String,
    pub bound: Bound,
    pub measured: Estimate,
    /// Judged by the median.
    pub met: bool,
}

impl Bound {
    fn admits(self, value: f64) -> bool {
        match self {
            Self::AtLeast(bound) => value >= bound,
            Self::AtMost(bound) => value <= bound,
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtLeast(bound) => write!(f, "≥ {bound}"),
            Self::AtMost(bound) => write!(f, "≤ {bound}"),
        }
    }
}

impl Target {
    pub fn new(figure: String, bound: Bound, measured: Estimate) -> Self {
        Self { figure, bound, measured, met: bound.admits(measured.median) }
    }

    pub fn verdict(&self) -> &'static str {
        match (self.met, self.bound.admits(self.measured.low) == self.bound.admits(self.measured.high)) {
            (true, true) => "met",
            (true, false) => "met, within noise",
            (false, true) => "missed",
            (false, false) => "missed, within noise",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdict_says_when_the_interval_spans_the_bound() {
        let verdict =
            |bound| Target::new(String::new(), bound, Estimate { median: 2.0, low: 1.0, high: 3.0 }).verdict();
        assert_eq!([0.5, 1.5].map(Bound::AtLeast).map(verdict), ["met", "met, within noise"]);
        assert_eq!([0.5, 1.5].map(Bound::AtMost).map(verdict), ["missed", "missed, within noise"]);
    }
}
