//! Factorizations and solvers for batches of matrices of f32, f64, c64 and c128.
//!
//! faer takes minutes to compile, so it is instantiated here and nowhere else. This crate is lent its threads as a
//! [`Team`] and does not depend on the other kernels: no edit to them recompiles it.
//!
//! A kernel reads matrices of any strides and writes them **column-major**, so that an `m × n` result is declared
//! as `[.., n, m]`. Its inputs have equal batch sizes. No result depends on the number of threads.

mod batch;
mod dense;
mod kernels;
mod number;
mod small;
mod spectral;
mod team;

pub use batch::Batched;
pub use kernels::*;
pub use team::Team;
