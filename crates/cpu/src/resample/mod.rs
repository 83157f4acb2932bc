//! Reading a signal between its samples: on a regular grid, one axis at a time, or at scattered points.

mod blend;
mod filter;
mod pick;
mod points;
mod separable;
mod stencil;
mod taps;

pub use filter::{Filter, Profile};
pub use points::{SamplePoints, SpreadPoints};
pub use separable::Resample;
pub use stencil::{Outside, Sampler};
pub use taps::Taps;
