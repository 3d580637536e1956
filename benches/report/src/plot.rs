//! Plots, as SVG.

use anyhow::Result;
use plotters::coord::cartesian::Cartesian2d;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use serde::Serialize;

use crate::{Axis, Estimate, rounded};

const WIDTH: u32 = 860;
const LEGEND_WIDTH: u32 = 190;
const ROW_HEIGHT: u32 = 26;
const FONT: (&str, u32) = ("sans-serif", 16);
/// Okabe and Ito's, which the colour-blind can tell apart.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
];

#[derive(Serialize)]
pub struct Plot {
    /// Its file name, without the extension.
    pub name: String,
    pub title: String,
    #[serde(skip)]
    pub svg: String,
}

/// Parts laid end to end, and a whisker for the measured whole.
pub struct Bar {
    pub label: String,
    pub parts: Vec<f64>,
    pub whole: Estimate,
}

pub struct Line {
    pub label: String,
    pub points: Vec<(f64, f64)>,
    /// Drawn dashed, in the colour of the line before it.
    pub is_model: bool,
}

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;
/// A label and its colour.
type Key<'a> = (&'a str, RGBColor);

impl Bar {
    pub fn plain(label: &str, whole: Estimate) -> Self {
        Self { label: label.into(), parts: vec![whole.median], whole }
    }
}

impl Line {
    pub fn new(label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { label: label.into(), points: points.into_iter().collect(), is_model: false }
    }

    /// Every point's y.
    pub fn heights(lines: &[Self]) -> impl Iterator<Item = f64> {
        lines.iter().flat_map(|line| &line.points).map(|point| point.1)
    }
}

impl Plot {
    /// `parts` names the parts, if the bars have several.
    pub fn bars(name: &str, title: &str, unit: &str, parts: &[&str], bars: &[Bar]) -> Result<Self> {
        let end = |bar: &Bar| bar.whole.high.max(bar.parts.iter().sum());
        // With room for the figure after each bar.
        let x = Axis::linear(unit, bars.iter().map(|bar| end(bar) * 1.12));
        let y = Axis::rows(bars.iter().map(|bar| bar.label.as_str()));
        let keys: Vec<_> = parts.iter().copied().zip(COLOURS).collect();
        let (height, labels) = (110 + ROW_HEIGHT * bars.len() as u32, 190);
        Self::draw(name, title, (height, labels), (x, y), &keys, |chart| {
            for (bar, row) in bars.iter().rev().zip((1..).map(f64::from)) {
                let mut start = 0.0;
                for (part, colour) in bar.parts.iter().zip(COLOURS) {
                    let corners = [(start, row - 0.36), (start + part, row + 0.36)];
                    chart.draw_series([Rectangle::new(corners, colour.filled())])?;
                    start += part;
                }
                let Estimate { median, low, high } = bar.whole;
                chart.draw_series([ErrorBar::new_horizontal(row, low, median, high, BLACK.filled(), 6)])?;
                let figure = Text::new(rounded(median), (8, 0), beside());
                chart.draw_series([EmptyElement::at((end(bar), row)) + figure])?;
            }
            Ok(())
        })
    }

    pub fn lines(name: &str, title: &str, axes: (Axis, Axis), lines: &[Line]) -> Result<Self> {
        let measured = || lines.iter().filter(|line| !line.is_model);
        let keys: Vec<_> = measured().map(|line| line.label.as_str()).zip(COLOURS).collect();
        Self::draw(name, title, (380, 70), axes, &keys, |chart| {
            let mut drawn = 0;
            for Line { points, is_model, .. } in lines {
                drawn += usize::from(!is_model);
                let (points, colour) = (points.iter().copied(), COLOURS[drawn - 1]);
                if *is_model {
                    chart.draw_series(DashedLineSeries::new(points, 5, 4, colour.into()))?;
                } else {
                    chart.draw_series(LineSeries::new(points, colour.filled().stroke_width(2)).point_size(3))?;
                }
            }
            Ok(())
        })
    }

    fn draw(
        name: &str,
        title: &str,
        (height, label_width): (u32, u32),
        (x, y): (Axis, Axis),
        keys: &[Key],
        series: impl FnOnce(&mut Chart) -> Result<()>,
    ) -> Result<Self> {
        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
            area.fill(&WHITE)?;
            let area = area.margin(10, 6, 6, 6).titled(title, (FONT.0, 19))?;
            let (left, legend) = area.split_horizontally(WIDTH - if keys.is_empty() { 20 } else { LEGEND_WIDTH });
            let titles = (x.title.clone(), y.title.clone());
            let mut builder = ChartBuilder::on(&left);
            builder.margin(10).margin_right(26).x_label_area_size(44).y_label_area_size(label_width);
            let mut chart = builder.build_cartesian_2d(x, y)?;
            let mut mesh = chart.configure_mesh();
            mesh.light_line_style(TRANSPARENT).bold_line_style(BLACK.mix(0.1)).label_style(FONT);
            mesh.x_desc(titles.0).y_desc(titles.1).draw()?;
            series(&mut chart)?;
            for ((label, colour), top) in keys.iter().zip((14..).step_by(22)) {
                legend.draw(&Rectangle::new([(0, top), (12, top + 12)], colour.filled()))?;
                legend.draw(&Text::new(*label, (18, top + 7), beside()))?;
            }
            area.present()?;
        }
        Ok(Self { name: name.into(), title: title.into(), svg })
    }
}

fn beside() -> TextStyle<'static> {
    TextStyle::from(FONT).pos(Pos::new(HPos::Left, VPos::Center))
}
