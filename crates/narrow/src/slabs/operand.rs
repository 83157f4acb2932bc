//! Operands that are cut into slabs, and the slabs.

use std::ops::Range;

use tenon_core::memory::{self, Scratch};
use tenon_core::{DType, Dims, Input, Output, Result, Strided};
use tenon_cpu::parallel::SharedPointer;
use tenon_cpu::strided;

use super::division::Division;

/// A contiguous operand, as `[outer, units, inner]`.
pub struct Cut {
    data: SharedPointer<u8>,
    dtype: DType,
    sizes: [usize; 3],
    /// The shape that the kernel sees, in which the units are along `axis`.
    shape: Dims,
    axis: usize,
}

impl Cut {
    pub fn new(operand: Strided<'_>, Division { units, axis, .. }: Division) -> Cut {
        assert!(operand.is_contiguous());
        let mut shape = Dims::from_slice(operand.sizes());
        let last_leading = (0..shape.len()).find(|&last| shape[..=last].iter().product::<i64>() as usize == units);
        let (sizes, axis) = match (axis.filter(|_| operand.numel() > units), last_leading) {
            (Some(axis), _) => (operand.around(axis), axis),
            (None, Some(last)) => {
                shape[..last].fill(1);
                ([1, units, operand.numel() / units], last)
            }
            (None, None) => {
                shape = Dims::from_slice(&[units as i64, (operand.numel() / units) as i64]);
                ([1, units, operand.numel() / units], 0)
            }
        };
        Cut { data: SharedPointer(operand.data().cast_mut()), dtype: operand.dtype(), sizes, shape, axis }
    }

    pub fn unit_len(&self) -> usize {
        self.sizes[0] * self.sizes[2]
    }

    pub fn slab(&self, units: usize) -> Result<Slab> {
        let mut shape = self.shape.clone();
        shape[self.axis] = units as i64;
        Slab::new(self.dtype.widened(), shape)
    }

    /// Copies some units to their slab, or back.
    ///
    /// # Safety
    /// If it is back, the operand is an output, and nothing else uses these units.
    pub unsafe fn copy(&self, units: &Range<usize>, slab: &mut Slab, is_back: bool) -> Result<()> {
        let [outer, all, inner] = self.sizes.map(|size| size as i64);
        let run = units.len() as i64 * inner;
        let sizes = [outer, run];
        let own_strides = [all * inner, 1];
        let slab_strides = [run, 1];
        // SAFETY: the caller's promise, and the slab has room for the units.
        unsafe {
            let start = self.data.get().add(units.start * inner as usize * self.dtype.size());
            let own = Input::new(start, self.dtype, &sizes, &own_strides);
            let other = Input::new(slab.words.as_mut_ptr().cast(), slab.dtype, &sizes, &slab_strides);
            if is_back {
                strided::copy(&mut Output::over(own), other)
            } else {
                strided::copy(&mut Output::over(other), own)
            }
        }
    }
}

/// A contiguous operand in the workspace.
pub struct Slab {
    words: Scratch<u64>,
    dtype: DType,
    sizes: Dims,
    strides: Dims,
}

impl Slab {
    pub fn new(dtype: DType, sizes: Dims) -> Result<Slab> {
        let words = memory::scratch((sizes.iter().product::<i64>() as usize * dtype.size()).div_ceil(8))?;
        Ok(Slab { words, dtype, strides: tenon_core::contiguous_strides(&sizes), sizes })
    }

    pub fn widened(input: Input<'_>) -> Result<Slab> {
        let mut slab = Slab::new(input.dtype().widened(), Dims::from_slice(input.sizes()))?;
        strided::copy(&mut slab.output(), input).map(|()| slab)
    }

    pub fn input(&self) -> Input<'_> {
        // SAFETY: these are its own elements.
        unsafe { Input::new(self.words.as_ptr().cast(), self.dtype, &self.sizes, &self.strides) }
    }

    pub fn output(&mut self) -> Output<'_> {
        // SAFETY: as for `input`.
        unsafe { Output::new(self.words.as_mut_ptr().cast(), self.dtype, &self.sizes, &self.strides) }
    }
}
