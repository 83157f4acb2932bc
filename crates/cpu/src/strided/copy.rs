//! Kernels that copy whole operands.

use tenon_core::{Input, Inputs, Kernel, Layout, Output, Result, with_dtype};

use super::{BLOCK_BYTES, Tiling, cast_loop};
use crate::parallel::{self, SharedPointer};

/// Copies its input to its output, broadcasting and converting it. Either may have any strides.
#[derive(Clone, Debug, PartialEq)]
pub struct Copy;

impl Kernel for Copy {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        copy(&mut outputs[0], inputs[0])
    }
}

/// What [`Copy`] does, for other kernels to call.
pub fn copy(output: &mut Output<'_>, input: Input<'_>) -> Result<()> {
    if output.numel() == 0 {
        return Ok(());
    }
    let (to, from) = (output.dtype(), input.dtype());
    if input.numel() == output.numel() && input.is_contiguous() && output.is_contiguous() {
        return copy_contiguous(output, input);
    }
    if input.numel() == 1 && to != from {
        let mut value = [0u64; 2];
        // SAFETY: the array is as large and as aligned as any element.
        return unsafe {
            cast_loop(from, to)(value.as_mut_ptr().cast(), input.data(), 1);
            copy(output, Input::new(value.as_ptr().cast(), to, &[], &[]))
        };
    }
    let tiling = Tiling::<2>::new(output, &[input], BLOCK_BYTES / to.size().max(from.size()));
    parallel::ranges(tiling.count(), tiling.elements_per_tile(), |tiles| {
        for [destination, source] in tiles.map(|index| tiling.tile(index)) {
            // SAFETY: tiles lie within their operands, fit a block, and share no output element.
            unsafe { destination.assign(to, source, from) };
        }
        Ok(())
    })
}

fn copy_contiguous(output: &mut Output<'_>, input: Input<'_>) -> Result<()> {
    let to = output.dtype();
    let from = input.dtype();
    let data = SharedPointer(output.data_mut());
    let convert = (to != from).then(|| cast_loop(from, to));
    parallel::ranges(input.numel(), 1, |range| {
        // SAFETY: the range lies within both operands, and is this task's alone.
        unsafe {
            let destination = data.get().add(range.start * to.size());
            let source = input.data().add(range.start * from.size());
            match convert {
                Some(convert) => convert(destination, source, range.len()),
                None => destination.copy_from_nonoverlapping(source, range.len() * to.size()),
            }
        }
        Ok(())
    })
}

/// Adds each element of its input into a zeroed vector, at the position that the layout gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Spread(pub Layout);

impl Kernel for Spread {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats | complexes => {
            let sums = outputs[0].slice_mut::<T>();
            sums.fill(T::default());
            let mut lines = self.0.clone();
            let (len, step) = (lines.sizes.pop().unwrap_or(1), lines.strides.pop().unwrap_or(0));
            for (line, start) in inputs[0].slice::<T>().chunks_exact(len.max(1) as usize).zip(lines.positions()) {
                line.iter().zip(0..).for_each(|(&value, index)| sums[(start + index * step) as usize] += value);
            }
            Ok(())
        })
    }
}
