//! Sampling an image at the points of a grid.

use tenon_cpu::resample::{Outside, Profile, SamplePoints, Sampler, SpreadPoints};

use crate::ops::prelude::*;

/// How a point between samples is read.
#[mode(numbered)]
pub enum GridInterpolation {
    /// Linearly along each axis.
    Bilinear,
    /// From the nearest sample; a tie goes to the even index.
    Nearest,
    /// By a cubic through four samples along each axis.
    Bicubic,
}

/// What a point outside the input reads.
#[mode(numbered)]
pub enum GridPadding {
    /// Zeros.
    Zeros,
    /// The nearest edge.
    Border,
    /// The input, mirrored at its edges.
    Reflection,
}

/// Samples `[N, C, ..]` of one to three spatial dimensions.
pub(crate) fn sample_grid(
    input: &Tensor,
    grid: &Tensor,
    interpolation: GridInterpolation,
    padding: GridPadding,
    align_corners: bool,
) -> Result<Tensor> {
    let rank = input.rank();
    ensure!((3..=5).contains(&rank), Shape, "the input {input:?} must have one to three spatial dimensions");
    ensure!(!input.sizes()[2..].contains(&0), Shape, "the input {input:?} has no samples");
    check::rank(grid, rank, "grid")?;
    let fits = grid.sizes()[0] == input.sizes()[0] && grid.sizes()[rank - 1] == rank as i64 - 2;
    ensure!(fits, Shape, "the grid {grid:?} needs the batch size of {input:?} and {} coordinates a point", rank - 2);
    check::float(input, "input")?;
    check::same_dtype(input, grid)?;
    let profile = match interpolation {
        GridInterpolation::Bilinear => Some(Profile::Linear),
        GridInterpolation::Nearest => None,
        GridInterpolation::Bicubic => Some(Profile::CUBIC),
    };
    let outside = match padding {
        GridPadding::Zeros => Outside::Zeros,
        GridPadding::Border => Outside::Border,
        GridPadding::Reflection => Outside::Reflection,
    };
    sample(input, grid, Sampler { profile, outside, align_corners, derivatives: [0; 3] })
}

fn sample(image: &Tensor, grid: &Tensor, sampler: Sampler) -> Result<Tensor> {
    let kernel = SamplePoints(sampler);
    let sizes = [&image.sizes()[..2], &grid.sizes()[1..grid.rank() - 1]].concat();
    let values =
        Call::named("grid_sampler").primitive(&kernel, [image, grid]).widened().output(&sizes, image.dtype())?;
    values.gradient(Keep::OTHERS | Keep::input(1), move |b, input| {
        let grid = b.input(1)?;
        match input {
            0 => spread(b.grad, &grid, b.sizes(0), sampler),
            _ => grid_gradient(&b.input(0)?, &grid, b.grad, sampler),
        }
    })
}

/// The transpose of [`sample`], into an image of `sizes`.
fn spread(values: &Tensor, grid: &Tensor, sizes: &[i64], sampler: Sampler) -> Result<Tensor> {
    let call = Call::named("grid_sampler_backward");
    let kernel = SpreadPoints(sampler);
    let image = call.primitive(&kernel, [values, grid]).widened().output(sizes, values.dtype())?;
    image.gradient(Keep::OTHERS | Keep::input(1), move |b, input| {
        let grid = b.input(1)?;
        match input {
            0 => sample(b.grad, &grid, sampler),
            _ => grid_gradient(b.grad, &grid, &b.input(0)?, sampler),
        }
    })
}

/// The gradient by `grid` of the sum of `values` times the samples of `image`.
fn grid_gradient(image: &Tensor, grid: &Tensor, values: &Tensor, sampler: Sampler) -> Result<Tensor> {
    let along = |coordinate: usize| {
        let mut slope = sampler;
        slope.derivatives[coordinate] += 1;
        (sample(image, grid, slope) * values)?.sum_dims(Some(&[1]))
    };
    ops::stack_with(&(0..image.rank() - 2).map(along).collect::<Result<Vec<_>>>()?, -1)
}

