//! A map of one cluster chain, so that it is walked once however it is read.

use std::ops::Range;

use usbstack_storage::{Disk, Error, ErrorKind, Result};

use super::table::{Link, Table};
use crate::{Store, damaged};

/// A chain in more pieces than this keeps only some, and the table is followed between them.
const MAX_RUNS: usize = 16 << 10;

/// Adjacent clusters, the first of which is the chain's `index`th.
struct Run {
    index: u32,
    clusters: Range<u32>,
}

impl Run {
    fn end_index(&self) -> u32 {
        self.index + (self.clusters.end - self.clusters.start)
    }

    fn holds_multiple_of(&self, spacing: u32) -> bool {
        self.index.div_ceil(spacing) < self.end_index().div_ceil(spacing)
    }
}

/// What follows the mapped clusters.
pub enum Ending {
    End,
    NotWalked,
    Fault(Error),
}

pub struct Chain {
    /// The last run, and each that holds a multiple of `spacing`.
    runs: Vec<Run>,
    spacing: u32,
    pub length: u32,
    pub ending: Ending,
}

impl Chain {
    /// Maps the first `wanted` clusters, or as many as come before an end, a break or a repeat.
    pub fn walk<D: Disk>(table: &Table, store: &mut Store<D>, first: u32, wanted: u32) -> Result<Self> {
        let mut chain = Self { runs: Vec::new(), spacing: 1, length: 0, ending: Ending::NotWalked };
        // Brent's method finds a repeat among the first n clusters within 3n steps.
        let (mut cluster, mut anchor, mut anchored_at) = (first, first, 0);
        for step in 1..=3 * u64::from(wanted) {
            if chain.length < wanted {
                chain.push(cluster..cluster + 1);
            }
            let (sound, ending) = match table.follow(store, cluster) {
                Ok(Link::Next(next)) if next != anchor => {
                    if step > 2 * anchored_at {
                        (anchor, anchored_at) = (next, step);
                    }
                    cluster = next;
                    continue;
                }
                Ok(Link::Next(_)) => {
                    let fault = damaged(format!("the chain from cluster {first} loops"));
                    (length_before_repeat(table, store, first, step - anchored_at)?, Ending::Fault(fault))
                }
                Ok(Link::End) => (step, Ending::End),
                Ok(Link::Broken) => (step, Ending::Fault(damaged(format!("the chain breaks at cluster {cluster}")))),
                Err(error) if error.kind == ErrorKind::Device && store.is_rescuing() => (step, Ending::Fault(error)),
                Err(error) => return Err(error),
            };
            if sound <= wanted.into() {
                (chain.length, chain.ending) = (sound as u32, ending);
            }
            break;
        }
        Ok(chain)
    }

    pub fn push(&mut self, clusters: Range<u32>) {
        let index = self.length;
        self.length += clusters.end - clusters.start;
        if let Some(last) = self.runs.last_mut().filter(|last| last.clusters.end == clusters.start) {
            last.clusters.end = clusters.end;
            return;
        }
        self.runs.pop_if(|last| !last.holds_multiple_of(self.spacing));
        while self.runs.len() >= MAX_RUNS {
            self.spacing *= 2;
            self.runs.retain(|run| run.holds_multiple_of(self.spacing));
        }
        self.runs.push(Run { index, clusters });
    }

    pub fn runs_kept(&self) -> usize {
        self.runs.len()
    }

    /// The `index`th cluster, which must be mapped, and those that follow it without a gap.
    pub fn run<D: Disk>(&self, table: &Table, store: &mut Store<D>, index: u32) -> Result<Range<u32>> {
        let known = &self.runs[self.runs.partition_point(|run| run.index <= index) - 1];
        let most = self.length - index;
        if index < known.end_index() {
            let start = known.clusters.start + (index - known.index);
            return Ok(start..start + most.min(known.clusters.end - start));
        }
        let start = advance(table, store, known.clusters.end - 1, (index - known.end_index() + 1).into())?;
        let mut end = start + 1;
        while end - start < most && matches!(table.follow(store, end - 1)?, Link::Next(next) if next == end) {
            end += 1;
        }
        Ok(start..end)
    }
}

/// Follows links that were sound when the chain was walked. A device can change its answers, though.
fn advance<D: Disk>(table: &Table, store: &mut Store<D>, cluster: u32, steps: u64) -> Result<u32> {
    (0..steps).try_fold(cluster, |cluster, _| match table.follow(store, cluster)? {
        Link::Next(next) => Ok(next),
        Link::End | Link::Broken => Err(damaged(format!("the link from cluster {cluster} changed while in use"))),
    })
}

fn length_before_repeat<D: Disk>(table: &Table, store: &mut Store<D>, first: u32, period: u64) -> Result<u64> {
    let (mut behind, mut ahead, mut length) = (first, advance(table, store, first, period)?, period);
    while behind != ahead && length < table.clusters.into() {
        (behind, ahead) = (advance(table, store, behind, 1)?, advance(table, store, ahead, 1)?);
        length += 1;
    }
    Ok(length)
}
