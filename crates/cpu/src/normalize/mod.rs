//! Standardizing elements, then scaling and shifting each channel.
//!
//! Layer, RMS, group and instance norm standardize contiguous runs, and are one kernel. Batch norm standardizes a
//! channel across the batch. Deviations are always taken from a mean that was found first, while the elements are
//! still in the cache, so a large mean costs neither digits nor a pass over memory.

mod batch;
mod channels;
mod group;

pub use batch::{BatchMoments, BatchNorm, BatchNormBackward};
pub use group::{GroupNorm, GroupNormBackward, Grouping};
use tenon_core::memory::{self, Scratch};
use tenon_core::{Input, Result};

use crate::real::Real;

/// One value for each channel: the caller's, or a neutral one.
enum PerChannel<'a, T> {
    Given(&'a [T]),
    Neutral(Scratch<T>),
}

impl<'a, T: Real> PerChannel<'a, T> {
    fn new(input: Option<Input<'a>>, neutral: T, channels: usize) -> Result<Self> {
        let Some(input) = input else {
            let mut values = memory::scratch(channels)?;
            values.fill(neutral);
            return Ok(PerChannel::Neutral(values));
        };
        Ok(PerChannel::Given(input.slice()))
    }

    fn values(&self) -> &[T] {
        match self {
            PerChannel::Given(values) => values,
            PerChannel::Neutral(values) => values,
        }
    }
}

/// The sums down the columns of row-major `partials`.
fn column_totals<T: Real>(partials: &[T], columns: usize) -> Result<Scratch<f64>> {
    let mut totals = memory::zeroed::<f64>(columns)?;
    for row in partials.chunks_exact(columns) {
        totals.iter_mut().zip(row).for_each(|(total, partial)| *total += partial.cast::<f64>());
    }
    Ok(totals)
}

fn narrow_into<T: Real>(values: &mut [T], totals: &[f64]) {
    values.iter_mut().zip(totals).for_each(|(value, &total)| *value = T::from_scalar(total.into()));
}
