//! Distances between points, which are the rows of a matrix.

use tenon_cpu::norm::{Distances, DistancesWithin, EuclideanDistances};

use super::matrix::{Shape, spread};
use super::vector_norm::norm_gradient;
use crate::ops::prelude::*;
use crate::ops::reduce::doubled;

/// Whether Euclidean distances come from a matrix product, which is faster unless most points are close.
#[mode(numbered)]
pub enum DistanceMode {
    /// If either set has more than 25 points.
    Automatic,
    /// Always.
    Product,
    /// Never.
    Direct,
}

/// A gradient holds no more than about this many differences of coordinates at a time.
const DIFFERENCES: i64 = 1 << 18;

fn check_points(points: &Tensor, p: f64) -> Result<()> {
    ensure!(p >= 0.0, Argument, "p must not be negative, but is {p}");
    check::float(points, "the points")
}

/// The `p`-norm distance from each row of `[.., m, d]` to each row of `[.., n, d]`, as `[.., m, n]`. For `p` of 2 a
/// matrix product is faster, unless most points are close: `compute_mode` 0 uses it past 25 rows, 1 always, 2 never.
#[op]
pub fn cdist(
    call: Call,
    x1: &Tensor,
    x2: &Tensor,
    #[default(2.0)] p: f64,
    #[default(None)] compute_mode: Option<DistanceMode>,
) -> Result<Tensor> {
    let (first, second) = (Shape::any(x1, "x1")?, Shape::any(x2, "x2")?);
    check_points(x1, p)?;
    check::same_dtype(x1, x2)?;
    ensure!(
        first.n == second.n,
        Shape,
        "the points of {x1:?} and {x2:?} have {} and {} coordinates",
        first.n,
        second.n
    );
    let batch = broadcast_sizes(first.batch, second.batch)?;
    let by_product = match compute_mode.unwrap_or(DistanceMode::Automatic) {
        DistanceMode::Automatic => first.m.max(second.m) > 25,
        mode => mode == DistanceMode::Product,
    };
    let (x1, x2) = (&spread(x1, &batch)?, &spread(x2, &batch)?);
    if p == 2.0 && by_product {
        return euclidean(call, x1, x2);
    }
    let sizes = [&batch[..], &[first.m, second.m]].concat();
    let distances = call.primitive(&Distances { p }, [x1, x2]).widened().output(&sizes, x1.dtype())?;
    distances.gradient(Keep::INPUTS | Keep::OUTPUTS, move |b, i| {
        let (grad, distances) = from_side(b, i)?;
        gradient(&grad, &distances, &b.input(i)?, &b.input(1 - i)?, p)
    })
}

/// `cdist`, by the name of its kernel.
#[op(name = "_cdist_forward")]
pub fn cdist_forward(
    call: Call,
    x1: &Tensor,
    x2: &Tensor,
    p: f64,
    compute_mode: Option<DistanceMode>,
) -> Result<Tensor> {
    call.cdist(x1, x2, p, compute_mode)
}

/// The gradient and the distances, with a row for each point of an input.
fn from_side(b: &Backward<'_>, input: usize) -> Result<(Tensor, Tensor)> {
    Ok(if input == 0 { (b.grad.clone(), b.output(0)?) } else { (b.grad.mt()?, b.output(0)?.mt()?) })
}

/// `‖x‖² - 2 x·y + ‖y‖²` as one product.
fn euclidean(call: Call, x1: &Tensor, x2: &Tensor) -> Result<Tensor> {
    let distances = call.composed([x1, x2], || {
        let (x, y) = (x1.to_dtype(x1.dtype().widened())?, x2.to_dtype(x1.dtype().widened())?);
        let squares = |points: &Tensor| points.square()?.sum_dims_with(Some(&[-1]), true, None);
        let (xx, yy) = (squares(&x)?, squares(&y)?);
        let left = ops::cat_with(&[(&x * -2.0)?, xx.ones_like()?, xx.clone()], -1)?;
        let squared = left.matmul(&ops::cat_with(&[y.clone(), yy.clone(), yy.ones_like()?], -1)?.mt()?)?;
        euclidean_roots(&x, &y, &xx, &yy, &squared)?.to_dtype(x1.dtype())
    })?;
    distances.gradient(Keep::INPUTS | Keep::OUTPUTS, |b, i| {
        let (grad, distances) = from_side(b, i)?;
        euclidean_gradient(&grad, &distances, &b.input(i)?, &b.input(1 - i)?)
    })
}

