//! Histograms with edges, weights and several dimensions. They have no gradient.

use crate::ops::prelude::*;

/// The points of `input`, which is `[.., dimensions]`, as a vector for each dimension.
fn coordinates(input: &Tensor) -> Result<Vec<Tensor>> {
    ensure!(input.rank() >= 2, Shape, "the points {input:?} must have rank 2 or more");
    ensure!((1..=64).contains(&input.size(-1)?), Shape, "the points {input:?} must have 1 to 64 coordinates");
    input.detach()?.flatten_with(0, -2)?.unbind_with(1)
}

/// The edges of `count` equal bins over `range`, or else over the `values`.
fn even_edges(values: &Tensor, count: i64, range: Option<&[f64]>) -> Result<Tensor> {
    check::float(values, "input")?;
    ensure!(count > 0, Argument, "the number of bins must be positive, but is {count}");
    let (mut low, mut high) = match range {
        Some(&[low, high]) => (low, high),
        Some(range) => bail!(Argument, "a range has two ends, not {}", range.len()),
        None if values.numel() == 0 => (0.0, 1.0),
        None => (values.min()?.item()?.to(), values.max()?.item()?.to()),
    };
    ensure!(low.is_finite() && high.is_finite(), Argument, "the range from {low} to {high} is not finite");
    ensure!(low <= high, Argument, "the range from {low} to {high} is empty");
    if low == high {
        (low, high) = (low - 0.5, high + 0.5);
    }
    ops::linspace_with(low, high, count.saturating_add(1), values.options())
}

/// Each of the `coordinates` has its `edges`, and `weights` are in the order of the points.
fn tally(coordinates: &[Tensor], edges: &[Tensor], weights: Option<Tensor>, density: bool) -> Result<Tensor> {
    let first = &coordinates[0];
    let dtype = coordinates[0].dtype();
    check::float(first, "input")?;
    for edges in edges {
        check::rank(edges, 1, "the edges")?;
        check::same_dtype(first, edges)?;
        ensure!(edges.numel() >= 2, Shape, "the edges {edges:?} bound no bin");
        edges.diff()?.ge_scalar(0)?.require(|| error!(Argument, "the edges {edges:?} must ascend"))?;
    }
    let sizes: Dims = edges.iter().map(|edges| edges.numel() - 1).collect();
    let length = checked_numel(&sizes)?;
    let (mut places, mut is_inside) = (Tensor::number(0)?, Tensor::number(true)?);
    for ((values, edges), &count) in coordinates.iter().zip(edges).zip(&sizes) {
        let is_between = values.ge(&edges.select(0, 0)?)?.logical_and(&values.le(&edges.select(0, -1)?)?)?;
        is_inside = is_between.logical_and(&is_inside)?;
        places = values.bucketize_with(&edges.narrow(0, 1, count - 1)?, false, true)?.add_with(&places, count)?;
    }
    // What lies outside, or is NaN, is counted in one more bin.
    let places = is_inside.choose_or_scalar(&places, length)?;
    let weights = match weights {
        Some(weights) => check::same_dtype(first, &weights).and_then(|()| weights.to_dtype(DType::F64))?,
        None => ops::ones_with(&[], DType::F64)?.expand(first.sizes())?,
    };
    let sums = ops::zeros_with(&[length + 1], DType::F64)?.index_add(0, &places, &weights)?;
    let mut sums = sums.narrow(0, 0, length)?.view(&sizes)?;
    if density {
        sums = (&sums / sums.sum())?;
        for (axis, edges) in edges.iter().enumerate() {
            let line = Axes(!(1 << axis)).collapse(sums.sizes(), true);
            sums = (sums / edges.to_dtype(DType::F64)?.diff()?.view(&line))?;
        }
    }
    sums.to_dtype(dtype)
}

/// The weights of points that lie in the shape `sizes`, as a vector.
fn flat_weights(weight: Option<&Tensor>, sizes: &[i64]) -> Result<Option<Tensor>> {
    let Some(weight) = weight else { return Ok(None) };
    let fits = weight.sizes() == sizes || weight.numel() == 1 && checked_numel(sizes)? == 1;
    ensure!(fits, Shape, "the weights {weight:?} must have the shape {sizes:?}");
    weight.detach()?.flatten().map(Some)
}

