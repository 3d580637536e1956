//! Statistics, plots and pages for the benchmarks. Nothing here measures.

mod axis;
mod page;
mod plot;
mod rounds;
mod section;
mod target;

pub use axis::Axis;
pub use page::{Report, literal};
pub use plot::{Bar, Line, Plot};
pub use rounds::{Estimate, Rounds, fit_line, quantile, rounded, sorted};
pub use section::{Case, Samples, Section};
pub use target::{Bound, Target};
