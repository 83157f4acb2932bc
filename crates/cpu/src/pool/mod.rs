//! Pooling: the largest element or the mean of each of a set of regions, in each plane of a tensor.

mod average;
mod largest;
mod lines;
mod pixels;
mod regions;
mod staged;

pub use average::{AveragePool, AveragePoolAdjoint, Divisor};
pub use largest::{MaxPool, MaxPoolAdjoint};
pub use pixels::{PixelMaxima, PixelMeans, PixelShares};
pub use regions::Regions;
