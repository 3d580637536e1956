//! The up-case table (section 7.2).

use usbstack_clusterfs::{Heap, UpCase, damaged};
use usbstack_storage::{Disk, Result};

use crate::checksum32;
use crate::entries::SystemTable;

const UNITS: usize = 1 << 16;
/// Followed by a count of units that are their own upper case.
const SKIP: u16 = 0xFFFF;
/// The recommended table spells out every run of unchanged units that is shorter than this.
const MIN_SKIP: usize = 512;

pub fn load<D: Disk>(heap: &mut Heap<D>, entry: SystemTable) -> Result<UpCase> {
    let stream = entry.stream();
    if !(2..=2 * UNITS as u64).contains(&stream.size) {
        return Err(damaged("its up-case table has an impossible size"));
    }
    let mut bytes = vec![0; stream.size as usize];
    heap.read(stream, 0, &mut bytes, 0)?;
    if entry.table_checksum != checksum32(bytes.iter().copied()) {
        return Err(damaged("its up-case table has a wrong checksum"));
    }
    Ok(expand(&bytes))
}

fn expand(bytes: &[u8]) -> UpCase {
    let mut stored = bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair));
    let mut next = 0;
    let pairs = std::iter::from_fn(|| {
        let (unit, upper) = (u16::try_from(next).ok()?, stored.next()?);
        let (covered, upper) = if upper == SKIP { (stored.next()?, unit) } else { (1, upper) };
        next += usize::from(covered);
        Some((unit, upper))
    });
    pairs.collect()
}

/// The recommended table as section 7.2.5.1 prints it, since some devices know it only by its checksum.
pub fn recommended() -> Vec<u8> {
    let table = UpCase::recommended();
    let units: Vec<_> = (0..=u16::MAX).collect();
    let mut stored = Vec::new();
    for run in units.chunk_by(|&a, &b| table.of(a) == a && table.of(b) == b) {
        if run.len() >= MIN_SKIP {
            stored.extend([SKIP, run.len() as u16]);
        } else {
            stored.extend(table.fold(run));
        }
    }
    stored.into_iter().flat_map(u16::to_le_bytes).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_recommended_table_has_the_checksum_that_the_specification_gives() {
        assert_eq!((recommended().len(), checksum32(recommended())), (5836, 0xE619_D30D));
    }

    #[test]
    fn a_table_gives_what_it_stores_with_or_without_skips() {
        let changed = |table: &UpCase| {
            Vec::from_iter((0..=u16::MAX).map(|unit| (unit, table.of(unit))).filter(|(unit, upper)| unit != upper))
        };
        let of = |units: &[u16]| changed(&expand(&Vec::from_iter(units.iter().flat_map(|unit| unit.to_le_bytes()))));
        let usual = UpCase::recommended();
        assert_eq!(changed(&expand(&recommended())), changed(&usual));
        assert_eq!(of(&Vec::from_iter((0..=u16::MAX).map(|unit| usual.of(unit)))), changed(&usual));
        assert_eq!(of(&[SKIP, 0, 7, SKIP, 0x1FE, 8, 9, SKIP]), [(0, 7), (0x1FF, 8), (0x200, 9)]);
        // What lies past the last unit is left alone.
        assert_eq!(of(&[SKIP, 0xFFFF, 1, 2]), [(0xFFFF, 1)]);
        assert_eq!(of(&[SKIP, 0xFFFF, SKIP, 0xFFFF, 1]), []);
    }
}
