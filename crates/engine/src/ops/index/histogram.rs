//! Counting how often values occur.

use super::addressing::zeros_view;
use crate::ops::prelude::*;

/// So many narrow integers are widened to indices at a time.
const PIECE: i64 = 1 << 16;

/// For each of `length` bins, the sum of the `weights` of the elements of the vector `values` that are its number plus
/// `lowest`.
fn tally(values: &Tensor, lowest: i64, weights: &Tensor, length: i64) -> Result<Tensor> {
    // Each piece takes a pass over the bins too.
    let piece = if values.dtype() == DType::I64 { values.numel() } else { PIECE.max(length) }.max(1);
    let mut sums = zeros_view(&[length], weights)?;
    for (values, weights) in values.split(piece)?.iter().zip(weights.split(piece)?) {
        let bins = values.to_dtype(DType::I64)?;
        sums = sums.index_add(0, &if lowest == 0 { bins } else { (bins - lowest)? }, &weights)?;
    }
    Ok(sums)
}

/// Each value that an element of one byte can have, in order, and how often `input` has it. That takes no sort, and no
/// index for each element.
pub(super) fn census_of_bytes(input: &Tensor) -> Result<(Tensor, Tensor)> {
    let (lowest, length) = match input.dtype() {
        DType::Bool => (0, 2),
        DType::I8 => (-128, 256),
        _ => (0, 256),
    };
    let ones = ops::ones_with(&[], DType::I64)?.expand(&[input.numel()])?;
    let values = ops::arange_from(lowest, lowest + length)?.to_dtype(input.dtype())?;
    Ok((values, tally(&input.flatten()?, lowest, &ones, length)?))
}

/// How often each of 0, 1, 2... appears in a vector of integers, or the sum of the `weights` of its appearances. The
/// result is at least `minlength` long. Sums are f32 for f32 weights, and otherwise f64.
#[op]
pub fn bincount(
    input: &Tensor,
    #[default(None)] weights: Option<&Tensor>,
    #[default(0)] minlength: i64,
) -> Result<Tensor> {
    ensure!(input.dtype().is_integer(), DType, "{input:?} must be an integer tensor");
    check::rank(input, 1, "input")?;
    ensure!(minlength >= 0, Argument, "minlength {minlength} is negative");
    if input.numel() == 0 {
        return ops::zeros_with(&[minlength], DType::I64);
    }
    let bins = if input.dtype() == DType::U64 { &input.to_dtype(DType::I64)? } else { input };
    let lowest = bins.min()?.item()?.to::<i64>();
    let highest = bins.max()?.item()?.to::<i64>();
    ensure!(lowest >= 0, Argument, "{input:?} holds {lowest}, which is negative");
    let weights = match weights {
        None => ops::ones_with(&[], DType::I64)?.expand(input.sizes())?,
        Some(weights) if weights.dtype() == DType::F32 => weights.clone(),
        Some(weights) => weights.to_dtype(DType::F64)?,
    };
    ensure!(weights.sizes() == input.sizes(), Shape, "the weights {weights:?} do not fit {input:?}");
    tally(bins, 0, &weights, minlength.max(highest.saturating_add(1)))
}

/// How many elements fall in each of `bins` equal parts of the range from `min` to `max`, as the input's dtype. If
/// the two are equal the range is that of the elements. NaN and what lies outside are not counted.
#[op(out)]
pub fn histc(
    call: Call,
    input: &Tensor,
    #[default(100)] bins: i64,
    #[default(0)] min: Scalar,
    #[default(0)] max: Scalar,
) -> Result<Tensor> {
    check::float(input, "input")?;
    check::destination(&call, input.dtype())?;
    ensure!(bins > 0, Argument, "bins must be positive, but is {bins}");
    let values = input.detach()?.flatten()?.to_dtype(input.dtype().widened())?;
    let (mut low, mut high) = (min.to::<f64>(), max.to::<f64>());
    if low == high && values.numel() > 0 {
        (low, high) = (values.min()?.item()?.to(), values.max()?.item()?.to());
    }
    if low == high {
        (low, high) = (low - 1.0, high + 1.0);
    }
    ensure!(low.is_finite() && high.is_finite(), Argument, "the range from {low} to {high} is not finite");
    ensure!(low < high, Argument, "the range from {low} to {high} is empty");

    let [low, high] = [low, high].map(|end| ops::scalar_tensor_with(end, values.options()));
    let (low, high) = (low?, high?);
    let inside = values.ge(&low)?.logical_and(&values.le(&high)?)?;
    let places = (((&values - &low)? * bins)? / (&high - &low))?.to_dtype(DType::I64)?;
    // What lies outside is counted in one more bin.
    let places = inside.choose(&places.clamp_with(Some(0.into()), Some((bins - 1).into()))?, &Tensor::number(bins)?)?;
    places.bincount_with(None, bins)?.narrow(0, 0, bins)?.to_dtype(input.dtype())
}
