//! Applying a dropout mask.

use super::{Function, function};

pub static MASKED_SCALE: Function = function! {
    #[simd] floats => |x, kept; scale| x * (kept * scale),
    complexes => |x, kept; scale| x * (kept.re * scale.re),
};
