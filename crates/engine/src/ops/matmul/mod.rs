//! Products of vectors, matrices and tensors.

mod product;

pub use product::*;
