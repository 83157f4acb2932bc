//! Making, filling, copying and converting tensors.

mod convert;
mod fill;
mod range;
mod triangle;
mod window;

pub use convert::*;
pub use fill::*;
pub use range::*;
pub use triangle::*;
pub use window::*;
