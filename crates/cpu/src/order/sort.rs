//! A run of places from the stable order of each line: all of them, the first few, or one in the middle.

use std::ops::Range;

use tenon_core::{DType, Input, Inputs, Kernel, Output, Result, memory, split, with_dtype, with_width};

use super::key::{Entry, Keyed, span};
use super::radix;
use crate::{parallel, vectorized};

/// How many keys are made at a time.
const BLOCK: usize = 256;

/// Gives the elements that a stable sort along the last axis would put at `places`, and their positions.
#[derive(Clone, Debug, PartialEq)]
pub struct Sort {
    pub places: Range<usize>,
    pub descending: bool,
}

type MakeKeys = fn(&Lines<'_>, usize, &mut [u64]);

/// Writes the keys of the input's elements from `start` on.
fn make_keys<T: Keyed>(lines: &Lines<'_>, start: usize, keys: &mut [u64]) {
    let values = &lines.input.slice::<T>()[start..];
    let lowest = lines.lowest;
    let flip = if lines.sort.descending { u64::MAX } else { 0 };
    vectorized!(for (key, value) in keys.iter_mut().zip(values) {
        *key = (value.key() - lowest) ^ flip;
    });
}

/// A key within 32 bits below all those of `input`, if there is one. Most 64-bit integers lie that close together.
fn narrow_base(input: &Input<'_>) -> Option<u64> {
    if input.dtype() != DType::I64 {
        return (input.dtype().size() <= 4).then_some(0);
    }
    let values = input.slice::<i64>();
    let (lowest, highest) = vectorized!(span(values.iter().map(|value| value.key())));
    (highest - lowest <= u32::MAX.into()).then_some(lowest)
}

impl Kernel for Sort {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let input = inputs[0];
        let [values, indices] = split(outputs);
        let keys =
            with_dtype!(input.dtype(), T in floats | halves | integers | bool => Ok(make_keys::<T> as MakeKeys))?;
        if indices.numel() == 0 {
            return Ok(());
        }
        let len = input.sizes().last().map_or(1, |&len| len as usize);
        let base = narrow_base(&input).filter(|_| len < u32::MAX as usize);
        let lines = Lines { sort: self, input, keys, lowest: base.unwrap_or(0), len };
        let count = input.numel() / len;
        let taken = self.places.len();
        let indices = indices.slice_mut::<i64>();
        parallel::rows(count, len + 16 * self.places.end, &mut *indices, |range, indices| match base {
            Some(_) => lines.order::<u64>(range, indices),
            None => lines.order::<[u64; 2]>(range, indices),
        })?;
        with_width!(input.dtype(), T => {
            let input = input.slice::<T>();
            let values = values.slice_mut::<T>();
            parallel::rows(values.len(), 2, values, |range, values| {
                let (mut line, mut left) = (range.start / taken * len, taken - range.start % taken);
                for (value, &index) in values.iter_mut().zip(&indices[range]) {
                    *value = input[line + index as usize];
                    (line, left) = if left == 1 { (line + len, taken) } else { (line, left - 1) };
                }
                Ok(())
            })
        })
    }
}

struct Lines<'a> {
    sort: &'a Sort,
    input: Input<'a>,
    keys: MakeKeys,
    /// This is taken off each key.
    lowest: u64,
    len: usize,
}

impl Lines<'_> {
    fn order<E: Entry>(&self, lines: Range<usize>, indices: &mut [i64]) -> Result<()> {
        let Range { start, end } = self.sort.places;
        let takes_few = 16 * end <= self.len;
        let takes_most = 2 * (end - start) > self.len;
        let room = if takes_few { 2 * end + 8 } else { self.len };
        let mut workspace = memory::scratch::<u64>(room * E::WORDS * if takes_most { 2 } else { 1 })?;
        let (entries, spare) = E::in_words(&mut workspace).split_at_mut(room);
        let mut keys = [0; BLOCK];
        for (line, indices) in lines.zip(indices.chunks_exact_mut(end - start)) {
            let count = if takes_few { self.best(line, &mut keys, entries) } else { self.all(line, entries)? };
            if takes_most {
                radix::sort(entries, spare)?;
            } else {
                let before_last = entries[..count].select_nth_unstable_by_key(end - 1, E::rank).0;
                if (1..before_last.len()).contains(&start) {
                    before_last.select_nth_unstable_by_key(start, E::rank);
                }
                before_last[start..].sort_unstable_by_key(E::rank);
            }
            parallel::rows(indices.len(), 1, indices, |range, indices| {
                let entries = &entries[start + range.start..];
                indices.iter_mut().zip(entries).for_each(|(index, entry)| *index = entry.position() as i64);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The entries of the block of a line that begins at `first`.
    #[inline(always)]
    fn block<'k, E: Entry>(
        &self,
        line: usize,
        first: usize,
        keys: &'k mut [u64],
    ) -> impl Iterator<Item = E> + use<'k, E> {
        let keys = &mut keys[..BLOCK.min(self.len - first)];
        (self.keys)(self, line * self.len + first, keys);
        keys.iter().enumerate().map(move |(offset, &key)| E::new(key, first + offset))
    }

    fn all<E: Entry>(&self, line: usize, entries: &mut [E]) -> Result<usize> {
        parallel::rows(self.len, 1, entries, |range, entries| {
            let mut keys = [0; BLOCK];
            for (first, slots) in range.step_by(BLOCK).zip(entries.chunks_mut(BLOCK)) {
                slots.iter_mut().zip(self.block(line, first, &mut keys)).for_each(|(slot, entry)| *slot = entry);
            }
            Ok(())
        })?;
        Ok(self.len)
    }

    /// Keeps only what beats the worst of the best so far, which soon is almost nothing, and tells how many it kept.
    fn best<E: Entry>(&self, line: usize, keys: &mut [u64], entries: &mut [E]) -> usize {
        let wanted = self.sort.places.end;
        let mut count = 0;
        let mut bar = E::LAST;
        for first in (0..self.len).step_by(BLOCK) {
            for entry in self.block::<E>(line, first, keys) {
                if entry.rank() >= bar {
                    continue;
                }
                entries[count] = entry;
                count += 1;
                if count == entries.len() {
                    (count, bar) = (wanted, entries.select_nth_unstable_by_key(wanted - 1, E::rank).1.rank());
                }
            }
        }
        count
    }
}