/// The gradients of a checked `image` and `grid`, when sampling is bilinear with zeros outside and aligned corners.
pub(crate) fn bilinear_gradients(grad: &Tensor, image: &Tensor, grid: &Tensor) -> Result<(Tensor, Tensor)> {
    let profile = Some(Profile::Linear);
    let outside = Outside::Zeros;
    let sampler = Sampler { profile, outside, align_corners: true, derivatives: [0; 3] };
    Ok((spread(grad, grid, image.sizes(), sampler)?, grid_gradient(image, grid, grad, sampler)?))
}

/// Reads `[N, C, H, W]` at the points `[N, H', W', 2]`, giving `[N, C, H', W']`. A point is (x, y) from -1 to 1: the
/// centres of the corner pixels with `align_corners`, and otherwise their outer edges.
#[op]
pub fn grid_sampler_2d(
    input: &Tensor,
    grid: &Tensor,
    interpolation_mode: GridInterpolation,
    padding_mode: GridPadding,
    align_corners: bool,
) -> Result<Tensor> {
    check::rank(input, 4, "input")?;
    sample_grid(input, grid, interpolation_mode, padding_mode, align_corners)
}

/// `grid_sampler_2d` for `[N, C, D, H, W]` and points (x, y, z). It has no cubic mode.
#[op]
pub fn grid_sampler_3d(
    input: &Tensor,
    grid: &Tensor,
    interpolation_mode: GridInterpolation,
    padding_mode: GridPadding,
    align_corners: bool,
) -> Result<Tensor> {
    check::rank(input, 5, "input")?;
    ensure!(interpolation_mode != GridInterpolation::Bicubic, Argument, "the bicubic mode needs rank 4, not {input:?}");
    sample_grid(input, grid, interpolation_mode, padding_mode, align_corners)
}

/// `grid_sampler_2d` or `grid_sampler_3d`, by the rank of `input`.
#[op]
pub fn grid_sampler(
    input: &Tensor,
    grid: &Tensor,
    interpolation_mode: GridInterpolation,
    padding_mode: GridPadding,
    align_corners: bool,
) -> Result<Tensor> {
    match input.rank() {
        4 => grid_sampler_2d(input, grid, interpolation_mode, padding_mode, align_corners),
        5 => grid_sampler_3d(input, grid, interpolation_mode, padding_mode, align_corners),
        _ => bail!(Shape, "input must have rank 4 or 5, but is {input:?}"),
    }
}

/// The grid for `grid_sampler` that applies the affine maps `theta`, `[N, 2, 3]` or `[N, 3, 4]`, to every position of
/// an output of `size`, which is `[N, C, H, W]` or `[N, C, D, H, W]`.
#[op]
pub fn affine_grid_generator(theta: &Tensor, size: &[i64], align_corners: bool) -> Result<Tensor> {
    ensure!(matches!(size.len(), 4 | 5), Argument, "size needs 4 or 5 values, not {size:?}");
    let spatial = &size[2..];
    let count = size.len() as i64 - 2;
    let expected = [size[0], count, count + 1];
    ensure!(theta.sizes() == expected, Shape, "theta for the size {size:?} has the shape {expected:?}, not {theta:?}");
    check::float(theta, "theta")?;
    if theta.dtype().is_half() {
        return theta.to_dtype(DType::F32)?.affine_grid_generator(size, align_corners)?.to_dtype(theta.dtype());
    }
    let points = checked_numel(spatial)?;
    let mut coordinates = Vec::new();
    for (axis, &steps) in spatial.iter().enumerate().rev() {
        let span = if align_corners { steps - 1 } else { steps }.max(1) as f64;
        let reach = (steps - 1) as f64 / span;
        let mut shape = Dims::from_elem(1, spatial.len());
        shape[axis] = steps;
        coordinates.push(ops::linspace_with(-reach, reach, steps, theta.options())?.view(&shape)?.expand(spatial)?);
    }
    coordinates.push(ops::ones_with(&[], theta.options())?.expand(spatial)?);
    let positions = ops::stack_with(&coordinates, -1)?.view(&[1, points, count + 1])?;
    positions.matmul(&theta.mt()?)?.view(&[&size[..1], spatial, &[count]].concat())
}
