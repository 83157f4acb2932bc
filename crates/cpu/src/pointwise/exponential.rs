//! Exponentials, logarithms and roots.

use super::{Function, function};
use crate::math;

pub static EXP: Function = function! {
    #[simd] f32 => |x| math::exp(x),
    f64 | complexes => |x| x.exp(),
};

pub static LOG: Function = function! {
    floats | complexes => |x| x.ln(),
};

pub static SQRT: Function = function! {
    #[simd] floats => |x| x.sqrt(),
    complexes => |z| z.sqrt(),
};
