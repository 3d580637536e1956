//! Workloads for any [`FileSystem`](usbstack_storage::FileSystem): a model to compare with, and a walk of hostile bytes.

mod hostile;
mod model;
mod repairs;
mod tree;

pub use hostile::{Reached, reseal, set_checksum, walk};
pub use model::{Promise, Workload};
pub use repairs::{Memory, Readable, assert_kept, faults, readable, repair};
pub use tree::{Files, Tree, tree_of_folder};
