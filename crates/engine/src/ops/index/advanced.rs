//! Indexing with a list of tensors, by NumPy's rules.

use tenon_cpu::index::{Addressing, Combine};

use super::addressing::{lifted, positions, read, shaped_like, write};
use crate::ops::prelude::*;

/// The elements of a tensor that a list of indices names.
struct Selection {
    table: Tensor,
    addressing: Addressing,
    indices: Vec<Tensor>,
    /// The shape of those elements together.
    sizes: Dims,
}

impl Selection {
    fn new(input: &Tensor, list: &[Option<Tensor>]) -> Result<Selection> {
        let (table, picks) = picks(input, list)?;
        ensure!(!picks.is_empty(), Index, "there must be at least one index");
        let shape = picks.iter().try_fold(Dims::new(), |shape, (_, index)| {
            broadcast_sizes(&shape, index.sizes())
                .map_err(|_| error!(Index, "the index {index:?} does not broadcast with the others' shape {shape:?}"))
        })?;

        // The indices' shape stands where the picked dimensions were if those are neighbours, and otherwise in front.
        let first = picks[0].0;
        let last = picks[picks.len() - 1].0;
        let place = if last - first + 1 == picks.len() { first } else { 0 };
        let free = (0..table.rank()).filter(|&axis| picks.iter().all(|&(picked, _)| picked != axis));
        let mut addressing = Addressing {
            picked: picks.iter().map(|&(axis, _)| axis as u8).collect(),
            walked: free.clone().map(|axis| Some(axis as u8)).collect(),
            wraps: true,
        };
        let mut sizes: Dims = free.map(|axis| table.sizes()[axis]).collect();
        let mut spread: Dims = smallvec![1; sizes.len()];
        addressing.walked.insert_many(place, shape.iter().map(|_| None));
        sizes.insert_from_slice(place, &shape);
        spread.insert_from_slice(place, &shape);

        let prepare = |(_, index): &(usize, Tensor)| match picks.len() {
            1 => index.reshape(&spread),
            _ => index.expand(&shape)?.contiguous()?.reshape(&spread),
        };
        Ok(Selection { indices: picks.iter().map(prepare).collect::<Result<_>>()?, table, addressing, sizes })
    }
}

/// Each index with the axis along which it picks. A mask gives one for each of its dimensions, and at rank 0 picks
/// along a new one, which the tensor that is given back has.
fn picks(input: &Tensor, list: &[Option<Tensor>]) -> Result<(Tensor, Vec<(usize, Tensor)>)> {
    let mut table = input.clone();
    let mut picks = Vec::new();
    let mut axis = 0;
    for entry in list {
        let mask = entry.as_ref().filter(|entry| matches!(entry.dtype(), DType::Bool | DType::U8));
        let covered = mask.map_or(1, Tensor::rank);
        ensure!(axis + covered <= table.rank(), Index, "the indices cover more dimensions than {input:?} has");
        match (mask, entry) {
            (Some(mask), _) => {
                let sizes = &table.sizes()[axis..axis + covered];
                ensure!(mask.sizes() == sizes, Index, "the mask {mask:?} does not fit {input:?} at dimension {axis}");
                if covered == 0 {
                    table = table.unsqueeze(axis as i64)?;
                }
                picks.extend((axis..).zip(lifted(mask)?.nonzero()?.unbind_with(1)?));
            }
            (None, Some(index)) => picks.push((axis, positions(index)?)),
            (None, None) => {}
        }
        axis += covered.max(1);
    }
    Ok((table, picks))
}

/// `input[indices]` as in NumPy. Each entry is an integer index for one dimension, a mask for as many as it has, or
/// absent to keep a dimension whole. A negative index counts from the end.
#[op(name = "index.Tensor", out)]
pub fn index(call: Call, input: &Tensor, indices: &[Option<Tensor>]) -> Result<Tensor> {
    let Selection { table, addressing, indices, sizes } = Selection::new(input, indices)?;
    read(call, &table, addressing, &indices, &sizes)
}

/// `input`, with `values` broadcast and written to `input[indices]`, or added to it if `accumulate`. Of several
/// values that are written to one place, the last stays.
#[op(inplace)]
pub fn index_put(
    call: Call,
    input: &Tensor,
    indices: &[Option<Tensor>],
    values: &Tensor,
    #[default(false)] accumulate: bool,
) -> Result<Tensor> {
    // One value under a mask needs no count of the places, so it can be replayed.
    if let [Some(mask)] = indices
        && mask.dtype() == DType::Bool
        && input.sizes().starts_with(mask.sizes())
        && (values.rank(), values.dtype(), accumulate) == (0, input.dtype(), false)
    {
        check::destination(&call, input.dtype())?;
        let leading = [mask.sizes(), &vec![1; input.rank() - mask.rank()]].concat();
        return call.choose(&mask.reshape(&leading)?, values, input);
    }
    let Selection { table, addressing, indices, sizes } = Selection::new(input, indices)?;
    let combine = if accumulate { Combine::Add } else { Combine::Replace };
    shaped_like(write(call, &table, addressing, &indices, &values.expand(&sizes)?, combine)?, input)
}
