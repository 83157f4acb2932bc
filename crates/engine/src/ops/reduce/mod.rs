//! Folding dimensions, and scanning along them.

mod sum;

pub use sum::*;
