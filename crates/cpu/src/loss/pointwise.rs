//! Losses between corresponding elements.

use crate::pointwise::{Function, function};

pub static SQUARED_ERROR: Function = function! {
    #[simd] floats => |x, y| (x - y) * (x - y),
};

/// A parabola up to a distance of `knee`, and from there a line of the given `slope`.
pub static HUBER: Function = function! {
    #[simd] floats => |x, y; knee, slope, curvature| {
        let distance = (x - y).abs();
        if distance < knee { 0.5 * curvature * distance * distance } else { slope * (distance - 0.5 * knee) }
    },
};

/// Logarithms stop at -100, so that a certain and wrong prediction has a finite loss.
pub static BINARY_CROSS_ENTROPY: Function = function! {
    floats => |p, y| (y - 1.0) * (-p).ln_1p().max(-100.0) - y * p.ln().max(-100.0),
};

pub static SQUARED_ERROR_SLOPE: Function = function! {
    #[simd] floats => |grad, x, y| 2.0 * (x - y) * grad,
};
