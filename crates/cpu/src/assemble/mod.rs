//! Kernels that put tensors together from pieces.

mod concatenate;
mod pad;
mod repeat;
mod triangle;

pub use concatenate::Concatenate;
pub use pad::{Border, Pad, Run};
pub use repeat::RepeatIndices;
pub use triangle::{Triangle, TriangleIndices};
