//! What is checked, and on what. `docs/checking.md` has the same table.

use serde::{Deserialize, Serialize};

use Target::*;

/// Eight places for each kind of fault.
pub const FAULT_TRIALS: u32 = 24;

/// What a driver gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Volume,
    /// `block`, made of `block`.
    Layer,
    /// `block`, made of a device.
    Transport,
    Reports,
    Gamepad,
    Serial,
}

/// How often a rule is tried, and what changes each time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trials {
    One,
    Faults,
    Mutations,
    /// The host plays these two, on the device.
    DeviceFaults,
    DeviceMutations,
}

pub struct Rule {
    pub name: Name,
    pub targets: &'static [Target],
    pub trials: Trials,
    pub says: &'static str,
}

const STORAGE: &[Target] = &[Volume, Layer, Transport];
const ON_BLOCKS: &[Target] = &[Volume, Layer];
const PERIPHERALS: &[Target] = &[Reports, Gamepad, Serial];
const ON_DEVICES: &[Target] = &[Transport, Reports, Gamepad, Serial];
const ALL: &[Target] = &[Volume, Layer, Transport, Reports, Gamepad, Serial];

macro_rules! rules {
    ($($name:ident $targets:expr, $trials:ident, $says:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Name {
            $($name),*
        }

        /// In the order in which they are tried. The first also finds out whether the disk or device is the driver's.
        pub const RULES: &[Rule] = &[$(Rule { name: Name::$name, targets: $targets, trials: Trials::$trials, says: $says }),*];
    };
}

rules! {
    Open ALL, One, "it opens what is its own, again after a drop, and describes it soundly";
    NotMine ON_BLOCKS, One, "a blank disk, and a format that it does not know, are `unrecognized`";
    Cursors &[Volume], One, "each page's cursor is greater than the last, and gives the same page again";
    Entries &[Volume], One, "a folder lists each name once, without damage, . and .., and folders have the size 0";
    Ids &[Volume], One, "`stat` and `lookup` agree with the listing, and a missing name is `not-found`";
    Contents &[Transport], One, "the disk has the size and the bytes of the image";
    Reads ALL, One, "a read gives no more than it may, and short and long reads give the same bytes";
    Forms STORAGE, One, "every form gives the same bytes, and `held` comes only when it is asked for";
    EndOfFile &[Volume], One, "a file ends at its size, and a read there or of no bytes is empty";
    Hints STORAGE, One, "a hint changes no answer, and a bad one is no error";
    Waiting PERIPHERALS, One, "a listing waits for a new device as long as it is asked to";
    Echo &[Serial], One, "a port that sends back what it gets loses and repeats no byte";
    BadArguments ALL, One, "a bad argument gives the right error, and no trap";
    ReadOnly STORAGE, One, "without `write`, a call that would write gives `read-only`, and none gets through";
    AnswersBelow ON_BLOCKS, One, "short reads from below, in any form, change nothing";
    FaultsBelow ON_BLOCKS, Faults, "a read that fails below gives an error or the right answer";
    Mutations ON_BLOCKS, Mutations, "a damaged disk causes no trap, no endless call and no malformed answer";
    DeviceFaults ON_DEVICES, DeviceFaults, "a stall, a bus error or an unplug gives an error or the right answer";
    DeviceMutations ON_DEVICES, DeviceMutations, "a device's damaged replies cause no trap, no endless call and no malformed answer";
    Writes STORAGE, One, "what is written reads back, and is on the medium after `flush`";
    WriteFaults ON_BLOCKS, Faults, "a write that fails below is reported by `flush` at the latest, or made good";
}

impl Name {
    /// Whether it needs a scratch copy of the image.
    pub fn writes(self) -> bool {
        matches!(self, Self::Writes | Self::WriteFaults)
    }
}

/// Such as `end-of-file`.
impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&usbstack_app::kind_name(self))
    }
}
