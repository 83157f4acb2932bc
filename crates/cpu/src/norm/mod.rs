//! p-norms of vectors and of their differences.
//!
//! Totals are kept in f64, so the squares of f32 elements neither overflow nor lose their small terms.
//! Where other powers do, the vector is totalled again in units of its own size.

mod cosine;
mod distance;
mod euclidean;
mod order;
mod vector;

pub use cosine::Cosines;
pub use distance::{Distances, DistancesWithin};
pub use euclidean::EuclideanDistances;
pub use vector::Norm;
