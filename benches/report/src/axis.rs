use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use crate::rounded;

/// A linear or logarithmic axis that runs from its first tick to its last.
#[derive(Clone)]
pub struct Axis {
    pub(crate) title: String,
    logarithmic: bool,
    ticks: Vec<(f64, String)>,
}

fn numbered(value: f64) -> (f64, String) {
    let text = rounded(value);
    (value, if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text })
}

impl Axis {
    /// From zero to a round number above all `values`.
    pub fn linear(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let largest = values.into_iter().fold(f64::MIN_POSITIVE, f64::max);
        let step = RangedCoordf64::from(0.0..largest).key_points(9)[1];
        let ticks = (0..=(largest / step).ceil() as u32).map(|index| numbered(f64::from(index) * step));
        Self { title: title.into(), logarithmic: false, ticks: ticks.collect() }
    }

    /// Over the powers of ten that enclose the positive `values`.
    pub fn logarithmic(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let powers = values.into_iter().filter(|value| *value > 0.0).map(|value| value.log10().floor() as i32);
        let (low, high) = powers.fold((0, 0), |(low, high), power| (power.min(low), power.max(high)));
        Self::marked(title, (low..=high + 1).map(|power| numbered(10f64.powi(power))))
    }

    /// Logarithmic, with these ticks.
    pub fn marked(title: &str, ticks: impl IntoIterator<Item = (f64, String)>) -> Self {
        Self { title: title.into(), logarithmic: true, ticks: ticks.into_iter().collect() }
    }

    /// A tick for each name, at 1, 2 and so on, from the top down.
    pub(crate) fn rows<'a>(names: impl DoubleEndedIterator<Item = &'a str>) -> Self {
        let names = [""].into_iter().chain(names.rev()).chain([""]);
        let ticks = names.enumerate().map(|(row, name)| (row as f64, name.into()));
        Self { title: String::new(), logarithmic: false, ticks: ticks.collect() }
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        let Range { start, end } = self.range();
        let scale = |value: f64| if self.logarithmic { value.max(start).ln() } else { value };
        RangedCoordf64::from(scale(start)..scale(end)).map(&scale(*value), limit)
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.iter().filter(|(_, label)| !label.is_empty()).map(|(value, _)| *value).collect()
    }

    fn range(&self) -> Range<f64> {
        self.ticks[0].0..self.ticks[self.ticks.len() - 1].0
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks.iter().find(|(tick, _)| tick == value).map(|(_, label)| label.clone()).unwrap_or_default()
    }
}
