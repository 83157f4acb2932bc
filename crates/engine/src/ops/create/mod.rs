//! Making, filling, copying and converting tensors.

mod convert;
mod fill;

pub use convert::*;
pub use fill::*;
