//! The backward pass.

use std::ops::Range;

use tenon_core::{Element, Inputs, Kernel, Output, Result, memory, split, with_dtype};

use super::destination::Destination;
use super::overflow;
use super::scores::{Scores, Scoring, Tile};
use crate::matmul::{Multiplier, Sums, multiply_alike};
use crate::real::{Real, all_finite};
use crate::{parallel, vectorized};

/// Gives the gradients of the queries, the keys and the values. Three inputs follow the mask: the result's gradient
/// with any strides, the statistics of the forward pass, and each query's dot product of its result and that gradient.
#[derive(Clone, Debug, PartialEq)]
pub struct AttentionBackward(pub Scoring);

impl Kernel for AttentionBackward {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => self.differentiate(multiply_alike::<T>, inputs, outputs))
    }
}

impl AttentionBackward {
    // Places among the inputs.
    pub const GRAD: usize = 4;
    pub const STATISTICS: usize = 5;
    pub const ALIGNMENTS: usize = 6;

    /// [`Kernel::run`] for operands that `multiply` takes. The last two inputs are of `T`.
    pub fn differentiate<T: Real>(
        &self,
        multiply: Multiplier<T>,
        inputs: &Inputs<'_>,
        outputs: &mut [Output<'_>],
    ) -> Result<()> {
        let scores = &Scores::new(inputs, self.0);
        let Scores { heads, group, queries, keys, depth, value_depth, .. } = *scores;
        let outputs = split::<3>(outputs).each_mut().map(Destination::new);
        let cost = scores.query_cost().saturating_mul(2 * group * queries);

        // A task is a key head, so that no two add to the same gradient.
        parallel::ranges(heads / group, cost, |key_heads| {
            let mut tiles = [Tile::new(scores)?, Tile::new(scores)?];
            let scratch = memory::scratch::<T>;
            let mut sums = [scratch(group * queries * depth)?, scratch(keys * depth)?, scratch(keys * value_depth)?];
            for key_head in key_heads {
                sums.iter_mut().for_each(|sums| sums.fill(T::zero()));
                for (index, head) in (key_head * group..).take(group).enumerate() {
                    let [of_queries, of_keys, of_values] = &mut sums;
                    let of_queries = &mut of_queries[index * queries * depth..];
                    add_head(scores, multiply, inputs, head, &mut tiles, [of_queries, of_keys, of_values])?;
                }
                if !vectorized!(all_finite(&sums[0]) && all_finite(&sums[1]) && all_finite(&sums[2])) {
                    overflow::differentiate(
                        scores,
                        inputs[Self::GRAD],
                        key_head,
                        sums.each_mut().map(|sums| &mut sums[..]),
                    )?;
                }
                for (output, sums) in outputs.iter().zip(&sums) {
                    // SAFETY: each key head belongs to one task.
                    unsafe { output.write(key_head, sums) };
                }
            }
            Ok(())
        })
    }
}

/// Adds to the gradients of a head's queries, and of the keys and values that it shares.
fn add_head<T: Real>(
    scores: &Scores<'_>,
    multiply: Multiplier<T>,
    inputs: &Inputs<'_>,
    head: usize,
    [weights, slopes]: &mut [Tile<T>; 2],
    [of_queries, of_keys, of_values]: [&mut [T]; 3],
) -> Result<()> {
    let Scores { group, depth, value_depth, .. } = *scores;
    let statistics = inputs[AttentionBackward::STATISTICS].slice::<T>().as_chunks::<2>().0;
    let alignments = inputs[AttentionBackward::ALIGNMENTS].slice::<T>();
    let scale = scores.scoring.scale.cast::<T>();
    for queries in (0..scores.query_blocks()).map(|block| scores.query_block(block)) {
        let [query, grad] = [scores.query, inputs[AttentionBackward::GRAD]].map(|of| Scores::rows(of, head, &queries));
        let first = head * scores.queries + queries.start;
        for keys in scores.key_blocks(&queries) {
            let [key, value] = [scores.key, scores.value].map(|of| Scores::rows(of, head / group, &keys));
            scores.fill(multiply, weights, head, &queries, &keys)?;
            multiply(slopes.reshape(queries.len(), keys.len()), grad, value.transposed())?;

            let rows = weights.rows_mut().zip(slopes.rows_mut());
            let known = statistics[first..].iter().zip(&alignments[first..]);
            vectorized!(for ((weights, slopes), (&[top, share], &alignment)) in rows.zip(known) {
                for (weight, slope) in weights[..keys.len()].iter_mut().zip(slopes) {
                    *weight = (*weight - top).exp_share() * share;
                    *slope = *weight * (*slope - alignment) * scale;
                }
            });
            multiply(added_to(of_values, &keys, value_depth), weights.matrix().transposed(), grad)?;
            multiply(added_to(of_keys, &keys, depth), slopes.matrix().transposed(), query)?;
            multiply(added_to(of_queries, &queries, depth), slopes.matrix(), key)?;
        }
    }
    Ok(())
}

/// Some `rows` of a row-major matrix.
fn added_to<'a, T>(sums: &'a mut [T], rows: &Range<usize>, width: usize) -> Sums<'a, T> {
    Sums { elements: &mut sums[rows.start * width..], pitch: width, adds: true }
}
