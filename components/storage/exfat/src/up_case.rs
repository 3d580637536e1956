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
    let mut stored = bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair));
    let mut table = Vec::new();
    while let Some(unit) = stored.next().filter(|_| table.len() < UNITS) {
        if unit == SKIP {
            let end = UNITS.min(table.len() + usize::from(stored.next().unwrap_or(0)));
            table.extend((table.len()..end).map(|unit| unit as u16));
        } else {
            table.push(unit);
        }
    }
    Ok(UpCase::new(table))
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
}
