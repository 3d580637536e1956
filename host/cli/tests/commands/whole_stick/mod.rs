//! `dump`, `flash` and `format --table`, judged by ddrescue, the packers and util-linux.

mod dump;
mod flash;
mod table;

use usbstack_testkit::noise;

use crate::common::{Desk, IMAGE};

const MIB: usize = 1 << 20;

/// A stick that is full of noise, so that no byte is right by chance.
fn noisy(mebibytes: usize) -> Desk {
    let desk = Desk::new(0, &["true"]);
    desk.write(IMAGE, &noise(16, mebibytes * MIB));
    desk
}
