//! Reductions over any set of dimensions.

mod driver;
mod monoid;

pub use driver::Reduce;
pub use monoid::{MAX, MIN, Monoid, PRODUCT, SUM};
