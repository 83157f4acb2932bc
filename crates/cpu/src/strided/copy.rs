//! Kernels that copy whole operands.

use tenon_core::{Input, Inputs, Kernel, Layout, Output, Result, with_dtype};

use super::{BLOCK_BYTES, Tiling};
use crate::parallel;

/// Copies its input to its output, broadcasting and converting it. Either may have any strides.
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
    let tiling = Tiling::<2>::new(output, &[input], BLOCK_BYTES / to.size().max(from.size()));
    parallel::ranges(tiling.count(), tiling.elements_per_tile(), |tiles| {
        for [destination, source] in tiles.map(|index| tiling.tile(index)) {
            // SAFETY: tiles lie within their operands, fit a block, and share no output element.
            unsafe { destination.assign(to, source, from) };
        }
        Ok(())
    })
}

/// Adds each element of its input into a zeroed vector, at the position that the layout gives it.
pub struct Spread(pub Layout);

impl Kernel for Spread {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats | complexes => {
            let sums = outputs[0].slice_mut::<T>();
            sums.fill(T::default());
            self.0.positions().zip(inputs[0].slice::<T>()).for_each(|(position, &value)| sums[position as usize] += value);
            Ok(())
        })
    }
}
