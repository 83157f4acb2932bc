//! The kernel behind every matrix product of tensors.

use tenon_core::{Input, Inputs, Kernel, Output, Result, with_dtype};

use super::{Matrix, MatrixMut, Number, Start, multiply, tiny};
use crate::{parallel, vectorized};

/// Multiplies `[.., m, k]` by `[.., k, n]`, of any strides and equal batch sizes, and adds the third input, a
/// contiguous row of `n`, if there is one.
#[derive(Clone, Debug, PartialEq)]
pub struct BatchedMatmul;

impl Kernel for BatchedMatmul {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        use tenon_core::{c64, c128};
        with_dtype!(outputs[0].dtype(), T in floats | i32 | i64 | c64 | c128 => run::<T>(inputs, &mut outputs[0]))
    }
}

fn run<T: Number>(inputs: &Inputs<'_>, output: &mut Output<'_>) -> Result<()> {
    let ([a, b], [bias]) = inputs.named();
    let rank = a.sizes().len();
    assert!(a.dtype() == T::DTYPE && b.dtype() == T::DTYPE && a.sizes()[..rank - 2].iter().eq(&b.sizes()[..rank - 2]));
    let (m, k, n) = (a.size(rank - 2), a.size(rank - 1), b.size(rank - 1));
    let start = bias.map_or(Start::Zero, |bias| Start::ColumnBias(bias.slice()));
    let results = output.slice_mut::<T>();
    if results.is_empty() {
        return Ok(());
    }
    let is_tiny = tiny::suits(m, k, n);
    if is_tiny && rank == 2 {
        let c = MatrixMut::new(results, m, n, n).0;
        let a = Matrix::of_batch(a, 0);
        let b = Matrix::of_batch(b, 0);
        // SAFETY: the shapes fit, and `c` is ours.
        vectorized!(|isa| unsafe { tiny::multiply_unrolled(c, a, b, start.prepare(c, 0..m, 0..n), isa) });
        return Ok(());
    }
    let batch = results.len() / (m * n);
    // A cost of zero keeps a short batch on this thread, and leaves the team to each product.
    let threads = parallel::available_threads();
    let work = (m * n).saturating_mul(k / 8 + 1) + 32;
    let cost = if batch.is_multiple_of(threads) || batch >= 4 * threads { work } else { 0 };
    parallel::rows(batch, cost, results, |indices, results| {
        let mut products = results.chunks_exact_mut(m * n).zip(Factors::new(a, b, indices.start));
        if !is_tiny {
            return products.try_for_each(|(c, [a, b])| multiply(MatrixMut::new(c, m, n, n), start, a, b));
        }
        vectorized!(|isa| for (c, [a, b]) in products {
            let c = MatrixMut::new(c, m, n, n).0;
            // SAFETY: the shapes fit, and `c` is ours.
            unsafe { tiny::multiply_unrolled(c, a, b, start.prepare(c, 0..m, 0..n), isa) };
        });
        Ok(())
    })
}

/// The pairs of matrices of two batches, without end. Along the last batch dimension it steps without dividing.
struct Factors<'a, T> {
    batches: [Input<'a>; 2],
    index: usize,
    pair: [Matrix<'a, T>; 2],
    /// How many pairs, `pair` included, can be reached by `strides`.
    left: usize,
    strides: [isize; 2],
}

impl<'a, T: Number> Factors<'a, T> {
    #[inline(never)]
    fn new(a: Input<'a>, b: Input<'a>, index: usize) -> Self {
        let batches = [a, b];
        let axis = a.sizes().len().checked_sub(3);
        Factors {
            batches,
            index,
            pair: batches.map(|batch| Matrix::of_batch(batch, index)),
            left: axis.map_or(1, |axis| a.size(axis) - index % a.size(axis)),
            strides: batches.map(|batch| axis.map_or(0, |axis| batch.strides()[axis] as isize)),
        }
    }
}

impl<'a, T: Number> Iterator for Factors<'a, T> {
    type Item = [Matrix<'a, T>; 2];

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.left == 0 {
            *self = Factors::new(self.batches[0], self.batches[1], self.index);
        }
        let pair = self.pair;
        for (matrix, stride) in self.pair.iter_mut().zip(self.strides) {
            matrix.data = matrix.data.wrapping_offset(stride);
        }
        (self.index, self.left) = (self.index + 1, self.left - 1);
        Some(pair)
    }
}
