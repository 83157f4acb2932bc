//! The kernel behind every matrix product of tensors.

use tenon_core::{Inputs, Kernel, Output, Result, with_dtype};

use super::{Matrix, MatrixMut, Number, Start, multiply};
use crate::parallel;

/// Multiplies `[.., m, k]` by `[.., k, n]`, of any strides and equal batch sizes, and adds the third input, a
/// contiguous row of `n`, if there is one.
pub struct BatchedMatmul;

impl Kernel for BatchedMatmul {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        use tenon_core::{c64, c128};
        with_dtype!(outputs[0].dtype(), T in floats | i32 | i64 | c64 | c128 => run::<T>(inputs, &mut outputs[0]))
    }
}

fn run<T: Number>(inputs: &Inputs<'_>, output: &mut Output<'_>) -> Result<()> {
    let (a, b) = (inputs[0], inputs[1]);
    let rank = a.sizes().len();
    assert!(a.dtype() == T::DTYPE && b.dtype() == T::DTYPE && a.sizes()[..rank - 2] == b.sizes()[..rank - 2]);
    let (m, k, n) = (a.size(rank - 2), a.size(rank - 1), b.size(rank - 1));
    let start = inputs.optional(2).map_or(Start::Zero, |bias| Start::ColumnBias(bias.slice()));
    let results = output.slice_mut::<T>();
    if results.is_empty() {
        return Ok(());
    }
    let batch = results.len() / (m * n);
    // A cost of zero keeps a short batch on this thread, and leaves the team to each product.
    let (threads, work) = (parallel::available_threads(), (m * n).saturating_mul(k / 8 + 1) + 32);
    let cost = if batch.is_multiple_of(threads) || batch >= 4 * threads { work } else { 0 };
    parallel::rows(batch, cost, results, |indices, results| {
        indices.zip(results.chunks_exact_mut(m * n)).try_for_each(|(index, c)| {
            multiply(MatrixMut::new(c, m, n, n), start, Matrix::of_batch(a, index), Matrix::of_batch(b, index))
        })
    })
}
