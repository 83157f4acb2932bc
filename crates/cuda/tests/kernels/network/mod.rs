//! The network family.

mod loss;
mod optimizer;
mod pool;
mod recurrent;
mod resample;
mod window;

use tenon_core::DType;

use crate::harness::{Array, Dice};

/// Each element is one of `values`.
fn drawn_from(dice: &mut Dice, values: &[f64], dtype: DType, sizes: &[i64]) -> Array {
    Array::from_fn(dtype, sizes, |_| values[dice.below(values.len())])
}

/// The largest finite value, and the smallest normal one.
fn range_of(dtype: DType) -> (f64, f64) {
    if dtype == DType::F32 { (f32::MAX.into(), f32::MIN_POSITIVE.into()) } else { (f64::MAX, f64::MIN_POSITIVE) }
}
