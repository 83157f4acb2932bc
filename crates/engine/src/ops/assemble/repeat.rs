//! Repeating whole tensors, or each of their slices.

use tenon_cpu::assemble::RepeatIndices;

use crate::ops::prelude::*;

/// A contiguous copy of `input`, under the shape `compact`, stretched to `stretched`, under the shape `sizes`.
fn stretch(call: Call, input: &Tensor, compact: &[i64], stretched: &[i64], sizes: &[i64]) -> Result<Tensor> {
    checked_numel(sizes)?;
    call.view(&input.view(compact)?.expand(stretched)?.copied_with(Some(MemoryFormat::Contiguous))?, sizes)
}

/// Copies of `input`, as many along each dimension as `repeats` says. Extra leading entries add dimensions.
#[op]
pub fn repeat(call: Call, input: &Tensor, repeats: &[i64]) -> Result<Tensor> {
    let added = repeats.len().checked_sub(input.rank());
    let added = added.ok_or_else(|| error!(Shape, "{repeats:?} has fewer entries than {input:?} has dimensions"))?;
    ensure!(repeats.iter().all(|&count| count >= 0), Argument, "one of the repeats {repeats:?} is negative");
    let lengths = || std::iter::repeat_n(&1, added).chain(input.sizes()).zip(repeats);
    let sizes: Dims = lengths().map(|(length, &count)| length.saturating_mul(count)).collect();
    // Leaving out dimensions of size 1 keeps the doubled rank within the limit.
    let pairs = lengths().flat_map(|(&length, &count)| [(1, count), (length, length)]);
    let (compact, stretched): (Dims, Dims) = pairs.filter(|&(_, size)| size != 1).unzip();
    stretch(call, input, &compact, &stretched, &sizes)
}

/// `repeat`, where `dims` may also be shorter than the shape: leading dimensions then stay as they are.
#[op]
pub fn tile(call: Call, input: &Tensor, dims: &[i64]) -> Result<Tensor> {
    let missing = input.rank().saturating_sub(dims.len());
    call.repeat(input, &std::iter::repeat_n(1, missing).chain(dims.iter().copied()).collect::<Dims>())
}

fn check_output_size(given: Option<i64>, actual: i64) -> Result<()> {
    let given = given.unwrap_or(actual);
    ensure!(given == actual, Argument, "output_size is {given}, but the repeats add up to {actual}");
    Ok(())
}

/// `input` and the axis that `dim` means, or without one `input` flattened.
fn along(input: &Tensor, dim: Option<i64>) -> Result<(Tensor, usize)> {
    match dim {
        Some(dim) => Ok((input.clone(), ops::existing_axis(input, dim)?)),
        None => Ok((input.flatten()?, 0)),
    }
}

/// Each slice along `dim`, `repeats` times in a row. Without `dim`, each element of the flattened input.
/// `output_size`, if given, must be the result's size along that dimension.
#[op(name = "repeat_interleave.self_int", omit(tl))]
pub fn repeat_interleave(
    call: Call,
    input: &Tensor,
    repeats: i64,
    #[default(None)] dim: Option<i64>,
    #[default(None)] output_size: Option<i64>,
) -> Result<Tensor> {
    ensure!(repeats >= 0, Argument, "the number of repeats, {repeats}, is negative");
    let (input, axis) = along(input, dim)?;
    let [mut compact, mut stretched, mut sizes] = [(); 3].map(|()| Dims::from_slice(input.sizes()));
    compact.insert(axis + 1, 1);
    stretched.insert(axis + 1, repeats);
    sizes[axis] = sizes[axis].saturating_mul(repeats);
    check_output_size(output_size, sizes[axis])?;
    stretch(call, &input, &compact, &stretched, &sizes)
}

/// Each slice along `dim`, as many times in a row as its entry in `repeats` says. One entry may stand for all.
#[op(name = "repeat_interleave.self_Tensor")]
pub fn repeat_interleave_tensor(
    call: Call,
    input: &Tensor,
    repeats: &Tensor,
    #[default(None)] dim: Option<i64>,
    #[default(None)] output_size: Option<i64>,
) -> Result<Tensor> {
    let (input, axis) = along(input, dim)?;
    let length = input.sizes()[axis];
    let fits = repeats.rank() <= 1 && [1, length].contains(&repeats.numel());
    ensure!(fits, Shape, "the repeats {repeats:?} must be one number, or a vector of {length}");
    call.index_select(&input, axis as i64, &repeats.expand(&[length])?.repeat_interleave_indices_with(output_size)?)
}

/// Each index of the i32 or i64 vector `repeats`, as many times in a row as its entry says.
#[op(name = "repeat_interleave.Tensor")]
pub fn repeat_interleave_indices(
    call: Call,
    repeats: &Tensor,
    #[default(None)] output_size: Option<i64>,
) -> Result<Tensor> {
    check::rank(repeats, 1, "repeats")?;
    ensure!(matches!(repeats.dtype(), DType::I32 | DType::I64), DType, "repeats must be i32 or i64, not {repeats:?}");
    let kernel = RepeatIndices::new(repeats.to_vec()?)?;
    check_output_size(output_size, kernel.count())?;
    call.create(&kernel, &[kernel.count()], repeats.dtype(), repeats.options())
}

/// Which way a grid's first two dimensions lie.
#[mode]
pub enum GridIndexing {
    /// In the order of the vectors.
    Ij,
    /// Exchanged, so that the first vector runs along the columns.
    Xy,
}

/// Each of the vectors `tensors`, stretched along all the others to make a grid. The results are views.
#[op]
pub fn meshgrid(tensors: &[Tensor]) -> Result<Vec<Tensor>> {
    meshgrid_indexed(tensors, GridIndexing::Ij)
}

/// `meshgrid` with `indexing` "ij", or "xy" to exchange the grid's first two dimensions.
#[op(name = "meshgrid.indexing")]
pub fn meshgrid_indexed(tensors: &[Tensor], indexing: GridIndexing) -> Result<Vec<Tensor>> {
    ensure!(!tensors.is_empty(), Argument, "the list of tensors is empty");
    let exchanged = indexing == GridIndexing::Xy && tensors.len() > 1;
    let place = |index: usize| if exchanged && index < 2 { 1 - index } else { index };
    let sizes: Dims = (0..tensors.len()).map(|axis| tensors[place(axis)].numel()).collect();
    let grid = |(index, vector): (usize, &Tensor)| {
        ensure!(vector.rank() <= 1, Shape, "{vector:?} is neither a vector nor a number");
        check::same_dtype(&tensors[0], vector)?;
        let mut compact = Dims::from_elem(1, sizes.len());
        compact[place(index)] = vector.numel();
        vector.view(&compact)?.expand(&sizes)
    };
    tensors.iter().enumerate().map(grid).collect()
}
