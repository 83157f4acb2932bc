//! Filling a tensor with initial weights, by PyTorch's formulas. None of these is recorded for gradients.
//!
//! A weight is `[outputs, inputs, ..window]`. Without a generator they draw from the process-wide one.

use std::f64::consts::SQRT_2;

use tenon_core::{DType, Result, bail, ensure};
use tenon_engine::context::no_grad;
use tenon_engine::{Generator, Tensor, ops};

/// Which side of a layer keeps its variance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fan {
    /// That of the activations.
    In,
    /// That of the gradients.
    Out,
}

impl Fan {
    fn of(self, weight: &Tensor) -> Result<f64> {
        let &[outputs, inputs, ref window @ ..] = weight.sizes() else {
            bail!(Shape, "the weight {weight:?} has fewer than 2 dimensions")
        };
        let channels = if self == Fan::In { inputs } else { outputs };
        Ok(window.iter().fold(channels as f64, |fan, &size| fan * size as f64).max(1.0))
    }
}

/// The gain that suits an activation: `linear`, `sigmoid`, `tanh`, `relu`, `selu`, or `leaky_relu` with its `slope`.
pub fn gain(activation: &str, slope: f64) -> Result<f64> {
    Ok(match activation {
        "linear" | "sigmoid" => 1.0,
        "tanh" => 5.0 / 3.0,
        "relu" => SQRT_2,
        "leaky_relu" => SQRT_2 / slope.hypot(1.0),
        "selu" => 0.75,
        _ => bail!(Argument, "{activation:?} is none of linear, sigmoid, tanh, relu, leaky_relu and selu"),
    })
}

fn uniform(weight: &Tensor, deviation: f64, generator: Option<&Generator>) -> Result<()> {
    let bound = deviation * 3f64.sqrt();
    no_grad(|| weight.uniform_with_(-bound, bound, generator))
}

fn normal(weight: &Tensor, deviation: f64, generator: Option<&Generator>) -> Result<()> {
    no_grad(|| weight.normal_with_(0.0, deviation, generator))
}

fn xavier(weight: &Tensor, gain: f64) -> Result<f64> {
    Ok(gain * (2.0 / (Fan::In.of(weight)? + Fan::Out.of(weight)?)).sqrt())
}

/// Uniform, with the deviation `gain × √(2 / (fan_in + fan_out))`.
pub fn xavier_uniform(weight: &Tensor, gain: f64, generator: Option<&Generator>) -> Result<()> {
    uniform(weight, xavier(weight, gain)?, generator)
}

/// Normal, with that deviation.
pub fn xavier_normal(weight: &Tensor, gain: f64, generator: Option<&Generator>) -> Result<()> {
    normal(weight, xavier(weight, gain)?, generator)
}

/// Uniform, with the deviation `gain / √fan`.
pub fn kaiming_uniform(weight: &Tensor, gain: f64, fan: Fan, generator: Option<&Generator>) -> Result<()> {
    uniform(weight, gain / fan.of(weight)?.sqrt(), generator)
}

/// Normal, with that deviation.
pub fn kaiming_normal(weight: &Tensor, gain: f64, fan: Fan, generator: Option<&Generator>) -> Result<()> {
    normal(weight, gain / fan.of(weight)?.sqrt(), generator)
}

/// `gain` times orthonormal rows, or columns if those are fewer. All dimensions but the first count as one.
pub fn orthogonal(weight: &Tensor, gain: f64, generator: Option<&Generator>) -> Result<()> {
    Fan::In.of(weight)?;
    let draws = new_draws(weight)?.flatten_with(1, -1)?;
    draws.normal_with_(0.0, 1.0, generator)?;
    let is_wide = draws.sizes()[0] < draws.sizes()[1];
    let (q, r) = if is_wide { draws.t()? } else { draws }.linalg_qr()?;
    // With these signs every such matrix is equally likely.
    let q = (q * r.diagonal()?.sign())?;
    let q = if is_wide { q.t()? } else { q };
    no_grad(|| weight.copy_(&(q * gain)?.reshape(weight.sizes())?))
}

/// Normal with this `mean` and `deviation`, but only from `low` to `high`.
pub fn truncated_normal(
    weight: &Tensor,
    mean: f64,
    deviation: f64,
    low: f64,
    high: f64,
    generator: Option<&Generator>,
) -> Result<()> {
    ensure!(deviation > 0.0, Argument, "the deviation {deviation} is not positive");
    ensure!(low < high, Argument, "nothing lies from {low} to {high}");
    // Shares are only exact near 0, so an upper tail is drawn as its mirror image.
    let scale = if low > mean { -deviation } else { deviation };
    let ends = Tensor::from_slice(&[(low - mean) / scale, (high - mean) / scale], &[2])?;
    let shares = ends.special_log_ndtr()?.exp()?.to_vec::<f64>()?;
    let (least, most) = (shares[0].min(shares[1]), shares[0].max(shares[1]));
    ensure!(least < most, Argument, "the range from {low} to {high} is too narrow, or too far from the mean {mean}");
    let draws = new_draws(weight)?;
    draws.uniform_with_(least, most, generator)?;
    let values = ((draws.special_ndtri()? * scale)? + mean)?.clamp_with(Some(low.into()), Some(high.into()))?;
    no_grad(|| weight.copy_(&values))
}

fn new_draws(weight: &Tensor) -> Result<Tensor> {
    ensure!(weight.dtype().is_float(), DType, "the weight {weight:?} must be a float tensor");
    ops::empty_with(weight.sizes(), weight.options().with_dtype(DType::F64), None)
}
