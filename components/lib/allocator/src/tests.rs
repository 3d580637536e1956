use std::hint::black_box;
use std::slice;

use super::*;

/// Memory that is filled with one byte.
struct Block {
    start: *mut u8,
    layout: Layout,
    byte: u8,
}

impl Block {
    fn starts_with_its_byte(&self, length: usize) -> bool {
        // SAFETY: the test has filled this many bytes of it.
        unsafe { slice::from_raw_parts(self.start, length) }.iter().all(|&byte| byte == self.byte)
    }
}

#[test]
fn blocks_are_aligned_and_keep_their_bytes_whatever_is_made_resized_and_freed() {
    let (mut random, mut blocks) = (fastrand::Rng::with_seed(1), Vec::<Block>::new());
    for turn in 0..200_000 {
        let size = random.usize(1..=LISTS * STEP + 2 * STEP);
        // The count rises and falls, so that lists run empty and overflow.
        let makes = blocks.is_empty() || random.u8(..4) < if turn / 20_000 % 2 == 0 { 3 } else { 1 };
        // SAFETY: each size is above zero, and each block is used with the layout that it has.
        unsafe {
            let mut block = if makes {
                let (layout, zeroed) = (Layout::from_size_align(size, 1 << random.u8(..6)).unwrap(), random.bool());
                let start = if zeroed { Allocator.alloc_zeroed(layout) } else { Allocator.alloc(layout) };
                let block = Block { start, layout, byte: 0 };
                assert!(!zeroed || block.starts_with_its_byte(size), "{layout:?}");
                block
            } else {
                let old @ Block { start, layout, byte } = blocks.swap_remove(random.usize(..blocks.len()));
                assert!(old.starts_with_its_byte(layout.size()), "{layout:?}");
                if random.u8(..4) > 0 {
                    Allocator.dealloc(start, layout);
                    continue;
                }
                let resized = Layout::from_size_align(size, layout.align()).unwrap();
                let block = Block { start: Allocator.realloc(start, layout, size), layout: resized, byte };
                assert!(block.starts_with_its_byte(size.min(layout.size())), "{layout:?} to {size}");
                block
            };
            assert!(block.start.addr().is_multiple_of(block.layout.align()), "{:?}", block.layout);
            block.byte = random.u8(1..);
            block.start.write_bytes(block.byte, size);
            blocks.push(block);
        }
    }
}

#[test]
fn a_freed_block_serves_the_next_request_of_its_list() {
    let first = black_box(Box::new([1_u8; STEP + 1]));
    let address = first.as_ptr();
    drop(first);
    let second = black_box(Box::new([2_u8; 2 * STEP]));
    assert_eq!(second.as_ptr(), address);
}

#[test]
fn a_list_keeps_no_more_than_its_limit() {
    drop(black_box(vec![Box::new([0_u8; STEP]); 2 * MAX_LENGTH as usize]));
    assert_eq!(FREE.with(|free| free[0].length.get()), MAX_LENGTH);
}
