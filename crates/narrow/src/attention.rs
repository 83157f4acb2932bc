//! Attention over f16 and bf16: the tiles of the f32 kernels, with this crate's products.

use tenon_core::{DType, Input, Inputs, Kernel, Output, Result, memory};
use tenon_cpu::attention::{Attention, AttentionBackward};
use tenon_cpu::matmul::{Factor, pieces};
use tenon_cpu::{parallel, vectorized};

use crate::product::multiply_factors;

/// An additive mask may be of f32 or of either half, and the statistics are f32.
#[derive(Clone, Debug, PartialEq)]
pub struct HalfAttention(pub Attention);

impl Kernel for HalfAttention {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        self.0.attend(multiply_factors, inputs, outputs)
    }
}

/// Its last input is the result itself, with any strides.
#[derive(Clone, Debug, PartialEq)]
pub struct HalfAttentionBackward(pub AttentionBackward);

impl Kernel for HalfAttentionBackward {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let result = inputs[AttentionBackward::ALIGNMENTS];
        let alignments = alignments(inputs[AttentionBackward::GRAD], result)?;
        let sizes = [alignments.len() as i64];
        let mut given = inputs.0.to_vec();
        // SAFETY: these are the workspace's elements.
        given[AttentionBackward::ALIGNMENTS] =
            Some(unsafe { Input::new(alignments.as_ptr().cast(), DType::F32, &sizes, &[1]) });
        self.0.differentiate(multiply_factors, &Inputs(&given), outputs)
    }
}

/// Each query's dot product of its result and that result's gradient.
fn alignments(grad: Input<'_>, result: Input<'_>) -> Result<memory::Scratch<f32>> {
    const QUERIES: usize = 64;
    let [heads, queries, depth] = grad.around(grad.sizes().len() - 2);
    let mut alignments = memory::scratch::<f32>(heads * queries)?;
    parallel::rows(heads, queries * depth, &mut alignments[..], |heads, alignments| {
        let mut tiles = [memory::scratch::<f32>(QUERIES * depth)?, memory::scratch(QUERIES * depth)?];
        for (head, alignments) in heads.zip(alignments.chunks_exact_mut(queries)) {
            for some in pieces(0..queries, QUERIES) {
                for (operand, tile) in [grad, result].into_iter().zip(&mut tiles) {
                    Factor::of_batch(operand, head)
                        .part(some.clone(), 0..depth)
                        .copy_to(&mut tile[..some.len() * depth])?;
                }
                let rows = tiles[0].chunks_exact(depth).zip(tiles[1].chunks_exact(depth));
                vectorized!(
                    alignments[some].iter_mut().zip(rows).for_each(|(alignment, (a, b))| *alignment = dot(a, b))
                );
            }
        }
        Ok(())
    })?;
    Ok(alignments)
}

#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut lanes = [0.0; 16];
    for (a, b) in a.chunks(lanes.len()).zip(b.chunks(lanes.len())) {
        lanes.iter_mut().zip(a.iter().zip(b)).for_each(|(lane, (a, b))| *lane += a * b);
    }
    lanes.iter().sum()
}
