//! Activation functions and their derivatives.

use super::{Function, function};

pub static RELU: Function = function! {
    #[simd] floats => |x| if x < 0.0 { 0.0 } else { x },
    integers => |x| x.max(0),
};
