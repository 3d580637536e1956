//! The allocation bitmap (section 7.1): a bit for each cluster, set if it is in use.

use std::ops::Range;

use usbstack_clusterfs::{FIRST_CLUSTER, Heap, Phase, Stream, damaged};
use usbstack_storage::{Disk, Result};

const BYTES_PER_STEP: usize = 4096;

pub fn free_runs<D: Disk>(
    heap: &mut Heap<D>,
    bitmap: Stream,
    mut visit: impl FnMut(Range<u32>) -> Result<()>,
) -> Result<()> {
    let clusters = u64::from(heap.geometry.table.clusters);
    let size = clusters.div_ceil(8);
    if bitmap.size < size {
        return Err(damaged("its allocation bitmap is too short"));
    }
    let cluster = |bit: u64| FIRST_CLUSTER + bit.min(clusters) as u32;
    let mut report = |run: Range<u32>| if run.is_empty() { Ok(()) } else { visit(run) };
    // The bit after the last one that was set.
    let mut free_from = 0;
    for offset in (0..size).step_by(BYTES_PER_STEP) {
        let mut bytes = [0; BYTES_PER_STEP];
        heap.read(bitmap, offset, &mut bytes[..(size - offset).min(BYTES_PER_STEP as u64) as usize], size)?;
        for (first_bit, word) in (offset * 8..).step_by(64).zip(bytes.as_chunks().0) {
            let mut word = u64::from_le_bytes(*word);
            while word != 0 {
                let start = word.trailing_zeros();
                let end = start + (word >> start).trailing_ones();
                report(cluster(free_from)..cluster(first_bit + u64::from(start)))?;
                free_from = first_bit + u64::from(end);
                word &= u64::MAX.unbounded_shl(end);
            }
        }
    }
    report(cluster(free_from)..cluster(clusters))
}

pub fn mark<D: Disk>(heap: &mut Heap<D>, bitmap: Stream, run: Range<u32>, used: bool) -> Result<()> {
    let (mut bit, end) = (u64::from(run.start - FIRST_CLUSTER), u64::from(run.end - FIRST_CLUSTER));
    while bit < end {
        let extent = heap.extent(bitmap, bit / 8)?;
        let length = (end.div_ceil(8) - bit / 8).min(extent.end - extent.start).min(BYTES_PER_STEP as u64);
        let mut bytes = vec![0; length as usize];
        heap.store.read(extent.start, &mut bytes, 0)?;
        for byte in &mut bytes {
            let count = (8 - bit % 8).min(end - bit);
            let mask = u8::MAX >> (8 - count) << (bit % 8);
            *byte = if used { *byte | mask } else { *byte & !mask };
            bit += count;
        }
        heap.store.write(Phase::Bitmap, extent.start, &bytes)?;
    }
    Ok(())
}
