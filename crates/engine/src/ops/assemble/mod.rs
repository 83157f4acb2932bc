//! Putting tensors together from pieces.

mod concatenate;

pub use concatenate::*;
