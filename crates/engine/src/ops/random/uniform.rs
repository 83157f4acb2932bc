//! The uniform and exponential distributions.

use tenon_cpu::random::Distribution;

use super::draw::{Draws, check_inexact};
use crate::ops::prelude::*;

fn uniform_draws(dtype: DType, low: f64, high: f64, generator: Option<&Generator>) -> Result<Draws> {
    check_inexact(dtype)?;
    ensure!(low <= high && (high - low).is_finite(), Argument, "there is no uniform distribution from {low} to {high}");
    [low, high, high - low].into_iter().try_for_each(|value| Scalar::from(value).check_fits(dtype).map(drop))?;
    Ok(Draws::new(Distribution::Uniform { low, high }, dtype, generator))
}

/// Uniform random numbers from 0 up to 1, which is left out; f32 by default.
#[op(out, impure)]
pub fn rand(call: Call, size: &[i64], options: Options) -> Result<Tensor> {
    call.rand_using(size, None, options)
}

/// `rand`, drawn from `generator`.
#[op(name = "rand.generator", out)]
pub fn rand_using(call: Call, size: &[i64], generator: Option<&Generator>, options: Options) -> Result<Tensor> {
    uniform_draws(options.dtype.unwrap_or(DType::F32), 0.0, 1.0, generator)?.create(call, size, options)
}

/// `rand` in a tensor like `input`.
#[op(impure)]
pub fn rand_like(
    call: Call,
    input: &Tensor,
    options: Options,
    #[default(None)] memory_format: Option<MemoryFormat>,
) -> Result<Tensor> {
    call.rand_like_using(input, None, options, memory_format)
}

/// `rand` in a tensor like `input`, drawn from `generator`.
#[op(name = "rand_like.generator")]
pub fn rand_like_using(
    call: Call,
    input: &Tensor,
    generator: Option<&Generator>,
    options: Options,
    #[default(None)] memory_format: Option<MemoryFormat>,
) -> Result<Tensor> {
    let draws = uniform_draws(options.dtype.unwrap_or(input.dtype()), 0.0, 1.0, generator)?;
    draws.create_like(call, input, options, memory_format)
}

/// Fills `input` with uniform random numbers from `from` up to `to`, which is left out.
#[op]
pub fn uniform_(
    call: Call,
    input: &Tensor,
    #[default(0.0)] from: f64,
    #[default(1.0)] to: f64,
    #[default(None)] generator: Option<&Generator>,
) -> Result<()> {
    uniform_draws(input.dtype(), from, to, generator)?.overwrite(call, input)
}

/// Fills `input` with draws from the exponential distribution with the rate `lambd`.
#[op]
pub fn exponential_(
    call: Call,
    input: &Tensor,
    #[default(1.0)] lambd: f64,
    #[default(None)] generator: Option<&Generator>,
) -> Result<()> {
    check::float(input, "input")?;
    ensure!(lambd > 0.0, Argument, "the rate must be positive, not {lambd}");
    Draws::new(Distribution::Exponential { rate: lambd }, input.dtype(), generator).overwrite(call, input)
}
