//! Finding the free clusters. FAT has no bitmap, so this reads the whole table: 256 MiB on the largest volumes.

use std::ops::Range;

use usbstack_clusterfs::{Heap, Width};
use usbstack_storage::{Disk, Result};

pub const FREE: u32 = 0;
/// 1 MiB of FAT32's table.
const ENTRIES_PER_READ: u32 = 256 << 10;

pub fn free_runs<D: Disk>(heap: &mut Heap<D>, mut visit: impl FnMut(Range<u32>) -> Result<()>) -> Result<()> {
    let (table, store) = (heap.geometry.table, &mut heap.store);
    let all = table.all_clusters();
    let mut free_from = all.start;
    let mut in_use = |cluster: u32| {
        let run = free_from..cluster;
        free_from = free_from.max(cluster + 1);
        if run.is_empty() { Ok(()) } else { visit(run) }
    };
    if table.width != Width::Fat32 {
        // These tables have at most 65,536 entries.
        for cluster in all.clone() {
            if table.get(store, cluster)? != FREE {
                in_use(cluster)?;
            }
        }
        return in_use(all.end);
    }
    let mut buffer = vec![[0; size_of::<u32>()]; all.end.min(ENTRIES_PER_READ) as usize];
    for first in (0..all.end).step_by(ENTRIES_PER_READ as usize) {
        let entries = &mut buffer[..(all.end - first).min(ENTRIES_PER_READ) as usize];
        store.read(table.offset + u64::from(first) * size_of::<u32>() as u64, entries.as_flattened_mut(), 0)?;
        for (index, &entry) in entries.iter().enumerate() {
            if u32::from_le_bytes(entry) & Width::Fat32.end_of_chain() != FREE {
                in_use(first + index as u32)?;
            }
        }
    }
    in_use(all.end)
}
