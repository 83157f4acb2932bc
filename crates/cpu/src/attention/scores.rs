//! Tiles of masked scores.

use std::ops::Range;

use tenon_core::memory::{self, Scratch};
use tenon_core::{Bool, DType, Element, Input, Inputs, Result};

use crate::matmul::{Factor, Matrix, Multiplier, Sums};
use crate::real::{LANES, Real};
use crate::strided::cast_loop;
use crate::vectorized;

/// Enough queries to repay packing a block of keys, and few enough that a tile stays in the second-level cache.
const MOST_QUERIES: usize = 192;
/// A causal tile on the diagonal is half wasted, which matters while there are few others.
const MOST_QUERIES_IF_SHORT_AND_CAUSAL: usize = 64;
const MOST_KEYS: usize = 256;

/// How a query and a key make a score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scoring {
    pub scale: f64,
    /// Whether a query sees only the keys up to its own position.
    pub causal: bool,
}

/// The operands of an attention. Heads are counted across the whole batch.
pub(super) struct Scores<'a> {
    pub query: Input<'a>,
    pub key: Input<'a>,
    pub value: Input<'a>,
    mask: Option<Input<'a>>,
    pub scoring: Scoring,
    pub heads: usize,
    /// How many heads share a key head.
    pub group: usize,
    pub queries: usize,
    pub keys: usize,
    pub depth: usize,
    pub value_depth: usize,
    /// The number of queries in a block.
    pub height: usize,
}

impl<'a> Scores<'a> {
    pub fn new(inputs: &Inputs<'a>, scoring: Scoring) -> Self {
        let ([query, key, value], [mask]) = inputs.named();
        let axis = query.sizes().len() - 2;
        let ([heads, queries, depth], [key_heads, keys, value_depth]) = (query.around(axis), value.around(axis));
        let most = if scoring.causal && queries <= 1024 { MOST_QUERIES_IF_SHORT_AND_CAUSAL } else { MOST_QUERIES };
        let group = heads / key_heads;
        let height = queries.div_ceil(queries.div_ceil(most));
        Scores { query, key, value, mask, scoring, heads, group, queries, keys, depth, value_depth, height }
    }

    pub fn query_blocks(&self) -> usize {
        self.queries.div_ceil(self.height)
    }

    pub fn query_block(&self, index: usize) -> Range<usize> {
        index * self.height..self.queries.min((index + 1) * self.height)
    }

    /// The blocks of keys that some of `queries` see.
    pub fn key_blocks(&self, queries: &Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        let end = if self.scoring.causal { self.keys.min(queries.end) } else { self.keys };
        (0..end).step_by(MOST_KEYS).map(move |start| start..end.min(start + MOST_KEYS))
    }

    /// About how many additions one query takes.
    pub fn query_cost(&self) -> usize {
        self.keys.saturating_mul((self.depth + self.value_depth) / 8 + 8)
    }

    /// Some whole rows of one head of an operand.
    pub fn rows(operand: Input<'a>, head: usize, rows: &Range<usize>) -> Factor<'a> {
        Factor::of_batch(operand, head).part(rows.clone(), 0..operand.size(operand.sizes().len() - 1))
    }

    /// Fills `tile` with the scores of `queries` against `keys`, and minus infinity where they are masked.
    pub fn fill<T: Real>(
        &self,
        multiply: Multiplier<T>,
        tile: &mut Tile<T>,
        head: usize,
        queries: &Range<usize>,
        keys: &Range<usize>,
    ) -> Result<()> {
        let (left, right) = (Self::rows(self.query, head, queries), Self::rows(self.key, head / self.group, keys));
        multiply(tile.reshape(queries.len(), keys.len()), left, right.transposed())?;
        self.turn_to_scores(tile.rows_mut(), head, queries, keys);
        Ok(())
    }

    /// Scales and masks the dot products in `rows`, which has one for each of `queries`.
    pub fn turn_to_scores<'r, T: Real>(
        &self,
        rows: impl Iterator<Item = &'r mut [T]>,
        head: usize,
        queries: &Range<usize>,
        keys: &Range<usize>,
    ) {
        let scale = self.scoring.scale.cast::<T>();
        let (allowed, added) = match self.mask {
            Some(mask) if mask.dtype() == DType::Bool => (Some(Matrix::<Bool>::of_batch(mask, head)), None),
            mask => (None, mask.map(|mask| Factor::of_batch(mask, head))),
        };
        let (added, to_widen) = match added {
            Some(mask) if mask.dtype() == T::DTYPE => (Some(mask.typed::<T>()), None),
            halves => (None, halves),
        };
        vectorized!(for (query, row) in queries.clone().zip(rows) {
            let seen = if self.scoring.causal { (query + 1).clamp(keys.start, keys.end) } else { keys.end };
            let (scores, unseen) = row.split_at_mut(seen - keys.start);
            let allowed = allowed.map(|mask| &mask.row(query)[keys.start..]);
            scale_and_mask(scores, scale, allowed, added.map(|mask| &mask.row(query)[keys.start..]));
            if let Some(mask) = to_widen {
                add_widened(scores, mask.part(query..query + 1, keys.start..seen));
            }
            unseen.fill(T::neg_infinity());
        });
    }
}

/// `mask` is one contiguous row, as long as the scores.
#[inline(always)]
fn add_widened<T: Real>(scores: &mut [T], mask: Factor<'_>) {
    let mut widened = [T::zero(); MOST_KEYS];
    for (index, scores) in scores.chunks_mut(MOST_KEYS).enumerate() {
        let source = mask.at(0, index * MOST_KEYS);
        // SAFETY: both have so many elements.
        unsafe { cast_loop(mask.dtype(), T::DTYPE)(widened.as_mut_ptr().cast(), source, scores.len()) };
        scores.iter_mut().zip(&widened).for_each(|(score, &added)| *score += added);
    }
}

#[inline(always)]
fn scale_and_mask<T: Real>(scores: &mut [T], scale: T, allowed: Option<&[Bool]>, added: Option<&[T]>) {
    if let Some(allowed) = allowed {
        for (score, allowed) in scores.iter_mut().zip(allowed) {
            *score = *score * scale + if allowed.get() { T::zero() } else { T::neg_infinity() };
        }
    } else if let Some(added) = added {
        scores.iter_mut().zip(added).for_each(|(score, &added)| *score = *score * scale + added);
    } else {
        scores.iter_mut().for_each(|score| *score *= scale);
    }
}

/// A matrix of queries by keys, whose rows are padded to whole vectors.
pub(super) struct Tile<T> {
    elements: Scratch<T>,
    rows: usize,
    columns: usize,
}

impl<T: Element> Tile<T> {
    pub fn new(scores: &Scores<'_>) -> Result<Self> {
        let elements = memory::scratch(scores.height * scores.keys.min(MOST_KEYS).next_multiple_of(LANES))?;
        Ok(Tile { elements, rows: 0, columns: 0 })
    }

    #[inline(always)]
    fn stride(&self) -> usize {
        self.columns.next_multiple_of(LANES)
    }

    pub fn reshape(&mut self, rows: usize, columns: usize) -> Sums<'_, T> {
        (self.rows, self.columns) = (rows, columns);
        Sums { pitch: self.stride(), elements: &mut self.elements, adds: false }
    }

    pub fn matrix(&self) -> Factor<'_> {
        Factor::new(&self.elements, self.rows, self.columns, self.stride())
    }

    /// The rows with their padding.
    #[inline(always)]
    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [T]> {
        let stride = self.stride();
        self.elements[..self.rows * stride].chunks_exact_mut(stride)
    }
}
