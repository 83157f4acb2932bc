//! The frequencies of a transform's bins, and their order.

use crate::ops::prelude::*;

/// The frequencies of the bins `numbers` of a transform of `n` samples that are `d` apart.
fn frequencies(n: i64, d: f64, options: Options, numbers: impl FnOnce(Options) -> Result<Tensor>) -> Result<Tensor> {
    ensure!(n >= 0, Argument, "the number of points {n} is negative");
    let dtype = options.dtype.unwrap_or(DType::F32);
    ensure!(dtype.is_inexact(), DType, "frequencies cannot be held in {dtype}");
    let numbers = numbers(Options::from(DType::F64).with_device(options.device))?;
    options.finish((numbers / (n as f64 * d))?.to_dtype(dtype)?)
}

/// The frequency of each bin of `fft_fft`, for `n` samples that are `d` apart: 0, the positive ones, the negative ones.
#[op(out)]
pub fn fft_fftfreq(n: i64, #[default(1.0)] d: f64, options: Options) -> Result<Tensor> {
    frequencies(n, d, options, |exact| (ops::arange_with(n, exact)? - n / 2)?.fft_ifftshift())
}

/// The frequencies of the `n / 2 + 1` bins of `fft_rfft`, for `n` samples that are `d` apart.
#[op(out)]
pub fn fft_rfftfreq(n: i64, #[default(1.0)] d: f64, options: Options) -> Result<Tensor> {
    frequencies(n, d, options, |exact| ops::arange_with(n / 2 + 1, exact))
}

fn roll_by(input: &Tensor, dims: Option<&[i64]>, shift: fn(i64) -> i64) -> Result<Tensor> {
    let dims: Dims = dims.map_or_else(|| (0..input.rank() as i64).collect(), Dims::from_slice);
    let shifts = dims.iter().map(|&dim| input.size(dim).map(shift)).collect::<Result<Dims>>()?;
    if dims.is_empty() { input.copied() } else { input.roll_with(&shifts, &dims) }
}

/// Moves frequency 0 to the middle of the dimensions `dim`, or of all, so that the frequencies ascend.
#[op]
pub fn fft_fftshift(input: &Tensor, #[default(None)] dim: Option<&[i64]>) -> Result<Tensor> {
    roll_by(input, dim, |size| size / 2)
}

/// The inverse of `fft_fftshift`.
#[op]
pub fn fft_ifftshift(input: &Tensor, #[default(None)] dim: Option<&[i64]>) -> Result<Tensor> {
    roll_by(input, dim, |size| (size + 1) / 2)
}
