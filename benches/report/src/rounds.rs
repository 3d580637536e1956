//! Figures that were taken once in each round.

use std::fmt;
use std::ops::{Div, Mul, Sub};

use serde::Serialize;

const RESAMPLES: usize = 2000;
const CONFIDENCE: f64 = 0.95;

/// Arithmetic pairs the values of the same round, so that drift in the machine's speed cancels.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Rounds(pub Vec<f64>);

/// A median with its confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

/// The value below which `share` of `sorted` lies, interpolated.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    below + (above - below) * place.fract()
}

pub fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values
}

impl Rounds {
    pub fn median(&self) -> f64 {
        quantile(&sorted(self.0.iter().copied()), 0.5)
    }

    /// By percentile bootstrap over the rounds.
    pub fn estimate(&self) -> Estimate {
        let mut random = fastrand::Rng::with_seed(0);
        let mut resample = || Self(self.0.iter().map(|_| self.0[random.usize(..self.0.len())]).collect());
        let medians = sorted((0..RESAMPLES).map(|_| resample().median()));
        let tail = (1.0 - CONFIDENCE) / 2.0;
        Estimate { median: self.median(), low: quantile(&medians, tail), high: quantile(&medians, 1.0 - tail) }
    }

    pub fn map(&self, change: impl Fn(f64) -> f64) -> Self {
        Self(self.0.iter().copied().map(change).collect())
    }
}

macro_rules! round_by_round {
    ($($operation:ident $method:ident),*) => {$(
        impl $operation<&Rounds> for Rounds {
            type Output = Self;

            fn $method(self, other: &Self) -> Self {
                assert_eq!(self.0.len(), other.0.len(), "only figures from the same rounds can be paired");
                Self(self.0.iter().zip(&other.0).map(|(left, right)| left.$method(right)).collect())
            }
        }
    )*};
}

round_by_round!(Sub sub, Div div);

impl Mul<f64> for Rounds {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self.map(|value| value * factor)
    }
}

/// Three significant digits, or all those before the point.
pub fn rounded(value: f64) -> String {
    format!("{value:.*}", decimals(value))
}

fn decimals(value: f64) -> usize {
    if value == 0.0 { 0 } else { (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) as usize }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { median, low, high }, digits) = (self, decimals(self.median));
        write!(f, "{median:.digits$} [{low:.digits$}, {high:.digits$}]")
    }
}

/// The intercept and slope of the least-squares line through points of x, y and weight.
pub fn fit_line(points: &[(f64, f64, f64)]) -> (f64, f64) {
    let sum = |term: &dyn Fn(f64, f64) -> f64| points.iter().map(|&(x, y, weight)| weight * term(x, y)).sum::<f64>();
    let total = sum(&|_, _| 1.0);
    let (mean_x, mean_y) = (sum(&|x, _| x) / total, sum(&|_, y| y) / total);
    let slope = sum(&|x, y| (x - mean_x) * (y - mean_y)) / sum(&|x, _| (x - mean_x).powi(2));
    (mean_y - slope * mean_x, slope)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairing_cancels_drift() {
        let ratio = Rounds(vec![2.0, 20.0, 200.0]) / &Rounds(vec![1.0, 10.0, 100.0]);
        assert_eq!(ratio.estimate(), Estimate { median: 2.0, low: 2.0, high: 2.0 });
    }

    #[test]
    fn interval_holds_the_true_median_about_as_often_as_it_claims() {
        let mut random = fastrand::Rng::with_seed(1);
        let estimates = (0..100).map(|_| Rounds((0..10).map(|_| random.f64()).collect()).estimate());
        let hits = estimates.filter(|estimate| (estimate.low..=estimate.high).contains(&0.5)).count();
        assert!((88..=99).contains(&hits), "{hits}");
    }

    #[test]
    fn fit_follows_the_weighted_points() {
        assert_eq!(fit_line(&[(0.0, 1.0, 1.0), (2.0, 7.0, 1.0), (3.0, 99.0, 0.0)]), (1.0, 3.0));
    }

    #[test]
    fn figures_keep_three_digits() {
        assert_eq!([0.0, 0.98765, 12.345, 4321.9].map(rounded), ["0", "0.988", "12.3", "4322"]);
    }
}
