//! `Dropout`.

use crate::ops::nn::{check_probability, compensation};
use crate::ops::prelude::*;

/// ONNX's `Dropout`. If the bool `training_mode` is set it zeroes a share `ratio` (by default 0.5) of the elements and
/// scales up the rest, which `mask` marks. With a `seed`, it draws from that stream and not the process-wide one.
#[op(returns(output, mask), impure)]
pub fn onnx_dropout(
    data: &Tensor,
    #[default(None)] ratio: Option<&Tensor>,
    #[default(None)] training_mode: Option<&Tensor>,
    #[default(None)] seed: Option<i64>,
) -> Result<(Tensor, Tensor)> {
    check::float(data, "data")?;
    let ratio = ratio.map_or(Ok(0.5), |ratio| check::float(ratio, "ratio").and_then(|()| Ok(ratio.item()?.to())))?;
    check_probability(ratio)?;
    let kept = ops::ones_with(data.sizes(), data.options().with_dtype(DType::Bool))?;
    if let Some(mode) = training_mode {
        ensure!(mode.dtype() == DType::Bool, DType, "training_mode must be a bool tensor, but is {mode:?}");
        if mode.item()?.to::<u8>() != 0 {
            kept.bernoulli_with_(1.0 - ratio, seed.map(|seed| Generator::new(seed as u64)).as_ref())?;
            return Ok((data.masked_scale(&kept, compensation(ratio))?, kept));
        }
    }
    Ok((data.copied()?, kept))
}
