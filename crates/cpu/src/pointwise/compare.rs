//! Comparison and selection.

use tenon_core::Bool;

use super::{Function, function};

pub static EQUAL: Function = function! {
    #[simd] floats => |a, b| Bool::from(a == b),
    integers | complexes | bool => |a, b| Bool::from(a == b),
};

pub static NOT_EQUAL: Function = function! {
    #[simd] floats => |a, b| Bool::from(a != b),
    integers | complexes | bool => |a, b| Bool::from(a != b),
};

pub static LESS: Function = function! {
    #[simd] floats => |a, b| Bool::from(a < b),
    integers | bool => |a, b| Bool::from(a < b),
};

pub static LESS_OR_EQUAL: Function = function! {
    #[simd] floats => |a, b| Bool::from(a <= b),
    integers | bool => |a, b| Bool::from(a <= b),
};

pub static SELECT: Function = function! {
    #[simd] floats => |condition, a, b| if condition != 0.0 { a } else { b },
    integers | complexes | bool => |condition, a, b| if condition != T::default() { a } else { b },
};
