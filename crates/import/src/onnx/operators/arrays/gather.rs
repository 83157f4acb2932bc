//! Reading at indices. A negative one counts from the end.

use super::operand::{counting, indices, is_known_scalar, position};
use crate::onnx::operators::prelude::*;

pub(super) const TABLE: Table = &[("Gather", gather), ("GatherElements", gather_elements), ("GatherND", gather_nd)];

fn gather(node: &Definition<'_>) -> Result<Action> {
    let axis = node.or("axis", 0)?;
    action(move |x| {
        let table = x.tensor(0)?;
        let axis = position(axis, table.rank())?;
        if is_known_scalar(x, 1) && matches!(x.value(1).dtype()?, DType::I32 | DType::I64) {
            let dim = axis as i64;
            let slice = table.select(dim, x.item(1)?)?;
            return x.value(1).sizes()?.iter().try_fold(slice, |slice, _| slice.unsqueeze(dim));
        }
        let mut picks = vec![None; axis];
        picks.push(Some(indices(x, 1)?));
        table.index(&picks)
    })
}

fn gather_elements(node: &Definition<'_>) -> Result<Action> {
    let axis = node.or("axis", 0)?;
    action(move |x| {
        let mut table = x.tensor(0)?;
        let picks = indices(x, 1)?;
        ensure!(picks.rank() == table.rank(), Shape, "the indices {picks:?} and {table:?} must have the same rank");
        let picked_axis = position(axis, table.rank())?;
        for (other, &size) in picks.sizes().iter().enumerate() {
            if other != picked_axis && size != table.sizes()[other] {
                table = table.narrow(other as i64, 0, size)?;
            }
        }
        table.take_along_dim_with(&picks, Some(axis))
    })
}

/// A tensor of indices for each of the `most` axes, or fewer, that the last axis of `tuples` has a coordinate on.
pub(super) fn coordinates(tuples: &Tensor, most: usize) -> Result<Vec<Option<Tensor>>> {
    let fits = tuples.sizes().last().is_some_and(|length| (1..=most as i64).contains(length));
    ensure!(fits, Shape, "the last axis of the indices {tuples:?} must have from 1 to {most} coordinates");
    Ok(tuples.unbind_with(-1)?.into_iter().map(Some).collect())
}

fn gather_nd(node: &Definition<'_>) -> Result<Action> {
    let batch_rank: i64 = node.or("batch_dims", 0)?;
    let batch_rank = usize::try_from(batch_rank).map_err(|_| error!(Format, "\"batch_dims\" is {batch_rank}"))?;
    action(move |x| {
        let table = x.tensor(0)?;
        let tuples = indices(x, 1)?;
        let share_batch =
            batch_rank < table.rank().min(tuples.rank()) && table.sizes()[..batch_rank] == tuples.sizes()[..batch_rank];
        ensure!(share_batch, Shape, "{table:?} and the indices {tuples:?} must share {batch_rank} axes, and have more");
        let batch_index = |axis: usize| counting(x, table.sizes()[axis], axis, tuples.rank() - 1).map(Some);
        let mut picks = (0..batch_rank).map(batch_index).collect::<Result<Vec<_>>>()?;
        picks.extend(coordinates(&tuples, table.rank() - batch_rank)?);
        table.index(&picks)
    })
}
