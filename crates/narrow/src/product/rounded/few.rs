//! A few lines, as for one new token. Each piece of a vector has a row of weights, which are unpacked in registers.

use std::marker::PhantomData;
use std::ops::Range;

use tenon_core::{Result, memory};
use tenon_cpu::matmul::pieces;

use super::add_products;
use super::round::{BYTES, Rounding, SCALE, STARTS, TOTALS, WORDS};
use crate::encoding::EncodedRows;
use crate::encoding::formats::{Blocks, Format, GROUP, Group, Take};
use crate::product::Results;
use crate::product::ahead::{Ahead, share};
use crate::vector::{Level, Task, Vector};

/// The rows whose sums a task keeps at a time.
const BAND: usize = 256;

pub fn multiply<F: Format>(level: Level, lines: &[f32], weights: EncodedRows<'_>, results: Results<'_>) -> Result<()> {
    let count = lines.len() / weights.len;
    let line_words = weights.len / GROUP * WORDS;
    let mut rounded = memory::scratch(count * line_words)?;
    Rounding::new::<F>(level, 4).round(lines, &mut rounded);
    share(weights.count, F::ENCODING.bytes_of(weights.len), |own| {
        let mut sums = [0.0; super::FEW * BAND];
        for rows in pieces(own, BAND) {
            let work = Work::<F> {
                rounded: &rounded,
                line_words,
                weights,
                rows: rows.clone(),
                sums: &mut sums,
                format: PhantomData,
            };
            // SAFETY: the rows are there, and are this task's alone.
            unsafe {
                level.run_on_bytes(work);
                results.put(level, 0..count, rows, &sums, BAND);
            }
        }
        Ok(())
    })
}

struct Work<'a, F> {
    rounded: &'a [f32],
    line_words: usize,
    weights: EncodedRows<'a>,
    rows: Range<usize>,
    sums: &'a mut [f32],
    format: PhantomData<F>,
}

impl<F: Format> Task for Work<'_, F> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let block_bytes = F::ENCODING.block_bytes();
        let block_words = F::ENCODING.block_len() / GROUP * WORDS;
        for first in self.rows.clone().step_by(V::PIECES) {
            let rows = self.weights.side_by_side(first, self.rows.end);
            let mut ahead = Ahead::new(
                self.weights.row(first + V::PIECES),
                F::ENCODING.bytes_of(self.weights.len),
                self.weights.pitch,
            );
            for (line, words) in self.rounded.chunks_exact(self.line_words).enumerate() {
                // SAFETY: the processor has the vector.
                let zero = unsafe { V::splat(0) };
                let mut dot = Dot { words, sum: zero, of_mins: zero, format: self.format };
                for (block, words) in words.chunks_exact(block_words).enumerate() {
                    ahead.fetch(V::PIECES * block_bytes);
                    dot.words = words;
                    // SAFETY: each row has a block for each of the line's.
                    F::unpack(unsafe { Blocks::<V>::new(&rows, block * block_bytes) }, &mut dot);
                }
                let lanes = dot.sum.plus(dot.of_mins).to_array();
                let sums = &mut self.sums[line * BAND + first - self.rows.start..][..V::PIECES];
                for (sum, [a, b, c, d]) in sums.iter_mut().zip(lanes.as_chunks().0) {
                    *sum = (a + c) + (b + d);
                }
            }
        }
    }
}

struct Dot<'a, V, F> {
    /// Of the line, for the block that is being unpacked.
    words: &'a [f32],
    sum: V,
    of_mins: V,
    format: PhantomData<F>,
}

impl<V: Vector, F: Format> Take<V> for Dot<'_, V, F> {
    #[inline(always)]
    fn take(&mut self, index: usize, group: Group<V>) {
        let words = &self.words[index * WORDS..][..WORDS];
        let zero = self.sum.floats(0.0);
        let (mut products, mut scaled) = (zero, zero);
        for half in 0..2 {
            if half == 0 || F::HAS_HALF_GROUPS {
                products = if F::ZERO == 0 { zero } else { zero.floats(words[STARTS + half]) };
            }
            // SAFETY: a half's bytes are among the words.
            let bytes = unsafe { V::repeat(words[BYTES + 4 * half..].as_ptr().cast()) };
            products = add_products::<V, F>(products, group.quants[half], bytes);
            if half == 1 || F::HAS_HALF_GROUPS {
                let own = if F::HAS_HALF_GROUPS { half } else { 0 };
                let floats = products.to_floats();
                scaled =
                    if own == 0 { floats.times(group.scales[0]) } else { scaled.add_product(floats, group.scales[1]) };
                if F::HAS_MINS {
                    self.of_mins = self.of_mins.add_product(group.mins[own], zero.floats(words[TOTALS + own]));
                }
            }
        }
        self.sum = self.sum.add_product(scaled, zero.floats(words[SCALE]));
    }
}
