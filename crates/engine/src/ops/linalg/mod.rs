//! Linear algebra. Matrices are the last two dimensions, and those before them a batch.

mod vector_norm;

pub use vector_norm::*;
