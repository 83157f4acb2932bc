//! Coin flips, counts and weighted choices.

use tenon_cpu::random::{Bernoulli, Binomial, Distribution, Multinomial, Poisson};

use super::draw::{Draws, flat, overwrite};
use crate::ops::prelude::*;

/// PyTorch's limit.
const MOST_CATEGORIES: i64 = 1 << 24;

fn check_real(input: &Tensor) -> Result<()> {
    ensure!(!input.dtype().is_complex(), DType, "{input:?} is complex");
    Ok(())
}

fn coin_flips(input: &Tensor, probability: f64, generator: Option<&Generator>) -> Result<Draws> {
    check_real(input)?;
    ensure!((0.0..=1.0).contains(&probability), Argument, "{probability} is not a probability");
    Ok(Draws::new(Distribution::Bernoulli { probability }, input.dtype(), generator))
}

/// Each element is 1 with the probability in `input`, and otherwise 0.
#[op(out)]
pub fn bernoulli(call: Call, input: &Tensor, #[default(None)] generator: Option<&Generator>) -> Result<Tensor> {
    check::float(input, "input")?;
    let kernel = Bernoulli(Generator::source(generator));
    let dtype = call.destination_dtype().unwrap_or(input.dtype());
    flat(call.primitive(&kernel, [input]).widened().output(input.sizes(), dtype)?)
}

/// A tensor like `input` in which each element is 1 with the probability `p`, and otherwise 0.
#[op(name = "bernoulli.p")]
pub fn bernoulli_scalar(
    call: Call,
    input: &Tensor,
    p: f64,
    #[default(None)] generator: Option<&Generator>,
) -> Result<Tensor> {
    let draws = coin_flips(input, p, generator)?;
    flat(call.primitive(&draws.kernel, [input]).strided().output(input.sizes(), input.dtype())?)
}

/// Sets each element to 1 with the probability `p`, and otherwise to 0.
#[op(name = "bernoulli_.float")]
pub fn bernoulli_(
    call: Call,
    input: &Tensor,
    #[default(0.5)] p: f64,
    #[default(None)] generator: Option<&Generator>,
) -> Result<()> {
    coin_flips(input, p, generator)?.overwrite(call, input)
}

/// Sets each element to 1 with its probability in `p`, which is broadcast, and otherwise to 0.
#[op(name = "bernoulli_.Tensor")]
pub fn bernoulli_tensor_(
    call: Call,
    input: &Tensor,
    p: &Tensor,
    #[default(None)] generator: Option<&Generator>,
) -> Result<()> {
    check_real(input)?;
    check::float(p, "p")?;
    let probabilities = p.detach()?.to_dtype(p.dtype().widened())?.expand(input.sizes())?;
    overwrite(call, &Bernoulli(Generator::source(generator)), input, Some(&probabilities))
}

/// Counts from the Poisson distributions whose means are `input`, in its dtype.
#[op]
pub fn poisson(call: Call, input: &Tensor, #[default(None)] generator: Option<&Generator>) -> Result<Tensor> {
    check::float(input, "input")?;
    let kernel = Poisson(Generator::source(generator));
    flat(call.primitive(&kernel, [input]).widened().output(input.sizes(), input.dtype())?)
}

/// The successes among `count` trials that each have the probability `prob`. The two are broadcast together, and have
/// the result's dtype. There is no gradient.
#[op]
pub fn binomial(
    call: Call,
    count: &Tensor,
    prob: &Tensor,
    #[default(None)] generator: Option<&Generator>,
) -> Result<Tensor> {
    check::float(count, "count")?;
    check::same_dtype(count, prob)?;
    let sizes = broadcast_sizes(count.sizes(), prob.sizes())?;
    let kernel = Binomial(Generator::source(generator));
    let operands = [count.expand(&sizes)?, prob.expand(&sizes)?];
    call.primitive(&kernel, &operands).widened().output(&sizes, count.dtype())?.no_gradient()
}

/// `num_samples` i64 indices, drawn in proportion to the weights in the vector `input` or in each of its rows.
/// Without `replacement` no index repeats, and those of zero weight come only after all the others.
#[op(out)]
pub fn multinomial(
    call: Call,
    input: &Tensor,
    num_samples: i64,
    #[default(false)] replacement: bool,
    #[default(None)] generator: Option<&Generator>,
) -> Result<Tensor> {
    ensure!(matches!(input.rank(), 1 | 2), Shape, "the weights {input:?} are neither a vector nor a matrix");
    check::float(input, "input")?;
    ensure!(num_samples > 0, Argument, "the number of samples must be positive, not {num_samples}");
    let mut sizes = Dims::from_slice(input.sizes());
    let categories = std::mem::replace(&mut sizes[input.rank() - 1], num_samples);
    ensure!(categories <= MOST_CATEGORIES, Limit, "{categories} categories are over the limit of 2^24");
    let needed = if replacement { 1 } else { num_samples };
    ensure!(categories >= needed, Argument, "{num_samples} samples cannot be drawn from {categories} categories");
    let dtype = call.destination_dtype().unwrap_or(DType::I64);
    ensure!(dtype == DType::I64, DType, "the indices must be written to i64, not {dtype}");
    let kernel = Multinomial { source: Generator::source(generator), replacement };
    call.primitive(&kernel, [input]).widened().output(&sizes, dtype)?.no_gradient()
}
