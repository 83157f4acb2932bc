//! The kernels behind products of tensors.

use std::sync::Arc;

use tenon_core::memory::{self, Scratch};
use tenon_core::{DType, Element, Encoding, Input, Inputs, Kernel, OnGpu, Output, Result, with_dtype};
use tenon_cpu::matmul::{BatchedMatmul, Factor};
use tenon_cpu::{parallel, strided};

use crate::encoding::EncodedRows;
use crate::product::{Across, Bias, Method, Results, multiply, rounded};
use crate::vector::Level;

/// [`BatchedMatmul`] for f16 and bf16. On the CPU the result may be f32.
#[derive(Clone, Debug, PartialEq)]
pub struct HalfMatmul;

impl Kernel for HalfMatmul {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(outputs[0].dtype(), T in halves | f32 => multiply_batch::<T>(inputs, &mut outputs[0]))
    }

    fn on_gpu(&self) -> OnGpu {
        OnGpu::As(Arc::new(BatchedMatmul))
    }
}

fn multiply_batch<T: Element>(inputs: &Inputs<'_>, output: &mut Output<'_>) -> Result<()> {
    let ([a, b], [bias]) = inputs.named();
    let rank = a.sizes().len();
    let (m, k, n) = (a.size(rank - 2), a.size(rank - 1), b.size(rank - 1));
    if output.numel() == 0 {
        return Ok(());
    }
    let bias = bias.map(widened).transpose()?;
    let bias = bias.as_deref().map_or(Bias::None, Bias::ByColumn);
    let batch = output.numel() / (m * n);
    let method = Method::fastest(a.dtype() == DType::BF16);
    parallel::rows(
        batch,
        cost_of_each(batch, (m * n).saturating_mul(k)),
        output.slice_mut::<T>(),
        |indices, results| {
            indices.zip(results.chunks_exact_mut(m * n)).try_for_each(|(index, results)| {
                let (a, b) = (Factor::of_batch(a, index), Factor::of_batch(b, index));
                multiply(method, &a, &b.transposed(), Results::new(results, [m, n], n).with_bias(bias))
            })
        },
    )
}

/// The cost to declare for each of `jobs` products. Zero keeps them on this thread, and leaves the team to each.
pub(crate) fn cost_of_each(jobs: usize, volume: usize) -> usize {
    let threads = parallel::available_threads();
    if jobs.is_multiple_of(threads) || jobs >= 4 * threads { volume / 8 + 256 } else { 0 }
}

/// A contiguous copy as f32.
pub(crate) fn widened(input: Input<'_>) -> Result<Scratch<f32>> {
    let mut floats = memory::scratch::<f32>(input.numel())?;
    let strides = tenon_core::contiguous_strides(input.sizes());
    // SAFETY: the workspace holds so many elements.
    strided::copy(&mut unsafe { Output::new(floats.as_mut_ptr().cast(), DType::F32, input.sizes(), &strides) }, input)?;
    Ok(floats)
}

/// Which way the blocks of an encoded factor run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Along {
    /// A row of blocks is a column of the factor, as with a dense layer's weight. If `may_round`, the other factor may be
    /// rounded to 8 bits a block.
    Sums { may_round: bool },
    /// A row of blocks is a row of the factor.
    Results,
}

/// Multiplies contiguous f32 `[m, k]` by a matrix of bytes whose contiguous rows are blocks, and adds the third input,
/// a contiguous row of `n`, if there is one. No size is zero.
#[derive(Clone, Debug, PartialEq)]
pub struct EncodedMatmul {
    pub encoding: Encoding,
    pub along: Along,
}

impl Kernel for EncodedMatmul {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([input, weights], [bias]) = inputs.named();
        let a = Factor::of_batch(input, 0);
        let weights = EncodedRows::of(self.encoding, weights);
        let (m, n) = (outputs[0].size(0), outputs[0].size(1));
        let bias = bias.map_or(Bias::None, |bias| Bias::ByColumn(bias.slice()));
        let results = Results::new(outputs[0].slice_mut::<f32>(), [m, n], n).with_bias(bias);
        match self.along {
            Along::Sums { may_round: true } if self.encoding.block_len() > 1 => {
                rounded::multiply(Level::fastest(), input.slice(), weights, results)
            }
            Along::Sums { may_round } => {
                multiply(Method::fastest(may_round && self.encoding == Encoding::BF16), &a, &weights, results)
            }
            Along::Results => multiply(Method::fastest(false), &a, &Across(weights), results),
        }
    }
}
