//! Offering shortcuts to the part above.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use zerocopy::IntoBytes;

pub use super::Ticket;
pub use super::abi::Text;
use super::import;
use crate::{
    Chunk, ErrorKind, Form, MAX_PAYLOAD, Packed, Parcel, Payload, Place, Result, Singleton, WasiTransfer, types,
};

/// Fewer bytes cross sooner as lines.
const LEAST_TO_PICK_UP: usize = 1024;

pub const SHORTCUTS_TYPES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/export-shortcuts"));
pub const PARCELS_TYPES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/export-parcels"));

thread_local! {
    static OPENED_LAST: RefCell<Option<Rc<Opened>>> = const { RefCell::new(None) };
    /// The string that is next to be given, or that is being given.
    static LEFT: RefCell<Option<Parcel>> = const { RefCell::new(None) };
    static MAY_MERGE: Cell<bool> = const { Cell::new(false) };
    static PLACES: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
    static ANSWER: Cell<Text> = const { Cell::new(Text::EMPTY) };
    /// Each with the number of its holds.
    static PARCELS: RefCell<BTreeMap<u64, (Parcel, u64)>> = const { RefCell::new(BTreeMap::new()) };
    static LAST_NUMBER: Cell<u64> = const { Cell::new(0) };
}

/// Exports `shortcuts`, and for a keeper `parcels`.
#[doc(hidden)]
#[macro_export]
macro_rules! export_shortcuts {
    (passes_parcels) => {
        $crate::export_shortcuts!("usbstack:extensions/shortcuts@0.1.0", "export-shortcuts", SHORTCUTS_TYPES, ["pick-up" "merged-places"] {
            "command-cost" command_cost() -> u32;
            "allow-pick-up" allow_pick_up() -> ();
            "pick-up" pick_up() -> *const Text;
            "allow-merging" allow_merging() -> ();
            "merged-places" merged_places() -> *const Text;
        });
    };
    (keeps_parcels) => {
        $crate::export_shortcuts!(passes_parcels);
        $crate::export_shortcuts!("usbstack:extensions/parcels@0.1.0", "export-parcels", PARCELS_TYPES, ["get"] {
            "is-kept" is_kept() -> u32;
            "put" put(start: *const u8, length: usize) -> u64;
            "hold" hold(parcel: u64, length: usize) -> u32;
            "release" release(parcel: u64) -> ();
            "get" get(parcel: u64, skip: usize, length: usize) -> *const Text;
        });
    };
    ($interface:literal, $section:literal, $types:ident, [$($gives_text:literal)*] {
        $($name:literal $function:ident($($argument:ident: $type:ty),*) -> $result:ty;)*
    }) => {
        #[cfg(target_arch = "wasm32")]
        #[allow(unsafe_code, unused_unsafe)]
        const _: () = {
            use $crate::shortcuts::export::{self, Text};
            $crate::embed_types!($section, export::$types);
            $(
                #[unsafe(export_name = concat!($interface, "#", $name))]
                extern "C" fn $function($($argument: $type),*) -> $result {
                    // SAFETY: the arguments are as the canonical ABI gives them.
                    unsafe { export::$function($($argument),*) }
                }
            )*
            $(const _: () = {
                #[unsafe(export_name = concat!("cabi_post_", $interface, "#", $gives_text))]
                extern "C" fn text_was_given(_: *const Text) {
                    export::drop_left();
                }
            };)*
        };
    };
}

/// What `shortcuts` knows of an open disk or volume.
pub(crate) struct Opened {
    command_cost: u32,
    may_leave: Cell<bool>,
}

impl Opened {
    pub fn note(command_cost: u32) -> Rc<Self> {
        let opened = Rc::new(Self { command_cost, may_leave: false.into() });
        OPENED_LAST.set(Some(opened.clone()));
        opened
    }

    fn may_leave(&self, form: Form, length: usize) -> bool {
        self.may_leave.get() && form != Form::Bytes && length >= LEAST_TO_PICK_UP
    }

    /// Answers a `read`, and leaves the bytes if the reader has allowed that.
    pub fn answer(&self, form: Form, chunk: Chunk<WasiTransfer>) -> types::Chunk {
        match chunk {
            Chunk::Bytes(bytes) if self.may_leave(form, bytes.len()) => leave(Payload::Bytes(bytes).into(), form),
            chunk => chunk.into_wire(form),
        }
    }
}

