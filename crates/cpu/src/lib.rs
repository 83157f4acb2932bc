//! The CPU back end: a thread team, drivers that cut strided work into contiguous pieces, and the kernels.
//!
//! Only the contiguous inner loops are generic. No result depends on the number of threads.

pub mod assemble;
pub mod attention;
pub mod bag;
pub mod chain;
pub mod conv;
pub mod index;
pub mod isa;
pub mod loss;
pub mod math;
pub mod matmul;
pub mod norm;
pub mod normalize;
pub mod optimizer;
pub mod order;
pub mod parallel;
pub mod pixels;
pub mod pointwise;
pub mod pool;
pub mod random;
pub mod real;
pub mod recurrent;
pub mod reduce;
pub mod resample;
mod rescaled;
mod runs;
pub mod sequence;
mod spread;
pub mod strided;
pub mod window;
