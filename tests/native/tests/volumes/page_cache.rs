//! The cache of metadata that the file systems share.

use usbstack_fs_common::{PAGE_SIZE, PageCache};
use usbstack_testkit::TestDisk;

/// Its last page is short.
const SIZE: usize = 9 * PAGE_SIZE as usize + 1536;

#[test]
fn it_reads_as_an_array_does_wherever_the_zeros_lie() {
    for seed in 0..100 {
        let (mut random, mut model) = (fastrand::Rng::with_seed(seed), vec![0; SIZE]);
        (0..random.u8(..30)).for_each(|_| model[random.usize(..SIZE)] = random.u8(1..));
        let disk = TestDisk::memory(model.clone(), 512);
        let mut cache = PageCache::new(disk.clone()).unwrap();
        for _ in 0..50 {
            let start = random.usize(..SIZE);
            let end = random.usize(start..=SIZE.min(start + 10_000));
            match random.u8(..4) {
                0 => {
                    model[start] = random.u8(..);
                    cache.bytes_mut(start as u64, 1, 0).unwrap()[0] = model[start];
                    let number = start as u64 / PAGE_SIZE;
                    assert!(cache.page(number) == model.chunks(PAGE_SIZE as usize).nth(number as usize), "seed {seed}");
                }
                1 => {
                    let blocks = start / 512 * 512..end.next_multiple_of(512);
                    model[blocks.clone()].fill(0);
                    disk.medium().get_mut()[blocks.clone()].fill(0);
                    cache.note_zeroed(blocks.start as u64..blocks.end as u64);
                }
                _ => {
                    let mut bytes = vec![0xFF; end - start];
                    cache.read(start as u64, &mut bytes, random.u64(..=SIZE as u64)).unwrap();
                    assert!(bytes == model[start..end], "seed {seed}, bytes {start} to {end}");
                }
            }
        }
    }
}
