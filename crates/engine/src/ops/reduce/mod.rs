//! Folding dimensions, and scanning along them.

mod cumulative;
mod extreme;
mod fold;
mod logical;
mod product;
mod softmax;
mod sum;
mod variance;

pub use cumulative::*;
pub use extreme::*;
pub(crate) use fold::last_size;
pub use logical::*;
pub use product::*;
pub use softmax::*;
pub use sum::*;
pub use variance::*;
