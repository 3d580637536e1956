//! Between Wasmtime's bindings of the storage types and the drivers' own.

use usbstack_storage as own;
use usbstack_storage::names as own_names;

use super::names::exports::usbstack::extensions::names as wire_names;
use super::wire;

/// Converts a record: the first fields as they are, and the others through their expressions.
macro_rules! record {
    ($from:ident => $to:ident::$name:ident { $($same:ident),* $(; $($field:ident: $value:expr),*)? }) => {
        impl From<$from::$name> for $to::$name {
            fn from($from::$name { $($same,)* $($($field),*)? }: $from::$name) -> Self {
                Self { $($same,)* $($($field: $value),*)? }
            }
        }
    };
}

macro_rules! cases {
    ($from:ident => $to:ident::$name:ident { $($case:ident)* }) => {
        impl From<$from::$name> for $to::$name {
            fn from(value: $from::$name) -> Self {
                match value { $($from::$name::$case => Self::$case),* }
            }
        }
    };
}

macro_rules! both_ways {
    ($from:ident => $to:ident) => {
        cases!($from => $to::EntryKind { File Directory });
        record!($from => $to::Timestamp { seconds, nanoseconds, utc_offset });
        record!($from => $to::Times {
            ; created: created.map(Into::into), modified: modified.map(Into::into), accessed: accessed.map(Into::into)
        });

        impl From<$from::Attributes> for $to::Attributes {
            fn from(value: $from::Attributes) -> Self {
                let pairs = [
                    ($from::Attributes::READ_ONLY, Self::READ_ONLY),
                    ($from::Attributes::HIDDEN, Self::HIDDEN),
                    ($from::Attributes::SYSTEM, Self::SYSTEM),
                    ($from::Attributes::ARCHIVE, Self::ARCHIVE),
                ];
                pairs.into_iter().filter(|(flag, _)| value.contains(*flag)).fold(Self::empty(), |all, (_, flag)| all | flag)
            }
        }
    };
}

both_ways!(own => wire);
both_ways!(wire => own);

record!(own => wire::Selector { drive, unit, partition });
record!(own => wire::OpenOptions { write, max_transfer });
record!(own => wire::DiskId { drive, unit, partition });
record!(own => wire::FileRange { file, offset, length });

cases!(wire => own::ErrorKind {
    NoDisk Ambiguous Access Busy Disconnected NoMedium NotReady Timeout Stall Protocol Device Interrupted Unrecognized
    Damaged NotFound Exists NotADirectory IsADirectory NotEmpty InvalidName InvalidArgument ReadOnly NoSpace TooLarge
    Limit Unsupported Other
});
record!(wire => own::Error { message; kind: kind.into() });
record!(wire => own::Entry { id, name, size; kind: kind.into(), attributes: attributes.into(), times: times.into() });
record!(wire => own::Listing { next; entries: each(entries), skipped: each(skipped) });
record!(wire => own::DiskId { drive, unit, partition });
record!(wire => own::DiskInfo { description, start, size, block_size, writable; id: id.into() });
record!(wire => own::VolumeInfo {
    format, label, serial, root, cluster_size, capacity, max_file_size, dirty; disk: disk.into()
});

record!(wire_names => own_names::Details { stored_name, link_target, special; streams: each(streams) });

impl From<wire_names::Features> for own_names::Features {
    fn from(features: wire_names::Features) -> Self {
        Self::from_bits_truncate(features.as_array()[0] as u8)
    }
}

fn each<A, B: From<A>>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}
