//! Discrete Fourier transforms.

mod frequency;
mod many_dimensional;
mod one_dimensional;
mod primitive;
mod request;
mod short_time;

pub use frequency::*;
pub use many_dimensional::*;
pub use one_dimensional::*;
pub use primitive::*;
pub use request::FftNorm;
pub use short_time::*;
