//! SDL's mapping lines, which say which of a pad's buttons, axes and hats is which control.
//!
//! ```
//! use usbstack_pad_mappings::{Control, Input, Mapping};
//!
//! let mapping: Mapping = "03000000790000000600000000000000,My pad,a:b2,leftx:a0,platform:Linux,".parse()?;
//! assert_eq!(mapping.device, Some((0x0079, 0x0006)));
//! assert_eq!((mapping.bindings[0].control, mapping.bindings[0].input), (Control::A, Input::Button(2)));
//! # Ok::<(), usbstack_pad_mappings::BadLine>(())
//! ```

#![deny(missing_docs)]

mod binding;
mod database;
mod mapping;

pub use binding::{Binding, Control, Half, Input};
pub use database::built_in;
pub use mapping::{BadLine, Mapping, parse_lines};
