//! The three transforms that the others are made of.

use tenon_fft::Fourier;

use crate::ops::prelude::*;

/// What a transform of `n` points is divided by.
#[mode(numbered)]
pub enum FftScaling {
    /// Nothing.
    Unscaled,
    /// The square root of `n`.
    ByRootN,
    /// `n`.
    ByN,
}

impl FftScaling {
    fn kernel(self, axis: usize, points: i64, forward: bool) -> Result<Fourier> {
        ensure!(points > 0, Shape, "dimension {axis} cannot be transformed: it has {points} points");
        let scale = match self {
            FftScaling::Unscaled => 1.0,
            FftScaling::ByRootN => (points as f64).sqrt().recip(),
            FftScaling::ByN => (points as f64).recip(),
        };
        Ok(Fourier { axis, forward, scale })
    }
}

/// Transforms along one axis, to `size` elements of `dtype`. The adjoint is the same transform the other way.
#[op]
fn fourier(
    call: Call,
    input: &Tensor,
    dim: i64,
    size: i64,
    dtype: DType,
    scaling: FftScaling,
    forward: bool,
) -> Result<Tensor> {
    let mut sizes = Dims::from_slice(input.sizes());
    let original = std::mem::replace(&mut sizes[dim as usize], size);
    let points = if dtype.is_complex() { original } else { size };
    let result = call.primitive(&scaling.kernel(dim as usize, points, forward)?, [input]).output(&sizes, dtype)?;
    result.gradient(Keep::NOTHING, move |b, _| {
        let back = |grad: &Tensor, dtype| fourier(grad, dim, original, dtype, scaling, !forward);
        match (b.dtype(0).is_complex(), dtype.is_complex()) {
            (true, true) => back(b.grad, dtype),
            (true, false) => weigh_mirrored(&back(b.grad, b.dtype(0))?, dim, points, 2.0),
            (false, _) if size == points => back(b.grad, dtype)?.real(),
            (false, _) => back(&weigh_mirrored(b.grad, dim, points, 0.5)?, b.dtype(0)),
        }
    })
}

/// Multiplies by `weight` those bins of half a spectrum that stand for their mirror image too.
fn weigh_mirrored(spectrum: &Tensor, dim: i64, points: i64, weight: f64) -> Result<Tensor> {
    let mut sizes: Dims = smallvec![1; spectrum.rank()];
    sizes[dim as usize] = points / 2 + 1;
    let weights = ops::ones_with(&sizes, spectrum.options().with_dtype(spectrum.dtype().to_real()))?;
    weights.narrow(dim, 1, (points - 1) / 2)?.fill_(weight)?;
    spectrum * weights
}

/// `dims` counted from the front. None may repeat.
pub(super) fn distinct_axes(input: &Tensor, dims: &[i64]) -> Result<Dims> {
    Axes::new(dims, input.rank())?;
    dims.iter().map(|&dim| Ok(check::position(dim, input.rank(), "dimension")? as i64)).collect()
}

/// The axis along which a real transform keeps half the bins, and the others.
fn halved_axis(input: &Tensor, dims: &[i64]) -> Result<(i64, Dims)> {
    let mut others = distinct_axes(input, dims)?;
    Ok((others.pop().ok_or_else(|| error!(Argument, "a real transform needs at least one dimension"))?, others))
}

fn along_each(input: Tensor, axes: &[i64], scaling: FftScaling, forward: bool) -> Result<Tensor> {
    axes.iter().try_fold(input, |input, &dim| fourier(&input, dim, input.size(dim)?, input.dtype(), scaling, forward))
}

fn check_complex(input: &Tensor) -> Result<()> {
    ensure!(input.dtype().is_complex(), DType, "input must be a complex tensor, but is {input:?}");
    Ok(())
}

/// The transform of a complex tensor along the dimensions `dim`. `normalization` divides by nothing (0), by the
/// square root of the number of points (1) or by that number (2).
#[op(name = "_fft_c2c", out)]
pub fn fft_c2c(input: &Tensor, dim: &[i64], normalization: FftScaling, forward: bool) -> Result<Tensor> {
    check_complex(input)?;
    if dim.is_empty() {
        return input.copied();
    }
    along_each(input.clone(), &distinct_axes(input, dim)?, normalization, forward)
}

/// The forward transform of an f32 or f64 tensor along the dimensions `dim`. If `onesided`, the last of them keeps
/// `n / 2 + 1` bins. `normalization` is as for `_fft_c2c`.
#[op(name = "_fft_r2c", out)]
pub fn fft_r2c(input: &Tensor, dim: &[i64], normalization: FftScaling, onesided: bool) -> Result<Tensor> {
    check::float(input, "input")?;
    let (last, others) = halved_axis(input, dim)?;
    let bins = if onesided { input.size(last)? / 2 + 1 } else { input.size(last)? };
    let spectrum = fourier(input, last, bins, input.dtype().to_complex()?, normalization, true)?;
    along_each(spectrum, &others, normalization, true)
}

/// The real inverse transform of half a spectrum along the dimensions `dim`, the last of which gets the size
/// `last_dim_size`. `normalization` is as for `_fft_c2c`.
#[op(name = "_fft_c2r", out)]
pub fn fft_c2r(input: &Tensor, dim: &[i64], normalization: FftScaling, last_dim_size: i64) -> Result<Tensor> {
    check_complex(input)?;
    let (last, others) = halved_axis(input, dim)?;
    let bins = last_dim_size / 2 + 1;
    ensure!(last_dim_size > 0, Argument, "last_dim_size must be positive, not {last_dim_size}");
    ensure!(
        input.size(last)? >= bins,
        Shape,
        "{last_dim_size} points need {bins} bins in dimension {last} of {input:?}"
    );
    let spectrum = along_each(input.narrow(last, 0, bins)?, &others, normalization, false)?;
    fourier(&spectrum, last, last_dim_size, input.dtype().to_real(), normalization, false)
}
