//! A batch of small images as one image, whose innermost axis is the batch.
//!
//! Alone, each would leave most of a vector empty and read all the weights for a few positions.

use tenon_core::{Result, memory};

use super::{Convolution, Geometry, Sought};
use crate::matmul::{Matrix, MatrixMut, Number};

const MOST_POSITIONS: usize = 49;

pub(super) fn suits(&Geometry { ref sweep, batch, .. }: &Geometry) -> bool {
    // The runs that are packed grow from a row of positions to the batch.
    let lengthens_runs = sweep.is_identity() || batch >= sweep.tracks[2].positions.min(8);
    batch > 1 && sweep.rank() < 3 && sweep.position_count() <= MOST_POSITIONS && lengthens_runs
}

/// None of the operands is empty.
pub(super) fn convolve<T: Number>(
    &Convolution { geometry, sought }: &Convolution,
    first: &[T],
    second: &[T],
    bias: Option<&[T]>,
    result: &mut [T],
) -> Result<()> {
    let batch = geometry.batch;
    let geometry = Geometry { sweep: geometry.sweep.interleaved(batch), batch: 1, ..geometry };
    let whole = Convolution { geometry, sought };
    let first = interleave(first, batch)?;
    if sought == Sought::Weights {
        return whole.lowered(&first, &interleave(second, batch)?, bias, result);
    }
    let mut found = memory::scratch(result.len())?;
    let len = result.len() / batch;
    whole.lowered(&first, second, bias, &mut found)?;
    MatrixMut::new(result, batch, len, len).assign_shared(Matrix::new(&found, len, batch, batch).transposed())
}

fn interleave<T: Number>(samples: &[T], batch: usize) -> Result<memory::Scratch<T>> {
    let mut mixed = memory::scratch(samples.len())?;
    let len = samples.len() / batch;
    MatrixMut::new(&mut mixed, len, batch, batch).assign_shared(Matrix::new(samples, batch, len, len).transposed())?;
    Ok(mixed)
}
