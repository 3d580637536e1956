//! What `bench` found, as a table, as JSON and as a page.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::json;
use usbstack_report::{Bar, Estimate, Plot, Report, Rounds, Section, literal};
use usbstack_text::{printable, printable_json};

const METHOD: &str = "## Method

In each round every stack ran once, in a new order, on a new instance and a new emulated device. A time runs from before
the instance is made until it has been dropped, and leaves out compiling. A speed is the first stack's time divided by
this one's in the same round. Intervals are by percentile bootstrap over the rounds. Every run gave the same output.
";
/// The characters of a name that fit beside a bar.
const LABEL_LENGTH: usize = 24;

pub struct Results {
    pub work: String,
    /// What every stack printed.
    pub output: String,
    /// Each with its seconds. The first is the baseline.
    pub stacks: Vec<(String, Rounds)>,
}

impl Results {
    fn speed(&self, seconds: &Rounds) -> Estimate {
        (self.stacks[0].1.clone() / seconds).estimate()
    }

    fn heading(&self) -> String {
        printable(&format!("{}, in {} rounds: {}", self.work, self.stacks[0].1.0.len(), self.output)).into()
    }

    fn rows(&self) -> impl Iterator<Item = [String; 3]> {
        self.stacks.iter().enumerate().map(|(index, (name, seconds))| {
            let speed = if index == 0 { "1".into() } else { self.speed(seconds).to_string() };
            [printable(name).into(), (seconds.clone() * 1e3).estimate().to_string(), speed]
        })
    }

    pub fn print(&self, as_json: bool) -> Result<()> {
        if as_json {
            let stacks = self.stacks.iter().map(|(name, seconds)| {
                json!({ "name": name, "seconds": seconds.estimate(), "speed": self.speed(seconds), "rounds": seconds })
            });
            let whole = json!({ "workload": self.work, "output": self.output, "stacks": Vec::from_iter(stacks) });
            return Ok(writeln!(io::stdout(), "{}", printable_json(&whole.to_string()))?);
        }
        let rows =
            Vec::from_iter([["stack", "milliseconds", "speed"].map(String::from)].into_iter().chain(self.rows()));
        let [first, second] =
            [0, 1].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
        let lines = rows.iter().map(|[name, time, speed]| format!("{name:first$}  {time:second$}  {speed}\n"));
        Ok(write!(io::stdout(), "{}\n{}", self.heading(), lines.collect::<String>())?)
    }

    pub fn html(&self) -> Result<String> {
        let mut section = Section::new("Stacks compared");
        section.text(literal(&self.heading()));
        section
            .table(&["stack", "milliseconds", "speed"], self.rows().map(|row| row.map(|cell| literal(&cell)).into()));
        let bars = self.stacks.iter().map(|(name, seconds)| {
            let name = printable(name);
            let label = String::from_iter(name.chars().skip(name.chars().count().saturating_sub(LABEL_LENGTH)));
            Bar::plain(&label, (seconds.clone() * 1e3).estimate())
        });
        section.plot(Plot::bars("times", "The time of one run", "milliseconds", &[], &Vec::from_iter(bars))?);
        let machine = [
            ("cores", std::thread::available_parallelism()?.to_string()),
            ("system", format!("{} on {}", std::env::consts::OS, std::env::consts::ARCH)),
            ("usbstack", env!("CARGO_PKG_VERSION").into()),
        ];
        Report { quick: false, machine: machine.into(), sections: vec![section] }.html(METHOD)
    }
}
