//! p-norms of vectors and of their differences.
//!
//! Totals are kept in f64, so the squares of f32 elements neither overflow nor lose their small terms.

mod distance;
mod order;
mod vector;

pub use distance::{Distances, DistancesWithin};
pub use vector::Norm;