/// Answers a `read` that may leave its bytes.
fn leave(bytes: Parcel, form: Form) -> types::Chunk {
    if bytes.is_empty() || text_of(&bytes).is_none() {
        return Chunk::<WasiTransfer>::Bytes(bytes.bytes().into()).into_wire(form);
    }
    let length = bytes.len() as u32;
    LEFT.set(Some(bytes));
    types::Chunk::Lines(Packed { lines: Vec::new(), length })
}

/// It lasts as long as the parcel.
fn text_of(parcel: &Parcel) -> Option<Text> {
    let Cow::Borrowed(bytes) = parcel.bytes() else { return None };
    Text::of(bytes)
}

/// The data of a `write`: its own, or what its ticket names.
pub(crate) fn receive<S: Singleton>(data: Payload) -> Result<Parcel> {
    match (S::REDEEM, Ticket::of(&data)) {
        (Some(redeem), Some(ticket)) => {
            redeem(ticket).ok_or_else(|| ErrorKind::InvalidArgument.because("a write names data that is not kept"))
        }
        _ => {
            data.checked()?;
            Ok(data.into())
        }
    }
}

pub fn passes_parcels(ticket: Ticket) -> Option<Parcel> {
    import::hold(ticket)
}

pub fn keeps_parcels(Ticket { parcel, range }: Ticket) -> Option<Parcel> {
    PARCELS.with_borrow(|parcels| {
        let (whole, _) = parcels.get(&parcel).filter(|(whole, _)| range.end <= whole.len())?;
        Some(whole.slice(range))
    })
}

pub fn command_cost() -> u32 {
    OPENED_LAST.with_borrow(|opened| opened.as_ref().map_or(0, |opened| opened.command_cost))
}

pub fn allow_pick_up() {
    OPENED_LAST.with_borrow(|opened| opened.iter().for_each(|opened| opened.may_leave.set(true)));
}

pub fn pick_up() -> *const Text {
    ANSWER.set(LEFT.with_borrow(|left| left.as_ref().and_then(text_of)).unwrap_or(Text::EMPTY));
    ANSWER.with(Cell::as_ptr)
}

pub fn allow_merging() {
    MAY_MERGE.set(true);
    PLACES.take();
}

/// Whether this `read` may be merged.
pub(crate) fn take_permission_to_merge() -> bool {
    MAY_MERGE.take()
}

pub(crate) fn leave_places(places: &[Place]) {
    PLACES.set(places.as_bytes().into());
}

pub fn merged_places() -> *const Text {
    LEFT.set(Some(Payload::Bytes(PLACES.take()).into()));
    pick_up()
}

pub fn drop_left() {
    LEFT.take();
}

pub fn is_kept() -> u32 {
    true.into()
}

/// # Safety
/// As for [`Text::into_bytes`].
#[allow(unsafe_code)]
pub unsafe fn put(start: *const u8, length: usize) -> u64 {
    // SAFETY: the caller promises it.
    let bytes = unsafe { Text { start, length }.into_bytes() };
    if bytes.is_empty() || bytes.len() > MAX_PAYLOAD as usize {
        return 0;
    }
    let number = LAST_NUMBER.get() + 1;
    LAST_NUMBER.set(number);
    PARCELS.with_borrow_mut(|parcels| parcels.insert(number, (Payload::Bytes(bytes).into(), 1)));
    number
}

pub fn hold(parcel: u64, length: usize) -> u32 {
    PARCELS.with_borrow_mut(|parcels| {
        let found = parcels.get_mut(&parcel).filter(|(whole, _)| length <= whole.len());
        found.map(|(_, holds)| *holds += 1).is_some().into()
    })
}

pub fn release(parcel: u64) {
    PARCELS.with_borrow_mut(|parcels| match parcels.get_mut(&parcel) {
        Some((_, holds @ 2..)) => *holds -= 1,
        _ => drop(parcels.remove(&parcel)),
    });
}

pub fn get(parcel: u64, skip: usize, length: usize) -> *const Text {
    let part = keeps_parcels(Ticket { parcel, range: skip..skip.saturating_add(length) });
    LEFT.set(part.map(|part| Payload::Bytes(part.bytes().into()).into()));
    pick_up()
}
