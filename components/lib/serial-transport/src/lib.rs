//! What serial transports share.
//!
//! [`Pipes`] moves bytes over two bulk endpoints without losing one. For a chip with a UART and vendor requests,
//! implement [`Chip`], and [`Adapter`] is the whole driver.

#![deny(missing_docs)]

mod adapter;
mod chip;
mod pipes;
mod rate;
mod writer;

pub use adapter::{Adapter, AdapterPort};
pub use chip::{Chip, Control, dtr_rts_bits, parity_code, stop_bits_code};
pub use pipes::Pipes;
pub use rate::nearest_rate;
