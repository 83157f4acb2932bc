//! Copies of a tensor, with updates written at indices.

use ops::ScatterReduction;
use tenon_core::checked_numel;

use super::gather::coordinates;
use super::operand::{check_same_dtype, choice, counting, from_start, indices, position};
use crate::onnx::operators::prelude::*;

pub(super) const TABLE: Table = &[
    ("Scatter", scatter_elements),
    ("ScatterElements", scatter_elements),
    ("ScatterND", scatter_nd),
    ("TensorScatter", tensor_scatter),
];

fn reduction(node: &Definition<'_>) -> Result<Option<ScatterReduction>> {
    let choices = [
        ("none", None),
        ("add", Some(ScatterReduction::Sum)),
        ("mul", Some(ScatterReduction::Prod)),
        ("max", Some(ScatterReduction::Amax)),
        ("min", Some(ScatterReduction::Amin)),
        ("mean", Some(ScatterReduction::Mean)),
    ];
    choice(node, "reduction", &choices)
}

fn combined(table: &Tensor, axis: i64, places: &Tensor, updates: &Tensor, how: ScatterReduction) -> Result<Tensor> {
    check_same_dtype(table, updates)?;
    let dtype = table.dtype();
    // The sum must not wrap before it is divided.
    let is_narrow_mean = how == ScatterReduction::Mean && dtype.is_integer() && dtype.size() < 8;
    let working = if is_narrow_mean { DType::I64 } else { dtype };
    table.to_dtype(working)?.scatter_reduce(axis, places, &updates.to_dtype(working)?, how)?.to_dtype(dtype)
}

fn scatter_elements(node: &Definition<'_>) -> Result<Action> {
    let axis = node.or("axis", 0)?;
    let reduction = reduction(node)?;
    action(move |x| {
        let (table, updates) = (x.tensor(0)?, x.tensor(2)?);
        let places = from_start(&indices(x, 1)?, table.sizes()[position(axis, table.rank())?])?;
        ensure!(places.sizes() == updates.sizes(), Shape, "the indices {places:?} and {updates:?} differ in shape");
        match reduction {
            None => table.scatter(axis, &places, &updates),
            Some(how) => combined(&table, axis, &places, &updates, how),
        }
    })
}

fn scatter_nd(node: &Definition<'_>) -> Result<Action> {
    let reduction = reduction(node)?;
    action(move |x| {
        let (table, updates) = (x.tensor(0)?, x.tensor(2)?);
        let tuples = indices(x, 1)?;
        let picks = coordinates(&tuples, table.rank())?;
        let (picked_sizes, slice_sizes) = table.sizes().split_at(picks.len());
        let needed = [&tuples.sizes()[..tuples.rank() - 1], slice_sizes].concat();
        ensure!(updates.sizes() == needed, Shape, "the updates {updates:?} must have the shape {needed:?}");
        let how = match reduction {
            None => return table.index_put(&picks, &updates),
            Some(ScatterReduction::Sum) => return table.index_put_with(&picks, &updates, true),
            Some(how) => how,
        };
        // The other reductions work along one axis, so each slice becomes a row.
        let (row_count, width) = (checked_numel(picked_sizes)?, checked_numel(slice_sizes)?);
        let row_numbers = ops::arange_with(row_count, x.options())?.reshape(picked_sizes)?;
        let rows = row_numbers.index(&picks)?.flatten()?;
        let updates = updates.reshape(&[rows.numel(), width])?;
        let places = rows.unsqueeze(1)?.expand(updates.sizes())?;
        combined(&table.reshape(&[row_count, width])?, 0, &places, &updates, how)?.reshape(table.sizes())
    })
}

fn tensor_scatter(node: &Definition<'_>) -> Result<Action> {
    let axis = node.or("axis", -2)?;
    let is_circular = choice(node, "mode", &[("linear", false), ("circular", true)])?;
    action(move |x| {
        let (cache, update) = (x.tensor(0)?, x.tensor(1)?);
        let time_axis = position(axis, cache.rank())?;
        ensure!(time_axis > 0, Argument, "the axis {axis} is that of the batch");
        let capacity = cache.sizes()[time_axis];
        let length = update.size(axis)?;
        let mut needed = cache.sizes().to_vec();
        needed[time_axis] = length.min(capacity);
        ensure!(update.sizes() == needed, Shape, "the update {update:?} does not fit in {cache:?}");
        let mut places = counting(x, length, time_axis, cache.rank())?;
        if x.has(2) {
            let mut along_batch = vec![1; cache.rank()];
            along_batch[0] = cache.sizes()[0];
            places = (places + indices(x, 2)?.reshape(&along_batch))?;
        }
        if is_circular && capacity > 0 {
            places = places.remainder_scalar(capacity)?;
        }
        cache.scatter(axis, &places.expand(update.sizes())?, &update)
    })
}