/// [`gradient`] for a `p` of 2, as one product.
fn euclidean_gradient(grad: &Tensor, distances: &Tensor, points: &Tensor, others: &Tensor) -> Result<Tensor> {
    let has_spare_digits = points.dtype() != DType::F64;
    let coincide = distances.eq_scalar(0)?;
    // The two terms cancel as far as the points are close.
    let weights = (doubled(grad)? / distances.masked_fill(&coincide, 1))?.masked_fill(&coincide, 0)?;
    let (mut points, mut others) = (doubled(points)?, doubled(others)?);
    if !has_spare_digits && others.numel() > 0 {
        // So the origin is moved among the points.
        let origin = others.detach()?.median_dim_with(-2, true)?.0;
        points = (points - &origin)?;
        others = (others - origin)?;
    }
    points * weights.sum_dims_with(Some(&[-1]), true, None) - weights.matmul(&others)?
}

/// The distances from `x` to `y`, whose squared lengths are `xx` and `yy`, and which a product found `squared`.
#[op]
fn euclidean_roots(call: Call, x: &Tensor, y: &Tensor, xx: &Tensor, yy: &Tensor, squared: &Tensor) -> Result<Tensor> {
    call.primitive(&EuclideanDistances, [x, y, xx, yy, squared]).output(squared.sizes(), x.dtype())?.no_gradient()
}

/// The gradient of `points` from their distances to `others`.
fn gradient(grad: &Tensor, distances: &Tensor, points: &Tensor, others: &Tensor, p: f64) -> Result<Tensor> {
    if points.numel() == 0 || others.numel() == 0 {
        return points.zeros_like();
    }
    let rows = (DIFFERENCES / others.numel()).max(1);
    let others = others.unsqueeze(-3)?;
    let [grads, distances, points] = [grad, distances, points].map(|whole| whole.split_with(rows, -2));
    let parts = grads?.into_iter().zip(distances?).zip(points?).map(|((grad, distances), points)| {
        let grad = grad.unsqueeze(-1)?;
        let distances = distances.unsqueeze(-1)?;
        let offsets = (points.unsqueeze(-2)? - &others)?;
        let terms = match p {
            // Unlike a norm, a distance gives each of several equal extremes the whole gradient.
            f64::INFINITY => offsets.sgn()? * offsets.abs()?.eq(&distances) * grad,
            _ => norm_gradient(&grad, &offsets, &distances, p, Axes::new(&[-1], offsets.rank())?),
        };
        terms?.sum_dims(Some(&[-2]))
    });
    ops::cat_with(&parts.collect::<Result<Vec<_>>>()?, -2)
}

/// The `p`-norm distance from each row of the matrix `input` to each later row: `n (n - 1) / 2` values in row order.
#[op]
pub fn pdist(call: Call, input: &Tensor, #[default(2.0)] p: f64) -> Result<Tensor> {
    check::rank(input, 2, "input")?;
    check_points(input, p)?;
    let n = input.sizes()[0];
    let pairs = checked_numel(&[n, (n - 1).max(0)])? / 2;
    let distances = call.primitive(&DistancesWithin { p }, [input]).widened().output(&[pairs], input.dtype())?;
    distances.gradient(Keep::INPUTS | Keep::OUTPUTS, move |b, _| {
        let points = b.input(0)?;
        let is_above = ops::ones_with(&[n, n], DType::Bool)?.triu_with(1)?;
        let square = |pairs: &Tensor| {
            let above = ops::zeros_with(&[n, n], pairs.dtype())?.masked_scatter(&is_above, pairs)?;
            &above + above.mt()
        };
        let grad = square(b.grad)?;
        let distances = square(&b.output(0)?)?;
        match p == 2.0 && points.dtype() != DType::F64 {
            true => euclidean_gradient(&grad, &distances, &points, &points),
            false => gradient(&grad, &distances, &points, &points, p),
        }
    })
}

/// `pdist`, by the name of its kernel.
#[op(name = "_pdist_forward")]
pub fn pdist_forward(call: Call, input: &Tensor, #[default(2.0)] p: f64) -> Result<Tensor> {
    call.pdist(input, p)
}
