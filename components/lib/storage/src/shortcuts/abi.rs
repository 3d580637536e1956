//! The canonical ABI of the two interfaces, with Latin-1 strings. `build.rs` encodes their types.

#![allow(unsafe_code)]

/// Set in the length of a string that came as UTF-16, so that it is not bytes.
const UTF16: usize = 1 << 31;

/// Has the linker keep the types of one side of an interface, in the section that wit-component reads.
#[doc(hidden)]
#[macro_export]
macro_rules! embed_types {
    ($name:literal, $types:expr) => {
        #[cfg(target_arch = "wasm32")]
        #[allow(dead_code, reason = "only the linker uses it")]
        #[unsafe(link_section = concat!("component-type:usbstack:", $name))]
        static TYPES: [u8; $types.len()] = *$types.first_chunk().unwrap();
    };
}

/// A string's place in memory.
#[derive(Clone, Copy)]
#[repr(C)]
#[doc(hidden)]
pub struct Text {
    pub start: *const u8,
    pub length: usize,
}

impl Text {
    pub const EMPTY: Self = Self { start: std::ptr::dangling::<u16>().cast(), length: 0 };

    /// `None` at an odd address, which this encoding forbids.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        bytes.as_ptr().cast::<u16>().is_aligned().then_some(Self { start: bytes.as_ptr(), length: bytes.len() })
    }

    /// Empty if it is not bytes.
    ///
    /// # Safety
    /// It must be a string that was lowered into this component, and that has no other owner.
    pub unsafe fn into_bytes(self) -> Vec<u8> {
        if self.length == 0 || self.length & UTF16 != 0 {
            return Vec::new();
        }
        // SAFETY: `cabi_realloc` gave this many bytes. It aligned them to 2, which `free` does not look at in Wasm.
        unsafe { Vec::from_raw_parts(self.start.cast_mut(), self.length, self.length) }
    }
}

macro_rules! imports {
    ($interface:ident { $($(#[$name:meta])? fn $function:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)* } in $module:literal, $types:literal) => {
        pub mod $interface {
            #[cfg(target_arch = "wasm32")]
            #[link(wasm_import_module = $module)]
            unsafe extern "C" {
                $($(#[$name])? pub fn $function($($argument: $type),*) $(-> $result)?;)*
            }
            $(
                #[cfg(not(target_arch = "wasm32"))]
                pub unsafe fn $function($(_: $type),*) $(-> $result)? {
                    unreachable!("only a component has imports")
                }
            )*
            embed_types!($types, include_bytes!(concat!(env!("OUT_DIR"), "/", $types)));

            /// A call to this draws the types into the component.
            #[inline(never)]
            pub fn link_types() {
                std::hint::black_box(());
            }
        }
    };
}

imports!(shortcuts {
    #[link_name = "command-cost"]
    fn command_cost() -> u32;
    #[link_name = "allow-pick-up"]
    fn allow_pick_up();
    #[link_name = "pick-up"]
    fn pick_up(answer: *mut super::Text);
    #[link_name = "allow-merging"]
    fn allow_merging();
    #[link_name = "merged-places"]
    fn merged_places(answer: *mut super::Text);
} in "usbstack:extensions/shortcuts@0.1.0", "import-shortcuts");

imports!(parcels {
    #[link_name = "is-kept"]
    fn is_kept() -> u32;
    fn put(start: *const u8, length: usize) -> u64;
    fn hold(parcel: u64, length: usize) -> u32;
    fn release(parcel: u64);
    fn get(parcel: u64, skip: usize, length: usize, answer: *mut super::Text);
} in "usbstack:extensions/parcels@0.1.0", "import-parcels");

pub fn command_cost() -> u32 {
    shortcuts::link_types();
    // SAFETY: it takes no memory. The same holds for each call below that has no comment.
    unsafe { shortcuts::command_cost() }
}

pub fn allow_pick_up() {
    shortcuts::link_types();
    unsafe { shortcuts::allow_pick_up() }
}

/// The string that a call gives.
///
/// # Safety
/// `call` must lower a string into this component, and store its place.
unsafe fn receive(call: impl FnOnce(*mut Text)) -> Vec<u8> {
    let mut answer = Text::EMPTY;
    call(&raw mut answer);
    // SAFETY: the caller promises it.
    unsafe { answer.into_bytes() }
}

pub fn pick_up() -> Vec<u8> {
    // SAFETY: the call gives a string. The same holds for each use of `receive` below.
    unsafe { receive(|answer| shortcuts::pick_up(answer)) }
}

pub fn allow_merging() {
    unsafe { shortcuts::allow_merging() }
}

pub fn merged_places() -> Vec<u8> {
    unsafe { receive(|answer| shortcuts::merged_places(answer)) }
}

pub fn is_kept() -> bool {
    parcels::link_types();
    unsafe { parcels::is_kept() != 0 }
}

pub fn put(bytes: &[u8]) -> Option<u64> {
    let Text { start, length } = Text::of(bytes)?;
    // SAFETY: the call only reads `bytes`.
    Some(unsafe { parcels::put(start, length) }).filter(|parcel| *parcel != 0)
}

pub fn hold(parcel: u64, length: usize) -> bool {
    parcels::link_types();
    unsafe { parcels::hold(parcel, length) != 0 }
}

pub fn release(parcel: u64) {
    unsafe { parcels::release(parcel) }
}

pub fn get(parcel: u64, skip: usize, length: usize) -> Vec<u8> {
    unsafe { receive(|answer| parcels::get(parcel, skip, length, answer)) }
}
