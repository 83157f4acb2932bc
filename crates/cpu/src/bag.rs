//! Pooling bags of embeddings without gathering them first.

use std::ops::Range;

use tenon_core::{DType, Element, Inputs, Kernel, Nature, Output, Result, ensure, memory, split, with_dtype};

use crate::isa::{AHEAD, prefetch_run};
use crate::matmul::pieces;
use crate::real::Real;
use crate::runs::{for_each_run, run};
use crate::{parallel, vectorized};

/// A sum is carried in its own type for this many rows, and beyond that in f64.
const STRETCH: usize = 64;
/// The rows of a large table are far apart, so each is asked for this many before its turn.
const ROWS_AHEAD: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pooling {
    Sum,
    Mean,
    Max,
}

/// Takes a table `[rows, width]`, i64 indices, the i64 position of each bag's first index, and perhaps a weight for
/// each index. Gives the pooled rows, each index's bag, each bag's size, and for
/// [`Pooling::Max`] the row that each element came from. The last bag runs to the last index, and an empty one
/// has zeros.
#[derive(Clone, Debug, PartialEq)]
pub struct EmbeddingBag {
    pub pooling: Pooling,
    /// A row that is left out wherever it appears.
    pub padding: Option<i64>,
}

impl Kernel for EmbeddingBag {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        match inputs[0].dtype() {
            DType::F64 => self.pool::<f64, f64>(inputs, outputs),
            dtype => with_dtype!(dtype, Stored in f32 | halves => self.pool::<Stored, f32>(inputs, outputs)),
        }
    }

    fn nature(&self) -> Nature {
        Nature::Checking
    }
}

impl EmbeddingBag {
    fn pool<Stored: Element, T: Real>(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([table, indices, offsets], [weights]) = inputs.named();
        let rows = table.sizes()[0];
        let width = table.size(1);
        let table = table.slice::<Stored>();
        let (indices, offsets) = (indices.slice::<i64>(), offsets.slice::<i64>());
        let weights = weights.map(|weights| weights.slice::<Stored>());
        check_offsets(offsets, indices.len())?;

        let [pooled, owners, sizes, sources] = split(outputs);
        let owners = owners.slice_mut::<i64>();
        let bags = sizes.numel();
        let span =
            |bag: usize| offsets[bag] as usize..if bag + 1 < bags { offsets[bag + 1] as usize } else { indices.len() };
        owners.fill(0);
        (0..bags).for_each(|bag| owners[span(bag)].fill(bag as i64));

        let outputs = (pooled.slice_mut::<Stored>(), sizes.slice_mut::<i64>(), sources.slice_mut::<i64>());
        let cost = (indices.len() / bags.max(1) + 1).saturating_mul(width);
        parallel::rows(bags, cost, outputs, |bags, (results, sizes, sources)| {
            let mut totals = memory::scratch::<f64>(width)?;
            sources.fill(0);
            let table = Table { rows: table, width, indices, weights, padding: self.padding };
            vectorized!({
                for (place, bag) in bags.enumerate() {
                    let size = table.count(span(bag), rows)?;
                    totals.fill(0.0);
                    match self.pooling {
                        Pooling::Max => table.keep_largest(span(bag), &mut totals, &mut sources[place * width..]),
                        Pooling::Sum | Pooling::Mean => {
                            for stretch in pieces(span(bag), STRETCH) {
                                table.add::<T>(stretch, &mut totals);
                            }
                        }
                    }
                    if self.pooling == Pooling::Mean && size > 1 {
                        totals.iter_mut().for_each(|total| *total /= size as f64);
                    }
                    for (result, total) in results[place * width..].iter_mut().zip(&*totals) {
                        *result = total.cast::<T>().cast();
                    }
                    sizes[place] = size;
                }
                Ok(())
            })
        })
    }
}

