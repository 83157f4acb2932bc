//! Putting tensors together from pieces.

mod concatenate;
mod matrix;
mod pad;
mod rearrange;
mod repeat;
mod replace;

pub use concatenate::*;
pub use matrix::*;
pub use pad::*;
pub use rearrange::*;
pub use repeat::*;
pub use replace::*;
