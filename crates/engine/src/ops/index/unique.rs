//! Distinct elements and slices. Each NaN is distinct from all others.

use tenon_cpu::order::OrderRows;

use super::histogram::census_of_bytes;
use crate::ops::prelude::*;

/// The runs of equal slices along a dimension.
struct Runs {
    /// Whether each slice begins one.
    begins: Tensor,
    /// The first index of each.
    starts: Tensor,
}

impl Runs {
    fn along_first(input: &Tensor) -> Result<Runs> {
        let differs = input.slice_with(0, Some(1), None, 1)?.ne(&input.slice_with(0, None, Some(-1), 1)?)?;
        let others: Dims = (1..input.rank() as i64).collect();
        let differs = if others.is_empty() { differs } else { differs.any_dims_with(Some(&others), false)? };
        let begins = ops::cat(&[ops::ones_with(&[input.sizes()[0].min(1)], DType::Bool)?, differs])?;
        Ok(Runs { starts: begins.nonzero()?.flatten()?, begins })
    }

    /// The number of the run that each slice is in. If the slices were put in an `order`, it is undone.
    fn numbers(&self, order: Option<&Tensor>) -> Result<Tensor> {
        let numbers = (self.begins.cumsum(0)? - 1)?;
        order.map_or(Ok(numbers.clone()), |order| numbers.scatter(0, order, &numbers))
    }

    fn lengths(&self) -> Result<Tensor> {
        let bounds = ops::cat(&[self.starts.clone(), ops::full(&[1], self.begins.numel())?])?;
        bounds.narrow(0, 1, self.starts.numel())? - &self.starts
    }
}

/// A result that was not asked for is an empty vector.
fn optionally(is_wanted: bool, result: impl FnOnce() -> Result<Tensor>) -> Result<Tensor> {
    if is_wanted { result() } else { ops::empty_with(&[0], DType::I64, None) }
}

fn distinct_elements(input: &Tensor, sorts: bool, inverse: bool, counts: bool) -> Result<(Tensor, Tensor, Tensor)> {
    if sorts && input.dtype().size() == 1 {
        let (values, tallies) = census_of_bytes(input)?;
        let present = tallies.nonzero()?.flatten()?;
        let values = values.take(&present)?;
        let places = optionally(inverse, || values.searchsorted(input))?;
        return Ok((values, places, optionally(counts, || tallies.take(&present))?));
    }
    let flat = input.flatten()?;
    let (elements, order) =
        if sorts { flat.sort().map(|(sorted, order)| (sorted, Some(order)))? } else { (flat, None) };
    let runs = Runs::along_first(&elements)?;
    let inverse = optionally(inverse, || runs.numbers(order.as_ref())?.reshape(input.sizes()))?;
    Ok((elements.take(&runs.starts)?, inverse, optionally(counts, || runs.lengths())?))
}

fn lexicographic_order(rows: &Tensor) -> Result<Tensor> {
    /// Up to this many, sorting by each column is quicker than comparing rows.
    const FEW_COLUMNS: i64 = 4;
    let (count, width) = (rows.size(0)?, rows.size(1)?);
    if width > FEW_COLUMNS {
        return Call::named("unique_dim").primitive(&OrderRows, [rows]).output(&[count], DType::I64)?.no_gradient();
    }
    let by_column = |order: Tensor, column| order.take(&rows.select(1, column)?.take(&order)?.argsort()?);
    (0..width).rev().try_fold(ops::arange(count)?, by_column)
}

fn distinct_slices(input: &Tensor, dim: i64, sorts: bool) -> Result<(Tensor, Tensor, Tensor)> {
    let count = input.sizes()[ops::existing_axis(input, dim)?];
    let empty_dimensions = input.sizes().iter().filter(|&&size| size == 0).count();
    ensure!(empty_dimensions == usize::from(count == 0), Shape, "the slices of {input:?} along {dim} are empty");
    let mut axes: Dims = (0..input.rank() as i64).collect();
    axes[..=input.axis(dim)?].rotate_right(1);
    let rows = input.detach()?.permute(&axes)?.reshape(&[count, input.numel() / count.max(1)])?;

    let order = if sorts && count > 1 { lexicographic_order(&rows)? } else { ops::arange(count)? };
    let runs = Runs::along_first(&rows.index_select(0, &order)?)?;
    Ok((input.index_select(dim, &order.take(&runs.starts)?)?, runs.numbers(Some(&order))?, runs.lengths()?))
}

/// The distinct elements in ascending order, whatever `sorted` says; the place among them of each input element; and
/// how often each appears. The last two are empty unless they are asked for.
#[op(name = "_unique2", returns(values, inverse, counts))]
pub fn unique(
    input: &Tensor,
    #[default(true)] sorted: bool,
    #[default(false)] return_inverse: bool,
    #[default(false)] return_counts: bool,
) -> Result<(Tensor, Tensor, Tensor)> {
    let _ = sorted;
    distinct_elements(input, true, return_inverse, return_counts)
}

/// The distinct slices along `dim` in lexicographic order, the place among them of each input slice, and how often
/// each appears. The flags change nothing.
#[op(returns(values, inverse, counts))]
pub fn unique_dim(
    input: &Tensor,
    dim: i64,
    #[default(true)] sorted: bool,
    #[default(false)] return_inverse: bool,
    #[default(false)] return_counts: bool,
) -> Result<(Tensor, Tensor, Tensor)> {
    let _ = (sorted, return_inverse, return_counts);
    distinct_slices(input, dim, true)
}

/// The first of each run of equal elements, or of equal slices along `dim`; the run that each is in; and the length
/// of each run. Without a `dim`, the last two are empty unless they are asked for.
#[op(returns(values, inverse, counts))]
pub fn unique_consecutive(
    input: &Tensor,
    #[default(false)] return_inverse: bool,
    #[default(false)] return_counts: bool,
    #[default(None)] dim: Option<i64>,
) -> Result<(Tensor, Tensor, Tensor)> {
    match dim {
        Some(dim) if input.rank() != 1 || dim != 0 => distinct_slices(input, dim, false),
        _ => distinct_elements(input, false, return_inverse, return_counts),
    }
}