/// The embeddings, and what picks among them. A position is a place among the `indices`.
struct Table<'a, Stored> {
    rows: &'a [Stored],
    width: usize,
    indices: &'a [i64],
    weights: Option<&'a [Stored]>,
    padding: Option<i64>,
}

impl<Stored: Element> Table<'_, Stored> {
    #[inline(always)]
    fn counts(&self, position: usize) -> bool {
        Some(self.indices[position]) != self.padding
    }

    /// How many of `positions` count. Refuses an index beyond the table's `rows`.
    #[inline(always)]
    fn count(&self, positions: Range<usize>, rows: i64) -> Result<i64> {
        let mut count = 0;
        for position in positions.filter(|&position| self.counts(position)) {
            let index = self.indices[position];
            ensure!((0..rows).contains(&index), Index, "index {index} is out of range for {rows} rows");
            count += 1;
        }
        Ok(count)
    }

    /// Asks for `len` elements from `column` on, of the row that comes a little after `position`.
    #[inline(always)]
    fn fetch_ahead(&self, position: usize, column: usize, len: usize) {
        if let Some(&later) = self.indices.get(position + ROWS_AHEAD) {
            let row = self.rows.as_ptr().wrapping_add((later as usize).wrapping_mul(self.width));
            prefetch_run(row.wrapping_add(column), AHEAD.min(len * size_of::<Stored>()));
        }
    }

    /// Adds to `totals` the sum in `T` of the rows at `positions`.
    #[inline(always)]
    fn add<T: Real>(&self, positions: Range<usize>, totals: &mut [f64]) {
        for_each_run!(0..self.width, [64 16 4 1], |column, N| {
            let mut sums = [T::zero(); N];
            for position in positions.clone() {
                if !self.counts(position) {
                    continue;
                }
                self.fetch_ahead(position, column, N);
                let values = run::<N, _>(self.rows, self.indices[position] as usize * self.width + column);
                let weight = self.weights.map_or(T::one(), |weights| widened(weights[position]));
                for (sum, &value) in sums.iter_mut().zip(values) {
                    *sum += widened::<Stored, T>(value) * weight;
                }
            }
            for (total, sum) in totals[column..][..N].iter_mut().zip(sums) {
                *total += sum.cast::<f64>();
            }
        });
    }

    #[inline(always)]
    fn keep_largest(&self, positions: Range<usize>, tops: &mut [f64], sources: &mut [i64]) {
        for (seen, position) in positions.filter(|&position| self.counts(position)).enumerate() {
            let index = self.indices[position];
            self.fetch_ahead(position, 0, self.width);
            let row = &self.rows[index as usize * self.width..][..self.width];
            for ((top, source), &value) in tops.iter_mut().zip(&mut *sources).zip(row) {
                let value = widened::<Stored, f64>(value);
                (*top, *source) = if seen == 0 || value > *top { (value, index) } else { (*top, *source) };
            }
        }
    }
}

/// The `half` crate's own conversion of bf16 has a branch for NaN, and does not vectorize.
#[inline(always)]
fn widened<Stored: Element, T: Real>(x: Stored) -> T {
    match Stored::DTYPE {
        // SAFETY: a bf16 is 16 bits.
        DType::BF16 => f32::from_bits(u32::from(unsafe { std::mem::transmute_copy::<Stored, u16>(&x) }) << 16).cast(),
        _ => x.cast(),
    }
}

fn check_offsets(offsets: &[i64], count: usize) -> Result<()> {
    let (Some(&first), Some(&last)) = (offsets.first(), offsets.last()) else { return Ok(()) };
    ensure!(first == 0, Argument, "the first offset must be 0, not {first}");
    for pair in offsets.windows(2) {
        ensure!(pair[0] <= pair[1], Argument, "offsets must not decrease, but {} follows {}", pair[1], pair[0]);
    }
    ensure!(last <= count as i64, Index, "offset {last} is past the end of {count} indices");
    Ok(())
}
