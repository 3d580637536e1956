use serde::Serialize;

use crate::{Bound, Plot, Rounds, Target};

/// One topic of the report: what was measured, and what is shown of it.
#[derive(Default, Serialize)]
pub struct Section {
    pub title: String,
    pub targets: Vec<Target>,
    pub blocks: Vec<Block>,
    pub cases: Vec<Case>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    /// Markdown.
    Text(String),
    /// The header is the first row.
    Table(Vec<Vec<String>>),
    Plot(Plot),
}

/// Arms that were measured in the same rounds.
#[derive(Serialize)]
pub struct Case {
    pub id: String,
    /// Of every value.
    pub unit: &'static str,
    pub arms: Vec<Samples>,
}

#[derive(Serialize)]
pub struct Samples {
    pub arm: String,
    /// The bytes, files or requests in one run.
    pub amount: u64,
    pub values: Rounds,
}

impl Case {
    /// An arm's values for each unit of its amount.
    pub fn cost(&self, arm: &str) -> Rounds {
        let samples = self.arms.iter().find(|samples| samples.arm == arm);
        let samples = samples.unwrap_or_else(|| panic!("{} has no arm called {arm}", self.id));
        samples.values.map(|value| value / samples.amount as f64)
    }

    /// Millions of an arm's amount in a second: MB/s, if that is bytes.
    pub fn mega_rate(&self, arm: &str) -> Rounds {
        self.cost(arm).map(|seconds| 1e-6 / seconds)
    }

    /// How fast `arm` is, where `baseline` is 1.
    pub fn speed(&self, arm: &str, baseline: &str) -> Rounds {
        self.cost(baseline) / &self.cost(arm)
    }
}

impl Section {
    pub fn new(title: &str) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub fn text(&mut self, markdown: impl Into<String>) {
        self.blocks.push(Block::Text(markdown.into()));
    }

    pub fn table(&mut self, header: &[impl ToString], rows: impl IntoIterator<Item = Vec<String>>) {
        let header = header.iter().map(ToString::to_string).collect();
        self.blocks.push(Block::Table([header].into_iter().chain(rows).collect()));
    }

    pub fn plot(&mut self, plot: Plot) {
        self.blocks.push(Block::Plot(plot));
    }

    pub fn target(&mut self, figure: impl Into<String>, bound: Bound, measured: &Rounds) {
        self.targets.push(Target::new(figure.into(), bound, measured.estimate()));
    }
}
