//! Derivatives estimated from samples: PyTorch's `gradient`.

use crate::ops::prelude::*;

/// Where the samples along a dimension lie.
#[derive(Clone, Copy)]
enum Spacing<'a> {
    Even(Scalar),
    At(&'a Tensor),
}

/// The slopes at the first sample, at the inner ones and at the last, of samples that are `step` apart.
fn evenly(input: &Tensor, dim: i64, step: &Tensor, edge_order: i64) -> Result<[Tensor; 3]> {
    let at = |start: i64| input.narrow(dim, start, 1);
    let inner = (input.slice_with(dim, Some(2), None, 1)? - input.slice_with(dim, None, Some(-2), 1))?;
    let [first, last] = match edge_order {
        1 => [at(1)? - at(0), at(-1)? - at(-2)],
        _ => [(at(0)? * -1.5)? + at(1)? * 2.0 - (at(2)? * 0.5)?, (at(-3)? * 0.5)? - at(-2)? * 2.0 + (at(-1)? * 1.5)?],
    };
    Ok([(first / step)?, ((inner / step)? / 2)?, (last / step)?])
}

/// The same for samples at `points`, from the parabola through each three neighbours.
fn unevenly(input: &Tensor, dim: i64, points: &Tensor, edge_order: i64) -> Result<[Tensor; 3]> {
    let axis = input.axis(dim)?;
    let count = input.size(dim)?;
    ensure!(points.sizes() == [count], Shape, "{points:?} must have a point for each sample of {input:?} along {dim}");
    let gaps = points.reshape(&Axes(!(1 << axis)).collapse(input.sizes(), true))?.diff_with(1, dim, None, None)?;
    let gaps = gaps.to_dtype(gaps.dtype().to_inexact())?;
    let samples = input.to_dtype(common_dtype(&[input, &gaps])?)?;
    let chords = (samples.diff_with(1, dim, None, None)? / &gaps)?;
    let part = |of: &Tensor, start: i64| of.narrow(dim, start, count - 2);

    // The slope at a sample is that of the chord beside it, corrected by the parabola's leading coefficient.
    let bends = (part(&chords, 1)? - part(&chords, 0))? / (part(&gaps, 0)? + part(&gaps, 1));
    let (bends, end) = (bends?, |of: &Tensor, start: i64| of.narrow(dim, start, 1));
    let inner = (part(&chords, 0)? + &bends * part(&gaps, 0))?;
    if edge_order == 1 {
        return Ok([end(&chords, 0)?, inner, end(&chords, -1)?]);
    }
    let first = (end(&chords, 0)? - end(&bends, 0)? * end(&gaps, 0))?;
    Ok([first, inner, (end(&chords, -1)? + end(&bends, -1)? * end(&gaps, -1))?])
}

fn slopes(input: &Tensor, spacings: &[Spacing<'_>], dims: &[i64], edge_order: i64) -> Result<Vec<Tensor>> {
    ensure!(!matches!(input.dtype(), DType::U8 | DType::Bool), DType, "{input:?} cannot hold a falling slope");
    ensure!(matches!(edge_order, 1 | 2), Argument, "edge_order must be 1 or 2, but is {edge_order}");
    ensure!(spacings.len() == dims.len(), Argument, "{} spacings do not fit the dimensions {dims:?}", spacings.len());
    Axes::new(dims, input.rank())?;
    let input = &if input.dtype().is_unsigned() { input.to_dtype(DType::I64)? } else { input.clone() };
    let along = |(&dim, &spacing): (&i64, &Spacing<'_>)| {
        let count = input.size(dim)?;
        ensure!(count > edge_order, Shape, "edge_order {edge_order} needs more samples than {input:?} has along {dim}");
        let parts = match spacing {
            Spacing::Even(step) => evenly(input, dim, &Tensor::number(step)?, edge_order),
            Spacing::At(points) => unevenly(input, dim, points, edge_order),
        };
        ops::cat_with(&parts?, dim)
    };
    dims.iter().zip(spacings).map(along).collect()
}

fn one_or_all(input: &Tensor, dim: Option<i64>) -> Dims {
    dim.map_or_else(|| (0..input.rank() as i64).collect(), |dim| smallvec![dim])
}

/// The derivative along `dim`, or along each dimension, of samples that are `spacing` apart (1 by default). It uses
/// central differences, and at the ends one-sided ones of the order `edge_order`, which is 1 or 2.
#[op(name = "gradient.scalarint")]
pub fn gradient(
    input: &Tensor,
    #[default(None)] spacing: Option<Scalar>,
    #[default(None)] dim: Option<i64>,
    #[default(1)] edge_order: i64,
) -> Result<Vec<Tensor>> {
    input.gradient_scalar_dims_with(spacing.unwrap_or(1.into()), &one_or_all(input, dim), edge_order)
}

/// `gradient` along each of the dimensions `dim`, of samples that are 1 apart.
#[op(name = "gradient.array")]
pub fn gradient_dims(input: &Tensor, dim: &[i64], #[default(1)] edge_order: i64) -> Result<Vec<Tensor>> {
    input.gradient_scalar_dims_with(1, dim, edge_order)
}

/// `gradient` along each of the dimensions `dim`, of samples that are `spacing` apart.
#[op(name = "gradient.scalararray", spelled, omit(tsl))]
pub fn gradient_scalar_dims(
    input: &Tensor,
    spacing: Scalar,
    dim: &[i64],
    #[default(1)] edge_order: i64,
) -> Result<Vec<Tensor>> {
    slopes(input, &vec![Spacing::Even(spacing); dim.len()], dim, edge_order)
}

/// `gradient` along `dim`, or along each dimension, with a distance between samples for each.
#[op(name = "gradient.scalarrayint")]
pub fn gradient_scalars(
    input: &Tensor,
    spacing: &[Scalar],
    #[default(None)] dim: Option<i64>,
    #[default(1)] edge_order: i64,
) -> Result<Vec<Tensor>> {
    input.gradient_scalars_dims_with(spacing, &one_or_all(input, dim), edge_order)
}

/// `gradient` along each of the dimensions `dim`, with a distance between samples for each.
#[op(name = "gradient.scalarrayarray", spelled, omit(tAl))]
pub fn gradient_scalars_dims(
    input: &Tensor,
    spacing: &[Scalar],
    dim: &[i64],
    #[default(1)] edge_order: i64,
) -> Result<Vec<Tensor>> {
    slopes(input, &spacing.iter().copied().map(Spacing::Even).collect::<Vec<_>>(), dim, edge_order)
}

/// `gradient` along `dim`, or along each dimension, with a vector of the samples' coordinates for each.
#[op(name = "gradient.tensorarrayint", omit(tl, tll))]
pub fn gradient_at(
    input: &Tensor,
    spacing: &[Tensor],
    #[default(None)] dim: Option<i64>,
    #[default(1)] edge_order: i64,
) -> Result<Vec<Tensor>> {
    input.gradient_at_dims_with(spacing, &one_or_all(input, dim), edge_order)
}

/// `gradient` along each of the dimensions `dim`, with a vector of the samples' coordinates for each.
#[op(name = "gradient.tensorarray", spelled, omit(tll))]
pub fn gradient_at_dims(
    input: &Tensor,
    spacing: &[Tensor],
    dim: &[i64],
    #[default(1)] edge_order: i64,
) -> Result<Vec<Tensor>> {
    slopes(input, &spacing.iter().map(Spacing::At).collect::<Vec<_>>(), dim, edge_order)
}
