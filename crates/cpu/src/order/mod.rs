//! Sorting, selecting and searching along the last axis. NaN is above every number, and -0 equals 0.

mod key;
mod radix;
mod rows;
mod search;
mod sort;

pub use rows::OrderRows;
pub use search::Search;
pub use sort::Sort;
