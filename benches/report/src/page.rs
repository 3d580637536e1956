//! The report as Markdown, for the manual, and as one HTML file.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use pulldown_cmark::{Options, Parser, html};
use serde::Serialize;

use crate::section::Block;
use crate::{Plot, Section, Target};

/// The manual's page has the figures between these lines.
const BEGIN: &str = "<!-- Written by the benchmark, from here. -->\n";
const END: &str = "<!-- Written by the benchmark, to here. -->\n";
/// From this heading on, the manual's page holds for any run.
const METHOD: &str = "## Method\n";

#[derive(Serialize)]
pub struct Report {
    /// A run on small inputs, whose times mean nothing.
    pub quick: bool,
    pub machine: BTreeMap<&'static str, String>,
    pub sections: Vec<Section>,
}

/// Markdown that shows `text` as it is.
pub fn literal(text: &str) -> String {
    text.chars().flat_map(|each| each.is_ascii_punctuation().then_some('\\').into_iter().chain([each])).collect()
}

fn table(rows: &[Vec<String>]) -> String {
    let mut lines: Vec<_> = rows.iter().map(|row| format!("| {} |", row.join(" | "))).collect();
    lines.insert(1, "|---".repeat(rows[0].len()) + "|");
    lines.join("\n")
}

impl Report {
    /// None for a quick run.
    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.sections.iter().flat_map(|section| &section.targets).filter(|_| !self.quick)
    }

    pub fn plots(&self) -> impl Iterator<Item = &Plot> {
        let blocks = self.sections.iter().flat_map(|section| &section.blocks);
        blocks.filter_map(|block| if let Block::Plot(plot) = block { Some(plot) } else { None })
    }

    fn summary(&self) -> String {
        if self.quick {
            return "**This was a quick run on small inputs. It checks correctness, and its times mean nothing.**"
                .into();
        }
        let key = "Each figure is a median, with its 95% confidence interval in brackets.";
        if self.targets().next().is_none() {
            return key.into();
        }
        let mut rows = vec![["figure", "target", "measured", "verdict"].map(String::from).to_vec()];
        rows.extend(self.targets().map(|target| {
            let verdict = if target.met { target.verdict().into() } else { format!("**{}**", target.verdict()) };
            vec![target.figure.clone(), target.bound.to_string(), target.measured.to_string(), verdict]
        }));
        format!("## Targets\n\n{key} \"Within noise\" means that the interval spans the target.\n\n{}", table(&rows))
    }

    fn markdown(&self, show: impl Fn(&Plot) -> String) -> String {
        let mut parts = vec![self.summary()];
        for section in &self.sections {
            parts.push(format!("## {}", section.title));
            parts.extend(section.blocks.iter().map(|block| match block {
                Block::Text(text) => text.clone(),
                Block::Table(rows) => table(rows),
                Block::Plot(plot) => show(plot),
            }));
        }
        let facts = self.machine.iter().map(|(name, value)| format!("- {name}: {value}\n"));
        parts.push(format!("## Machine\n\n{}", facts.collect::<String>()));
        parts.join("\n\n")
    }

    /// The manual's `page` with this run's figures. It looks for the plots in `folder`.
    pub fn update(&self, page: &str, folder: &str) -> Result<String> {
        let (before, rest) = page.split_once(BEGIN).context("the page does not mark where its figures begin")?;
        let (_, after) = rest.split_once(END).context("the page does not mark where its figures end")?;
        let figures = self.markdown(|plot| format!("![{}]({folder}/{}.svg)", plot.title, plot.name));
        Ok(format!("{before}{BEGIN}\n{figures}\n{END}{after}"))
    }

    /// With its plots inline, and the method and limits from the manual's `page`.
    pub fn html(&self, page: &str) -> Result<String> {
        let (_, method) = page.split_once(METHOD).context("the page has no method")?;
        let figures = self.markdown(|plot| format!("<figure>{}</figure>", plot.svg.replace('\n', " ")));
        let mut body = String::new();
        html::push_html(&mut body, Parser::new_ext(&format!("{figures}\n{METHOD}{method}"), Options::ENABLE_TABLES));
        Ok(include_str!("page.html").replace("{body}", &body))
    }
}
