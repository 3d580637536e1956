/// Why a stack cannot be composed or may not run, in one line.
/// It can quote a component's own names, so escape it before printing.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);
