//! A set of clusters: a bitmap in which a page that is all in or all out takes no memory.

use std::ops::Range;

use usbstack_storage::{ErrorKind, Result};

const WORDS: usize = 512;
const PAGE: u32 = WORDS as u32 * u64::BITS;
/// 16 MiB, which holds any set of 134 million clusters: 4 TiB of them at 32 KiB each.
const MAX_MIXED_PAGES: usize = 4096;

#[derive(Clone, Default)]
struct Page {
    count: u32,
    /// `None` if the count is 0 or [`PAGE`].
    words: Option<Box<[u64; WORDS]>>,
}

#[derive(Clone, Default)]
pub struct ClusterSet {
    pages: Vec<Page>,
    mixed_pages: usize,
    count: u32,
}

impl ClusterSet {
    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn contains(&self, cluster: u32) -> bool {
        self.first_in(cluster..cluster + 1).is_some()
    }

    pub fn insert(&mut self, run: Range<u32>) -> Result<()> {
        self.assign(run, true)
    }

    pub fn remove(&mut self, run: Range<u32>) -> Result<()> {
        self.assign(run, false)
    }

    pub fn first_in(&self, range: Range<u32>) -> Option<u32> {
        self.first(range, true)
    }

    pub fn first_out(&self, range: Range<u32>) -> Option<u32> {
        self.first(range, false)
    }

    /// The parts of `range` that are in the set.
    pub fn runs(&self, range: Range<u32>) -> impl Iterator<Item = Range<u32>> {
        self.split(range, true)
    }

    /// The parts of `range` that are not.
    pub fn gaps(&self, range: Range<u32>) -> impl Iterator<Item = Range<u32>> {
        self.split(range, false)
    }

    fn split(&self, mut range: Range<u32>, present: bool) -> impl Iterator<Item = Range<u32>> {
        std::iter::from_fn(move || {
            let start = self.first(range.clone(), present)?;
            range.start = self.first(start..range.end, !present).unwrap_or(range.end);
            Some(start..range.start)
        })
    }

    fn first(&self, range: Range<u32>, present: bool) -> Option<u32> {
        for (number, bits) in pieces(range, PAGE) {
            let found = match self.pages.get(number) {
                None => return (!present).then_some(number as u32 * PAGE + bits.start),
                Some(Page { words: None, count }) => ((*count > 0) == present).then_some(bits.start),
                Some(Page { words: Some(words), .. }) => pieces(bits, u64::BITS).find_map(|(index, bits)| {
                    let word = if present { words[index] } else { !words[index] } & mask(bits);
                    (word != 0).then(|| index as u32 * u64::BITS + word.trailing_zeros())
                }),
            };
            if let Some(bit) = found {
                return Some(number as u32 * PAGE + bit);
            }
        }
        None
    }

    fn assign(&mut self, run: Range<u32>, present: bool) -> Result<()> {
        let uniform = if present { PAGE } else { 0 };
        for (number, bits) in pieces(run, PAGE) {
            self.pages.resize_with(self.pages.len().max(number + 1), Page::default);
            let page = &mut self.pages[number];
            self.count -= page.count;
            self.mixed_pages -= usize::from(page.words.is_some());
            if bits == (0..PAGE) {
                page.count = uniform;
            } else if page.count != uniform {
                let fill = if page.count == 0 { 0 } else { u64::MAX };
                let words = page.words.get_or_insert_with(|| Box::new([fill; WORDS]));
                for (index, bits) in pieces(bits, u64::BITS) {
                    let old = words[index];
                    words[index] = if present { old | mask(bits) } else { old & !mask(bits) };
                    page.count = page.count - old.count_ones() + words[index].count_ones();
                }
            }
            page.words.take_if(|_| page.count == uniform);
            self.count += page.count;
            self.mixed_pages += usize::from(page.words.is_some());
        }
        if self.mixed_pages > MAX_MIXED_PAGES {
            return Err(ErrorKind::Limit.because("the volume's files are scattered over too many clusters"));
        }
        Ok(())
    }
}

/// Each unit of `size` bits that `range` touches, and the range's bits within it.
fn pieces(mut range: Range<u32>, size: u32) -> impl Iterator<Item = (usize, Range<u32>)> {
    std::iter::from_fn(move || {
        let (unit, start) = (range.start / size, range.start % size);
        let length = range.end.saturating_sub(range.start).min(size - start);
        range.start += length;
        (length > 0).then_some((unit as usize, start..start + length))
    })
}

fn mask(bits: Range<u32>) -> u64 {
    u64::MAX >> (u64::BITS - (bits.end - bits.start)) << bits.start
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_merge_and_split_across_words_and_pages() {
        let mut set = ClusterSet::default();
        [60..70, 70..PAGE + 1, 3 * PAGE..4 * PAGE, 65..66].into_iter().for_each(|run| set.insert(run).unwrap());
        set.remove(3 * PAGE + 63..3 * PAGE + 65).unwrap();
        let runs = [60..PAGE + 1, 3 * PAGE..3 * PAGE + 63, 3 * PAGE + 65..4 * PAGE];
        assert_eq!(set.runs(0..u32::MAX).collect::<Vec<_>>(), runs);
        assert_eq!(set.gaps(50..PAGE + 9).collect::<Vec<_>>(), [50..60, PAGE + 1..PAGE + 9]);
        assert_eq!(set.count(), 2 * PAGE - 61);
    }

    #[test]
    fn the_most_clusters_that_a_volume_can_have_take_little_memory() {
        let mut set = ClusterSet::default();
        set.insert(2..u32::MAX - 8).unwrap();
        assert_eq!((set.count(), set.mixed_pages), (u32::MAX - 10, 2));
        assert!((0..5000).any(|page| set.remove(page * PAGE + 7..page * PAGE + 8).is_err()));
    }
}
