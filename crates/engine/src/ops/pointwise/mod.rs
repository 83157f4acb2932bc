//! Functions of corresponding elements.

mod activation;
mod arithmetic;
mod compare;
mod complex;
mod exponential;
mod select;

pub use activation::*;
pub use arithmetic::*;
pub use compare::*;
pub use complex::*;
pub use exponential::*;
pub use select::*;
