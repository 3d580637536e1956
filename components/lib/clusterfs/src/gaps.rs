//! A set of numbers, kept as ranges: free clusters, or a folder's free slots.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default)]
pub struct Gaps {
    ends: BTreeMap<u32, u32>,
    by_length: BTreeSet<(u32, u32)>,
    total: u32,
}

impl Gaps {
    pub fn total(&self) -> u32 {
        self.total
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = Range<u32>> {
        self.ends.iter().map(|(&start, &end)| start..end)
    }

    /// `range` must not overlap the set.
    pub fn add(&mut self, mut range: Range<u32>) {
        if let Some(before) = range.start.checked_sub(1).and_then(|last| self.around(last)) {
            range.start = before.start;
            self.remove(before);
        }
        if let Some(after) = self.around(range.end) {
            range.end = after.end;
            self.remove(after);
        }
        self.insert(range);
    }

    /// Removes `range` if all of it is in the set.
    pub fn take(&mut self, range: Range<u32>) -> bool {
        let Some(gap) = self.around(range.start).filter(|gap| range.end <= gap.end) else { return false };
        self.remove(gap.clone());
        self.insert(gap.start..range.start);
        self.insert(range.end..gap.end);
        true
    }

    pub fn around(&self, number: u32) -> Option<Range<u32>> {
        let (&start, &end) = self.ends.range(..=number).next_back()?;
        (number < end).then_some(start..end)
    }

    /// The first of the shortest gaps that are this long or longer.
    pub fn fitting(&self, length: u32) -> Option<Range<u32>> {
        self.by_length.range((length, 0)..).next().map(|&(length, start)| start..start + length)
    }

    pub fn largest(&self) -> Option<Range<u32>> {
        self.fitting(self.by_length.last()?.0)
    }

    fn insert(&mut self, gap: Range<u32>) {
        if !gap.is_empty() {
            self.ends.insert(gap.start, gap.end);
            self.by_length.insert((gap.end - gap.start, gap.start));
            self.total += gap.end - gap.start;
        }
    }

    fn remove(&mut self, gap: Range<u32>) {
        self.ends.remove(&gap.start);
        self.by_length.remove(&(gap.end - gap.start, gap.start));
        self.total -= gap.end - gap.start;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_merge_and_takes_split() {
        let mut gaps = Gaps::default();
        [0..2, 6..9, 2..6, 20..22].into_iter().for_each(|range| gaps.add(range));
        assert!(!gaps.take(8..10));
        assert!(gaps.take(3..4));
        assert_eq!(gaps.iter().collect::<Vec<_>>(), [0..3, 4..9, 20..22]);
        assert_eq!((gaps.total(), gaps.fitting(3), gaps.largest()), (10, Some(0..3), Some(4..9)));
    }
}
