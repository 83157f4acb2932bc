//! Transforms along one dimension.

use super::request::{Direction, FftNorm, Request};
use crate::ops::prelude::*;

/// The discrete Fourier transform along `dim`, after cutting or padding with zeros to `n` points. `norm` says which
/// direction is divided by `n`: "backward" (the default), "forward", or "ortho" for both by its square root.
#[op(out)]
pub fn fft_fft(
    input: &Tensor,
    #[default(None)] n: Option<i64>,
    #[default(-1)] dim: i64,
    #[default(None)] norm: Option<FftNorm>,
) -> Result<Tensor> {
    Request::one(input, n, dim, norm)?.complex(Direction::Forward)
}

/// The inverse of `fft_fft`, with the same parameters.
#[op(out)]
pub fn fft_ifft(
    input: &Tensor,
    #[default(None)] n: Option<i64>,
    #[default(-1)] dim: i64,
    #[default(None)] norm: Option<FftNorm>,
) -> Result<Tensor> {
    Request::one(input, n, dim, norm)?.complex(Direction::Inverse)
}

/// `fft_fft` of a real signal, of which only the `n / 2 + 1` bins from frequency 0 up are kept.
#[op(out)]
pub fn fft_rfft(
    input: &Tensor,
    #[default(None)] n: Option<i64>,
    #[default(-1)] dim: i64,
    #[default(None)] norm: Option<FftNorm>,
) -> Result<Tensor> {
    Request::one(input, n, dim, norm)?.real_to_half(Direction::Forward)
}

/// The inverse of `fft_rfft`: a real signal of `n` points, by default `2 * (bins - 1)`. The imaginary parts at
/// frequency 0 and at the Nyquist frequency are ignored.
#[op(out)]
pub fn fft_irfft(
    input: &Tensor,
    #[default(None)] n: Option<i64>,
    #[default(-1)] dim: i64,
    #[default(None)] norm: Option<FftNorm>,
) -> Result<Tensor> {
    Request::one(input, n, dim, norm)?.half_to_real(Direction::Inverse)
}

/// The real spectrum of a Hermitian signal of `n` points, given its first half. By default `n` is `2 * (size - 1)`.
#[op(out)]
pub fn fft_hfft(
    input: &Tensor,
    #[default(None)] n: Option<i64>,
    #[default(-1)] dim: i64,
    #[default(None)] norm: Option<FftNorm>,
) -> Result<Tensor> {
    Request::one(input, n, dim, norm)?.half_to_real(Direction::Forward)
}

/// The inverse of `fft_hfft`: the first `n / 2 + 1` points of the signal that has a real spectrum.
#[op(out)]
pub fn fft_ihfft(
    input: &Tensor,
    #[default(None)] n: Option<i64>,
    #[default(-1)] dim: i64,
    #[default(None)] norm: Option<FftNorm>,
) -> Result<Tensor> {
    Request::one(input, n, dim, norm)?.real_to_half(Direction::Inverse)
}
