//! Pooling to a chosen size.

use super::average_pool::average_pool_backward;
use super::planes::plane;
use super::{Divisor, Regions, average_pool, max_pool};
use crate::ops::prelude::*;

fn parts(input: &Tensor, rank: usize, output_size: &[i64]) -> Result<Regions> {
    let image = plane(input, rank)?.into();
    let parts = check::repeated(output_size, rank, "output_size")?;
    ensure!(parts.iter().all(|&count| count >= 0), Argument, "output_size {output_size:?} must not be negative");
    check::float(input, "the input")?;
    Ok(Regions::Adaptive { image, parts })
}

fn means(input: &Tensor, rank: usize, output_size: &[i64]) -> Result<Tensor> {
    if check::repeated(output_size, rank, "output_size")?.iter().all(|&count| count == 1) {
        plane(input, rank)?;
        return input.mean_dims_with(Some(&[-3, -2, -1][3 - rank..]), true, None);
    }
    average_pool(input, parts(input, rank, output_size)?, Divisor::Inside)
}

fn maxima(input: &Tensor, rank: usize, output_size: &[i64]) -> Result<(Tensor, Tensor)> {
    let regions = parts(input, rank, output_size)?;
    ensure!(input.sizes()[1] > 0, Shape, "only the batch of {input:?} may be empty");
    max_pool(input, regions)
}

/// The mean of each of `output_size` parts of `input`, `[N, C, L]` or `[C, L]`.
/// Of `n` parts of a length `l`, part `i` runs from `floor(i l / n)` up to `ceil((i + 1) l / n)`.
#[op]
pub fn adaptive_avg_pool1d(input: &Tensor, output_size: &[i64]) -> Result<Tensor> {
    means(input, 1, output_size)
}

/// The largest element of each part that `adaptive_avg_pool1d` averages, and its row-major index within its channel.
#[op(returns(values, indices))]
pub fn adaptive_max_pool1d(input: &Tensor, output_size: &[i64]) -> Result<(Tensor, Tensor)> {
    maxima(input, 1, output_size)
}

/// The mean of each of `output_size` parts of `input`, `[N, C, H, W]` or `[C, H, W]`.
/// Of `n` parts of a length `l`, part `i` runs from `floor(i l / n)` up to `ceil((i + 1) l / n)`.
#[op(out)]
pub fn adaptive_avg_pool2d(input: &Tensor, output_size: &[i64]) -> Result<Tensor> {
    means(input, 2, output_size)
}

/// The largest element of each part that `adaptive_avg_pool2d` averages, and its row-major index within its channel.
#[op(out, returns(values, indices))]
pub fn adaptive_max_pool2d(input: &Tensor, output_size: &[i64]) -> Result<(Tensor, Tensor)> {
    maxima(input, 2, output_size)
}

/// The mean of each of `output_size` parts of `input`, `[N, C, D, H, W]` or `[C, D, H, W]`.
/// Of `n` parts of a length `l`, part `i` runs from `floor(i l / n)` up to `ceil((i + 1) l / n)`.
#[op(out)]
pub fn adaptive_avg_pool3d(input: &Tensor, output_size: &[i64]) -> Result<Tensor> {
    means(input, 3, output_size)
}

/// The largest element of each part that `adaptive_avg_pool3d` averages, and its row-major index within its channel.
#[op(out, returns(values, indices))]
pub fn adaptive_max_pool3d(input: &Tensor, output_size: &[i64]) -> Result<(Tensor, Tensor)> {
    maxima(input, 3, output_size)
}

/// The same as `adaptive_avg_pool2d`.
#[op]
pub fn _adaptive_avg_pool2d(input: &Tensor, output_size: &[i64]) -> Result<Tensor> {
    means(input, 2, output_size)
}

/// The same as `adaptive_avg_pool3d`.
#[op]
pub fn _adaptive_avg_pool3d(input: &Tensor, output_size: &[i64]) -> Result<Tensor> {
    means(input, 3, output_size)
}

/// The gradient of the input of `adaptive_avg_pool2d`, from that of its result.
#[op]
pub fn _adaptive_avg_pool2d_backward(grad_output: &Tensor, input: &Tensor) -> Result<Tensor> {
    average_pool_backward(grad_output, input, parts(input, 2, plane(grad_output, 2)?)?, Divisor::Inside)
}
