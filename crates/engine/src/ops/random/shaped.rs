//! Distributions that are functions of the uniform, the exponential or the normal one; and the gamma distribution.

use std::f64::consts::PI;

use tenon_cpu::pointwise as function;
use tenon_cpu::random::{Distribution, Gamma};

use super::draw::{Draws, flat};
use crate::dispatch::evaluate;
use crate::ops::prelude::*;

/// Replaces the elements of `target` with what `shape` makes of `draws`.
fn overwrite(
    call: Call,
    target: &Tensor,
    draws: impl Fn() -> Draws,
    shape: impl Fn(Tensor) -> Result<Tensor>,
) -> Result<()> {
    call.in_place(target, &mut |call, target| {
        let plain = Options::default().with_device(target.device());
        let shaped = || shape(draws().create(Call::named("draw"), target.sizes(), plain)?)?.to_dtype(target.dtype());
        flat(call.composed([target], shaped)?)
    })
}

/// Fills `input` with draws from the Cauchy distribution, half of which lie within `sigma` of the `median`.
#[op]
pub fn cauchy_(
    call: Call,
    input: &Tensor,
    #[default(0.0)] median: f64,
    #[default(1.0)] sigma: f64,
    #[default(None)] generator: Option<&Generator>,
) -> Result<()> {
    check::float(input, "input")?;
    ensure!(sigma > 0.0, Argument, "sigma must be positive, not {sigma}");
    // In f32 the angles beside a pole would be too few for the tails.
    let angles = || Draws::new(Distribution::Uniform { low: -PI / 2.0, high: PI / 2.0 }, DType::F64, generator);
    overwrite(call, input, angles, |angles| (angles.tan()? * sigma)? + median)
}

/// Fills `input` with numbers whose logarithms are normal, with that `mean` and standard deviation `std`.
#[op]
pub fn log_normal_(
    call: Call,
    input: &Tensor,
    #[default(1.0)] mean: f64,
    #[default(2.0)] std: f64,
    #[default(None)] generator: Option<&Generator>,
) -> Result<()> {
    check::float(input, "input")?;
    ensure!(std > 0.0, Argument, "the standard deviation must be positive, not {std}");
    let logarithms = || Draws::new(Distribution::Normal { mean, std }, input.dtype().widened(), generator);
    overwrite(call, input, logarithms, |logarithms| logarithms.exp())
}

/// Fills `input` with the numbers of trials up to a first success, which has the probability `p`.
#[op]
pub fn geometric_(call: Call, input: &Tensor, p: f64, #[default(None)] generator: Option<&Generator>) -> Result<()> {
    ensure!(input.dtype().is_float() || input.dtype().is_integer(), DType, "{input:?} cannot hold counts");
    ensure!(p > 0.0 && p < 1.0, Argument, "p must lie between 0 and 1, but is {p}");
    let waits = || Draws::new(Distribution::Exponential { rate: -(-p).ln_1p() }, DType::F64, generator);
    overwrite(call, input, waits, |waits| waits.ceil())
}

/// Draws from the gamma distributions with the shapes `input` and the rate 1. The gradient is that of a draw which
/// keeps its share of the distribution below it.
#[op(name = "_standard_gamma")]
pub fn standard_gamma(call: Call, input: &Tensor, #[default(None)] generator: Option<&Generator>) -> Result<Tensor> {
    check::float(input, "input")?;
    let kernel = Gamma(Generator::source(generator));
    let draws = call.primitive(&kernel, [input]).widened().output(input.sizes(), input.dtype())?;
    draws.gradient(Keep::INPUTS | Keep::OUTPUTS, |b, _| {
        let shapes = b.input(0)?;
        let draws = b.output(0)?;
        let slopes = || evaluate(&function::GAMMA_DRAW_SLOPE, &[&shapes, &draws]);
        let refusal = |_: &Backward<'_>, _| Err(error!(Autograd, "a gamma draw has no second derivative"));
        b.grad * Call::named("standard_gamma").composed([&shapes], slopes)?.gradient(Keep::NOTHING, refusal)
    })
}
