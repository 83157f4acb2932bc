//! Matrix products.
//!
//! One register-tiled kernel serves every dtype and instruction set. It reads the left operand where it lies and
//! the right one from packed panels, which a caller may produce itself: convolution packs them from an image.

mod batched;
mod gemm;
mod matrix;
mod micro;
mod narrow;

pub use batched::BatchedMatmul;
pub use gemm::{Packed, Panels, Start, multiply, multiply_panels};
pub use matrix::{Matrix, MatrixMut};
pub use micro::Number;

#[cfg(test)]
mod tests;
