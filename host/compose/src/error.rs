/// Why a stack cannot be composed or may not run, in one line.
/// It can quote a component's own names, so escape it before printing.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    remedy: Option<Remedy>,
}

/// What the caller could do about an [`Error`]. A program can say how its user does that.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// Call [`Composer::trust`](crate::Composer::trust) with this package.
    Trust(String),
    /// Call [`Composer::dep`](crate::Composer::dep) with this package.
    Supply(String),
}

impl Error {
    pub(crate) fn new(message: String) -> Self {
        Self { message, remedy: None }
    }

    pub(crate) fn with(self, remedy: Option<Remedy>) -> Self {
        Self { remedy, ..self }
    }

    /// `None` if the fault must be mended in the composition or in a component.
    pub fn remedy(&self) -> Option<&Remedy> {
        self.remedy.as_ref()
    }
}

/// An error and its causes, on one line.
pub(crate) fn chain(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}")).replace('\n', " ")
}