/// How many elements, or how much of their `weight`, fall between each two of the ascending edges `bins`; and a copy
/// of those. The last bin holds its upper edge too. With `density` the histogram has an area of 1.
#[op(name = "histogram.bins_tensor", out, returns(hist, bin_edges))]
pub fn histogram_edges(
    input: &Tensor,
    bins: &Tensor,
    #[default(None)] weight: Option<&Tensor>,
    #[default(false)] density: bool,
) -> Result<(Tensor, Tensor)> {
    let edges = [bins.detach()?.copied()?];
    let counts = tally(&[input.detach()?.flatten()?], &edges, flat_weights(weight, input.sizes())?, density)?;
    let [edges] = edges;
    Ok((counts, edges))
}

/// The histogram of `bins` equal parts of `range`, which is by default that of the elements, and its edges.
#[op(name = "histogram.bin_ct", out, returns(hist, bin_edges))]
pub fn histogram(
    input: &Tensor,
    #[default(100)] bins: i64,
    #[default(None)] range: Option<&[f64]>,
    #[default(None)] weight: Option<&Tensor>,
    #[default(false)] density: bool,
) -> Result<(Tensor, Tensor)> {
    input.histogram_edges_with(&even_edges(&input.detach()?, bins, range)?, weight, density)
}

/// The histogram of the points `[.., dimensions]` over the edges in `bins`, a vector for each dimension; and copies of
/// those. `range` is ignored.
#[op(name = "histogramdd.TensorList_bins", spelled, returns(hist, bin_edges), omit(tl, tla, tlat))]
pub fn histogramdd_edges(
    input: &Tensor,
    bins: &[Tensor],
    #[default(None)] range: Option<&[f64]>,
    #[default(None)] weight: Option<&Tensor>,
    #[default(false)] density: bool,
) -> Result<(Tensor, Vec<Tensor>)> {
    let (_, coordinates) = (range, coordinates(input)?);
    ensure!(bins.len() == coordinates.len(), Argument, "{input:?} needs edges for each coordinate, not {}", bins.len());
    let edges = bins.iter().map(|edges| edges.detach()?.copied()).collect::<Result<Vec<_>>>()?;
    let weights = flat_weights(weight, &input.sizes()[..input.rank() - 1])?;
    Ok((tally(&coordinates, &edges, weights, density)?, edges))
}

/// The histogram of the points `[.., dimensions]` with `bins` equal parts along each dimension, and its edges. `range`
/// has the two ends of each dimension in turn.
#[op(returns(hist, bin_edges))]
pub fn histogramdd(
    input: &Tensor,
    bins: &[i64],
    #[default(None)] range: Option<&[f64]>,
    #[default(None)] weight: Option<&Tensor>,
    #[default(false)] density: bool,
) -> Result<(Tensor, Vec<Tensor>)> {
    let coordinates = coordinates(input)?;
    let count = coordinates.len();
    ensure!(bins.len() == count, Argument, "{input:?} needs {count} numbers of bins, not {bins:?}");
    ensure!(range.is_none_or(|ends| ends.len() == 2 * count), Argument, "the range needs {} ends", 2 * count);
    let edges_of = |axis: usize| even_edges(&coordinates[axis], bins[axis], range.map(|ends| &ends[2 * axis..][..2]));
    input.histogramdd_edges_with(&(0..count).map(edges_of).collect::<Result<Vec<_>>>()?, None, weight, density)
}

/// `histogramdd` with the same number of bins along each dimension.
#[op(name = "histogramdd.int_bins", spelled, returns(hist, bin_edges), omit(tl, tla, tlat))]
pub fn histogramdd_alike(
    input: &Tensor,
    bins: i64,
    #[default(None)] range: Option<&[f64]>,
    #[default(None)] weight: Option<&Tensor>,
    #[default(false)] density: bool,
) -> Result<(Tensor, Vec<Tensor>)> {
    input.histogramdd_with(&vec![bins; coordinates(input)?.len()], range, weight, density)
}
