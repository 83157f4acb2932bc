//! Reordering dimensions.

use crate::ops::prelude::*;

/// Dimension `k` of the result is dimension `order[k]` of `input`.
pub(super) fn reorder(call: Call, input: &Tensor, order: Dims) -> Result<Tensor> {
    reorder_by(call, input, move |axis| order[axis] as usize)
}

/// Dimension `k` of the result is dimension `source(k)` of `input`, and has its name.
fn reorder_by(call: Call, input: &Tensor, source: impl Fn(usize) -> usize + Send + Sync + 'static) -> Result<Tensor> {
    let view = call.view_by(input, |layout| {
        let old_sizes = input.sizes();
        let old_strides = input.strides();
        let (sizes, strides) = (&mut layout.sizes[..], &mut layout.strides[..]);
        for axis in 0..sizes.len() {
            (sizes[axis], strides[axis]) = (old_sizes[source(axis)], old_strides[source(axis)]);
        }
    })?;
    if input.has_names() {
        reorder_names(input, view.results(), &source)?;
    }
    view.gradient(Keep::NOTHING, move |b, _| {
        let mut inverse: Dims = smallvec![0; b.grad.rank()];
        (0..inverse.len()).for_each(|axis| inverse[source(axis)] = axis as i64);
        b.grad.permute(&inverse)
    })
}

#[cold]
fn reorder_names(input: &Tensor, view: &Tensor, source: &dyn Fn(usize) -> usize) -> Result<()> {
    if crate::context::modes().names_suspended {
        return Ok(());
    }
    let names = input.names();
    view.rename((0..input.rank()).map(|axis| names[source(axis)].clone()).collect())
}

/// `input` with its dimensions in the order `dims`.
#[op(permuting)]
pub fn permute(call: Call, input: &Tensor, dims: &[i64]) -> Result<Tensor> {
    ensure!(dims.len() == input.rank(), Shape, "{dims:?} is not an order of the dimensions of {input:?}");
    Axes::new(dims, input.rank())?;
    reorder(call, input, dims.iter().map(|dim| dim.rem_euclid(dims.len() as i64)).collect())
}

/// `input` with two dimensions exchanged.
#[op(name = "transpose.int", view, inplace, permuting)]
pub fn transpose(call: Call, input: &Tensor, dim0: i64, dim1: i64) -> Result<Tensor> {
    let (first, second) = (input.axis(dim0)?, input.axis(dim1)?);
    let source = move |axis: usize| {
        if axis == first {
            second
        } else if axis == second {
            first
        } else {
            axis
        }
    };
    reorder_by(call, input, source)
}

/// The transpose of a matrix. A vector or a number stays as it is.
#[op(view, inplace, permuting)]
pub fn t(call: Call, input: &Tensor) -> Result<Tensor> {
    ensure!(input.rank() <= 2, Shape, "{input:?} has more than 2 dimensions");
    call.transpose(input, 0, -1)
}

/// The transpose of each matrix in a batch.
#[op(name = "mT", permuting)]
pub fn mt(call: Call, input: &Tensor) -> Result<Tensor> {
    ensure!(input.rank() != 1, Shape, "{input:?} is not a matrix or a batch of them");
    call.transpose(input, if input.rank() == 0 { 0 } else { -2 }, -1)
}

/// The conjugate transpose of each matrix in a batch. A complex input is copied.
#[op(name = "mH", permuting)]
pub fn mh(input: &Tensor) -> Result<Tensor> {
    input.mt()?.conj()
}

/// `input` with two dimensions exchanged: NumPy's name for `transpose`.
#[op(view, inplace, permuting)]
pub fn swapaxes(call: Call, input: &Tensor, axis0: i64, axis1: i64) -> Result<Tensor> {
    call.transpose(input, axis0, axis1)
}

/// `input` with the dimension `source` moved to `destination`. The others keep their order.
#[op(name = "movedim.int", permuting)]
pub fn movedim(call: Call, input: &Tensor, source: i64, destination: i64) -> Result<Tensor> {
    call.movedim_dims(input, &[source], &[destination])
}

/// `input` with each dimension in `source` moved to its place in `destination`. The others keep their order.
#[op(name = "movedim.intlist", permuting, spelled)]
pub fn movedim_dims(call: Call, input: &Tensor, source: &[i64], destination: &[i64]) -> Result<Tensor> {
    ensure!(source.len() == destination.len(), Argument, "{source:?} and {destination:?} differ in length");
    let rank = input.rank();
    let (moved, taken) = (Axes::new(source, rank)?, Axes::new(destination, rank)?);
    let mut order: Dims = smallvec![0; rank];
    let others = |axes: Axes| (0..rank).filter(move |&axis| !axes.contains(axis));
    others(taken).zip(others(moved)).for_each(|(place, axis)| order[place] = axis as i64);
    for (&from, &to) in source.iter().zip(destination).take(rank) {
        order[input.axis(to)?] = input.axis(from)? as i64;
    }
    reorder(call, input, order)
}

/// `input` with the dimension `source` moved to `destination`: NumPy's name for `movedim`.
#[op(name = "moveaxis.int", permuting)]
pub fn moveaxis(call: Call, input: &Tensor, source: i64, destination: i64) -> Result<Tensor> {
    call.movedim(input, source, destination)
}

/// `input` with each dimension in `source` moved to its place in `destination`: NumPy's name for `movedim`.
#[op(name = "moveaxis.intlist", permuting, spelled)]
pub fn moveaxis_dims(call: Call, input: &Tensor, source: &[i64], destination: &[i64]) -> Result<Tensor> {
    call.movedim_dims(input, source, destination)
}
