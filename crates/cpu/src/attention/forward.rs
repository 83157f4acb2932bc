//! The forward pass.

use tenon_core::{Inputs, Kernel, Output, Result, memory, split, with_dtype};

use super::destination::Destination;
use super::overflow::Head;
use super::scores::{Scores, Scoring, Tile};
use crate::matmul::{Multiplier, Sums, multiply_alike};
use crate::parallel::{self, SharedSlice};
use crate::real::{LANES, Real, all_finite, fold_lanes, largest};
use crate::vectorized;

/// Gives the result, and for each query of each head its largest score and the reciprocal of its exponentials'
/// sum. A query that sees no key gets zeros for all three, and one that overflowed gets NaN for the last.
#[derive(Clone, Debug, PartialEq)]
pub struct Attention {
    pub scoring: Scoring,
    /// Whether the result is `[.., queries, heads, value depth]` rather than `[.., heads, queries, value depth]`.
    pub interleaved: bool,
}

impl Kernel for Attention {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => self.attend(multiply_alike::<T>, inputs, outputs))
    }
}

impl Attention {
    /// [`Kernel::run`] for operands that `multiply` takes. The statistics are of `T`.
    pub fn attend<T: Real>(
        &self,
        multiply: Multiplier<T>,
        inputs: &Inputs<'_>,
        outputs: &mut [Output<'_>],
    ) -> Result<()> {
        let scores = &Scores::new(inputs, self.scoring);
        let [output, statistics] = split(outputs);
        let output = Destination::new(output);
        let statistics = SharedSlice::new(statistics.slice_mut::<T>());
        let blocks = scores.query_blocks();
        let width = scores.value_depth;
        let side_by_side = if self.interleaved { scores.query.size(scores.query.sizes().len() - 3) } else { 1 };

        parallel::ranges(scores.heads * blocks, scores.query_cost().saturating_mul(scores.height), |tasks| {
            let mut tile = Tile::<T>::new(scores)?;
            let mut gathered = memory::scratch::<T>(scores.height * width)?;
            let mut running = memory::scratch::<T>(2 * scores.height)?;
            let running = running.as_chunks_mut::<2>().0;
            for task in tasks {
                let head = task / blocks;
                let queries = scores.query_block(task % blocks);
                running.fill([T::neg_infinity(), T::zero()]);
                for keys in scores.key_blocks(&queries) {
                    scores.fill(multiply, &mut tile, head, &queries, &keys)?;
                    exponentiate(&mut tile, running, (keys.start > 0).then_some((&mut gathered[..], width)));
                    let sums = Sums { elements: &mut gathered, pitch: width, adds: keys.start > 0 };
                    let values = Scores::rows(scores.value, head / scores.group, &keys);
                    multiply(sums, tile.matrix(), values)?;
                }
                // Scores that all overflow downward look as if they were masked.
                let is_doubtful = |result: &[T], share: T| !all_finite(result) || share == T::zero();
                let mut has_doubts = false;
                let results = &mut gathered[..queries.len() * width];
                vectorized!(for (result, [top, total]) in results.chunks_exact_mut(width).zip(&mut *running) {
                    let share = if *total == T::zero() { *total } else { total.recip() };
                    result.iter_mut().for_each(|sum| *sum *= share);
                    (*top, *total) = (finite_top(*top), share);
                    has_doubts |= is_doubtful(result, share);
                });
                let mut careful = if has_doubts { Head::new(scores, head)? } else { None };
                let first_row = (head - head % side_by_side) * scores.queries + head % side_by_side;
                for (query, (result, known)) in queries.zip(results.chunks_exact_mut(width).zip(&mut *running)) {
                    if careful.as_mut().is_some_and(|head| is_doubtful(result, known[1]) && head.attend(query, result))
                    {
                        known[1] = T::nan();
                    }
                    // SAFETY: each query of each head belongs to one task.
                    unsafe {
                        output.write(first_row + query * side_by_side, result);
                        statistics.row(head * scores.queries + query, 2).copy_from_slice(known);
                    }
                }
            }
            Ok(())
        })
    }
}

/// What is subtracted from a query's scores. If all are masked, their exponentials must be zero and not NaN.
#[inline(always)]
fn finite_top<T: Real>(top: T) -> T {
    if top == T::neg_infinity() { T::zero() } else { top }
}

/// Turns scores into exponentials, and brings each query's largest score and total up to date, as well as the rows
/// of the given width that `earlier` tiles gathered.
fn exponentiate<T: Real>(tile: &mut Tile<T>, running: &mut [[T; 2]], mut earlier: Option<(&mut [T], usize)>) {
    vectorized!(for (query, (row, [top, total])) in tile.rows_mut().zip(running).enumerate() {
        let new_top = largest(row);
        if new_top > *top {
            if let Some((gathered, width)) = &mut earlier {
                let decay = (*top - new_top).exp_share();
                gathered[query * *width..][..*width].iter_mut().for_each(|sum| *sum *= decay);
                *total *= decay;
            }
            *top = new_top;
        }
        let shift = finite_top(*top);
        for score in row.iter_mut() {
            *score = (*score - shift).exp_share();
        }
        let mut lanes = [T::zero(); LANES];
        for chunk in row.as_chunks::<LANES>().0 {
            for lane in 0..LANES {
                lanes[lane] += chunk[lane];
            }
        }
        *total += fold_lanes(lanes, T::add);
    });
}
