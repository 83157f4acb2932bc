//! Functions of corresponding elements.

mod activation;
mod arithmetic;
mod bitwise;
mod classify;
mod compare;
mod complex;
mod division;
mod exponential;
mod extremum;
mod power;
mod rectifier;
mod rounding;
mod select;
mod sign;
mod smooth;
mod special;
mod trigonometric;

pub use activation::*;
pub use arithmetic::*;
pub use bitwise::*;
pub use classify::*;
pub use compare::*;
pub use complex::*;
pub use division::*;
pub use exponential::*;
pub use extremum::*;
pub use power::*;
pub use rectifier::*;
pub use rounding::*;
pub use select::*;
pub use sign::*;
pub use special::*;
pub use trigonometric::*;
