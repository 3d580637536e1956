//! A component's allocator. A binary gets it with `use usbstack_allocator as _;`, which a library must not say.
//!
//! A system's `malloc` keeps small blocks that were freed in lists by size, but Rust's allocator for Wasm merges and
//! splits them each time. This puts such lists in front of it. They hold 544 KiB at most. Outside Wasm it does nothing.

#![cfg(any(target_family = "wasm", test))]
#![deny(missing_docs)]
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

/// Small blocks have a multiple of this size, and there is a list for each.
const STEP: usize = 16;
const LISTS: usize = 16;
/// Of every small block. It is enough for any type of the canonical ABI.
const ALIGNMENT: usize = 8;
/// A block that is freed beyond these goes back to the standard allocator, where any size can use it.
const MAX_LENGTH: u32 = 256;

/// Free blocks of one size. Each starts with the address of the next.
struct List {
    first: Cell<*mut u8>,
    length: Cell<u32>,
}

thread_local! {
    static FREE: [List; LISTS] =
        const { [const { List { first: Cell::new(ptr::null_mut()), length: Cell::new(0) } }; LISTS] };
}

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// The list that serves a small block. Every layout that it serves fits [`block_of`] that list.
fn list_for(layout: Layout) -> Option<usize> {
    Some(layout.size().wrapping_sub(1) / STEP).filter(|&list| list < LISTS && layout.align() <= ALIGNMENT)
}

fn block_of(list: usize) -> Layout {
    Layout::from_size_align((list + 1) * STEP, ALIGNMENT).expect("it is small")
}

// SAFETY: a layout decides whether its block is small, so a block is freed as it was made. A small one always comes
// from `System` with the layout of its list, and is on that list only while it has no owner.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's layout has a size.
        let Some(list) = list_for(layout) else { return unsafe { System.alloc(layout) } };
        FREE.with(|free| {
            let (List { first, length }, block) = (&free[list], free[list].first.get());
            if block.is_null() {
                // SAFETY: no list is for a size of zero.
                return unsafe { System.alloc(block_of(list)) };
            }
            // SAFETY: `dealloc` wrote this address, and nothing has owned the block since.
            first.set(unsafe { block.cast::<*mut u8>().read() });
            length.set(length.get() - 1);
            block
        })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `System` made a block that is not small with this layout.
        let Some(list) = list_for(layout) else { return unsafe { System.dealloc(block, layout) } };
        FREE.with(|free| {
            let List { first, length } = &free[list];
            if length.get() >= MAX_LENGTH {
                // SAFETY: `System` made it with this layout.
                return unsafe { System.dealloc(block, block_of(list)) };
            }
            // SAFETY: the block is now ours, and has the size and alignment for an address.
            unsafe { block.cast::<*mut u8>().write(first.replace(block)) };
            length.set(length.get() + 1);
        });
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's layout has a size, and a new block has room for it.
        unsafe {
            if list_for(layout).is_none() {
                return System.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller owns `old`, and vouches for `size` at this alignment. A new block overlaps no other.
        unsafe {
            let wanted = Layout::from_size_align_unchecked(size, layout.align());
            match (list_for(layout), list_for(wanted)) {
                (None, None) => return System.realloc(old, layout, size),
                (from, to) if from == to => return old,
                _ => {}
            }
            let new = self.alloc(wanted);
            if !new.is_null() {
                new.copy_from_nonoverlapping(old, size.min(layout.size()));
                self.dealloc(old, layout);
            }
            new
        }
    }
}

#[cfg(test)]
mod tests;
