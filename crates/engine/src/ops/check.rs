//! Checks on arguments that many operators share.

use tenon_core::{Dims, Result, ensure};

use crate::Tensor;

/// `index` among `count` things, counted from the end if it is negative.
#[inline]
pub(crate) fn position(index: i64, count: usize, what: &str) -> Result<usize> {
    let count = count as i64;
    ensure!((-count..count).contains(&index), Index, "{what} {index} is out of range: there are {count}");
    Ok(if index < 0 { index + count } else { index } as usize)
}

/// The axis that `dim` means at `rank`. As in PyTorch, rank 0 accepts 0 and -1.
#[inline]
pub(crate) fn axis(dim: i64, rank: usize) -> Result<usize> {
    let limit = rank.max(1) as i64;
    ensure!((-limit..limit).contains(&dim), Index, "dimension {dim} is out of range for rank {rank}");
    Ok(if dim < 0 { dim + limit } else { dim } as usize)
}

/// An `int[N]` argument: `count` values, or one that stands for all.
pub(crate) fn repeated(values: &[i64], count: usize, name: &str) -> Result<Dims> {
    ensure!(values.len() == 1 || values.len() == count, Argument, "{name} needs 1 or {count} values, not {values:?}");
    Ok((0..count).map(|index| values[index % values.len()]).collect())
}

pub(crate) fn rank(tensor: &Tensor, rank: usize, name: &str) -> Result<()> {
    ensure!(tensor.rank() == rank, Shape, "{name} must have rank {rank}, but is {tensor:?}");
    Ok(())
}

pub(crate) fn same_dtype(a: &Tensor, b: &Tensor) -> Result<()> {
    ensure!(a.dtype() == b.dtype(), DType, "{a:?} and {b:?} must have the same dtype");
    Ok(())
}

/// Refuses an out tensor of another dtype, for the operators that PyTorch does not let convert their result.
pub(crate) fn destination(call: &crate::dispatch::Call, dtype: crate::DType) -> Result<()> {
    let given = call.destination_dtype().unwrap_or(dtype);
    ensure!(given == dtype, DType, "the destination must have the dtype {dtype}, but has {given}");
    Ok(())
}

/// Refuses all but f16, bf16, f32 and f64.
pub(crate) fn float(tensor: &Tensor, name: &str) -> Result<()> {
    ensure!(tensor.dtype().is_float(), DType, "{name} must be a float tensor, but is {tensor:?}");
    Ok(())
}

/// A set of a tensor's axes, as a bit for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axes(pub u64);

impl Axes {
    pub fn all(rank: usize) -> Axes {
        Axes(((1u128 << rank) - 1) as u64)
    }

    /// Exactly `dims`, none of which may repeat.
    pub fn new(dims: &[i64], rank: usize) -> Result<Axes> {
        let mut bits = 0;
        for &dim in dims {
            let bit = 1 << axis(dim, rank)?;
            ensure!(bits & bit == 0, Argument, "dimension {dim} appears twice in {dims:?}");
            bits |= bit;
        }
        Ok(Axes(bits & Axes::all(rank).0))
    }

    /// What a reduction over `dims` covers: every axis if the list is absent or empty.
    pub fn reduced(dims: Option<&[i64]>, rank: usize) -> Result<Axes> {
        match dims {
            None | Some([]) => Ok(Axes::all(rank)),
            Some(dims) => Axes::new(dims, rank),
        }
    }

    pub fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    /// How many elements of a tensor of `sizes` lie along these axes.
    pub fn count(self, sizes: &[i64]) -> i64 {
        sizes.iter().enumerate().filter(|&(axis, _)| self.contains(axis)).map(|(_, size)| size).product()
    }

    /// `sizes` without these axes, or with a size of 1 there.
    #[inline]
    pub fn collapse(self, sizes: &[i64], keepdim: bool) -> Dims {
        let collapsed = |(axis, &size)| if self.contains(axis) { keepdim.then_some(1) } else { Some(size) };
        let mut left = Dims::new();
        sizes.iter().enumerate().filter_map(collapsed).for_each(|size| left.push(size));
        left
    }
}

impl Tensor {
    /// The axis that `dim` means. See [`axis`].
    #[inline]
    pub(crate) fn axis(&self, dim: i64) -> Result<usize> {
        axis(dim, self.rank())
    }
}
