//! Normalization, attention, recurrence, resampling and losses.

mod grid_sample;
mod pixel_shuffle;
mod resample;
mod upsample;

pub use grid_sample::*;
pub use pixel_shuffle::*;
pub(crate) use resample::*;
pub use upsample::*;
