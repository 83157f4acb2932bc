//! From the arguments that all the `fft_*` transforms share to one of the three primitives.

use super::FftScaling;
use super::primitive::distinct_axes;
use crate::ops::prelude::*;

/// Which direction of a transform of `n` points is divided by `n`.
#[mode]
pub enum FftNorm {
    /// The inverse transform. This is the default.
    Backward,
    /// Each by the square root, so that both keep lengths.
    Ortho,
    /// The forward transform.
    Forward,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Forward,
    Inverse,
}

/// A checked transform, of an input that has become f32, f64 or complex.
pub(super) struct Request {
    input: Tensor,
    axes: Dims,
    /// For each axis, the number of points if one was asked for.
    points: Vec<Option<i64>>,
    norm: FftNorm,
}

impl Request {
    pub fn one(input: &Tensor, n: Option<i64>, dim: i64, norm: Option<FftNorm>) -> Result<Request> {
        ensure!(n != Some(-1), Argument, "the number of points must be positive, not -1");
        Request::many(input, n.as_ref().map(std::slice::from_ref), Some(&[dim]), norm)
    }

    pub fn many(input: &Tensor, sizes: Option<&[i64]>, dims: Option<&[i64]>, norm: Option<FftNorm>) -> Result<Request> {
        ensure!(!input.dtype().is_half(), DType, "there is no transform of {input:?}: convert it to f32");
        let rank = input.rank();
        let axes = match (dims, sizes.map_or(rank, <[i64]>::len)) {
            (Some(dims), _) => distinct_axes(input, dims)?,
            (None, count) if count <= rank => (rank - count..rank).map(|axis| axis as i64).collect(),
            (None, count) => bail!(Shape, "s has {count} sizes, which is too many for {input:?}"),
        };
        let mut points = vec![None; axes.len()];
        if let Some(sizes) = sizes {
            ensure!(sizes.len() == axes.len(), Argument, "s {sizes:?} and dim {axes:?} differ in length");
            for (points, &size) in points.iter_mut().zip(sizes).filter(|&(_, &size)| size != -1) {
                ensure!(size > 0, Argument, "the number of points must be positive, not {size}");
                *points = Some(size);
            }
        }
        let input = input.to_dtype(input.dtype().to_inexact())?;
        Ok(Request { input, axes, points, norm: norm.unwrap_or(FftNorm::Backward) })
    }

    /// Any input to its whole spectrum.
    pub fn complex(self, direction: Direction) -> Result<Tensor> {
        if self.input.dtype().is_complex() || self.axes.is_empty() {
            let input = self.fitted()?.to_dtype(self.input.dtype().to_complex()?)?;
            return input.fft_c2c(&self.axes, self.scaling(direction), direction == Direction::Forward);
        }
        self.spectrum_of_real(direction, false)
    }

    /// A real input to half of its spectrum.
    pub fn real_to_half(self, direction: Direction) -> Result<Tensor> {
        ensure!(!self.input.dtype().is_complex(), DType, "input must be real, but is {:?}", self.input);
        self.spectrum_of_real(direction, true)
    }

    /// Half of a Hermitian input to its real transform.
    pub fn half_to_real(mut self, direction: Direction) -> Result<Tensor> {
        let (Some(&last), Some(points)) = (self.axes.last(), self.points.last_mut()) else {
            bail!(Argument, "a real transform needs at least one dimension")
        };
        let size = points.unwrap_or(2 * (self.input.size(last)? - 1));
        ensure!(size > 0, Shape, "dimension {last} of {:?} is too short: give the number of points", self.input);
        *points = Some(size / 2 + 1);
        let half = self.fitted()?.to_dtype(self.input.dtype().to_complex()?)?;
        let half = if direction == Direction::Forward { half.conj()? } else { half };
        half.fft_c2r(&self.axes, self.scaling(direction), size)
    }

    fn spectrum_of_real(&self, direction: Direction, onesided: bool) -> Result<Tensor> {
        let spectrum = self.fitted()?.fft_r2c(&self.axes, self.scaling(direction), onesided)?;
        if direction == Direction::Forward { Ok(spectrum) } else { spectrum.conj() }
    }

    fn scaling(&self, direction: Direction) -> FftScaling {
        match (self.norm, direction) {
            (FftNorm::Ortho, _) => FftScaling::ByRootN,
            (FftNorm::Forward, Direction::Forward) | (FftNorm::Backward, Direction::Inverse) => FftScaling::ByN,
            _ => FftScaling::Unscaled,
        }
    }

    fn fitted(&self) -> Result<Tensor> {
        let mut wanted = self.axes.iter().zip(&self.points).filter_map(|(&dim, &points)| Some((dim, points?)));
        wanted.try_fold(self.input.clone(), |input, (dim, points)| fit(&input, dim, points))
    }
}

/// `input` cut short or padded with zeros to `size` along `dim`.
pub(super) fn fit(input: &Tensor, dim: i64, size: i64) -> Result<Tensor> {
    let present = input.size(dim)?;
    if size <= present {
        return input.narrow(dim, 0, size);
    }
    let mut padding: Dims = smallvec![0; 2 * (input.rank() - input.axis(dim)?) - 1];
    padding.push(size - present);
    input.constant_pad_nd(&padding)
}
