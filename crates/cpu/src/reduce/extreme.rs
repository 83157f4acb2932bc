//! The largest or smallest element of each line, and where it is. NaN beats every number.

use tenon_core::{Element, Inputs, Kernel, Output, Result, memory, split, with_dtype};

use super::panel::panels;
use super::{MAX, MIN};
use crate::{parallel, vectorized};

/// A longer line is searched by first finding the best of its chunks.
const CHUNK: usize = 2048;

trait Ordered: Element + PartialOrd {
    #[inline(always)]
    fn is_unordered(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    /// Without a branch, so that loops of it vectorize.
    #[inline(always)]
    fn beats(self, other: Self, largest: bool) -> bool {
        let (low, high) = if largest { (other, self) } else { (self, other) };
        (low < high) | (self.is_unordered() & !other.is_unordered())
    }
}

impl<T: Element + PartialOrd> Ordered for T {}

/// Gives the extreme of each line along `axis`, and its first position. The lines are not empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Extreme {
    pub axis: usize,
    pub largest: bool,
}

impl Kernel for Extreme {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let input = inputs[0];
        let [values, indices] = split(outputs);
        let shape = input.around(self.axis);
        with_dtype!(input.dtype(), T in floats | integers => {
            let outputs = (values.slice_mut::<T>(), indices.slice_mut());
            match shape {
                _ if input.numel() == 0 => Ok(()),
                [_, len, 1] => self.along(input.slice(), len, outputs),
                _ => self.across(input.slice(), shape, outputs),
            }
        })
    }
}

impl Extreme {
    fn along<T: Ordered>(&self, input: &[T], len: usize, outputs: (&mut [T], &mut [i64])) -> Result<()> {
        let fold = if self.largest { &MAX } else { &MIN }.of_slices();
        parallel::rows(input.len() / len, len + 16, outputs, |lines, (values, indices)| {
            for ((line, value), index) in input[lines.start * len..].chunks_exact(len).zip(values).zip(indices) {
                let position = first_extreme(line, &fold)?;
                (*value, *index) = (line[position], position as i64);
            }
            Ok(())
        })
    }

    fn across<T: Ordered>(&self, input: &[T], shape: [usize; 3], outputs: (&mut [T], &mut [i64])) -> Result<()> {
        let (len, largest) = (shape[1], self.largest);
        panels(shape, 2, outputs, &|panel, mut values, mut indices| {
            let (values, indices) = (values.row(0), indices.row(0));
            values.copy_from_slice(panel.row(input, len, 0));
            indices.fill(0);
            vectorized!(for position in 1..len {
                challenge(values, indices, panel.row(input, len, position), position as i64, largest);
            });
        })
    }
}

#[inline(always)]
fn challenge<T: Ordered>(values: &mut [T], indices: &mut [i64], row: &[T], position: i64, largest: bool) {
    for ((value, index), &candidate) in values.iter_mut().zip(indices).zip(row) {
        let wins = candidate.beats(*value, largest);
        *value = std::hint::select_unpredictable(wins, candidate, *value);
        *index ^= (*index ^ position) & -i64::from(wins);
    }
}

fn first_extreme<T: Ordered>(line: &[T], fold: &(dyn Fn(&[T]) -> T + Sync)) -> Result<usize> {
    if line.len() <= CHUNK {
        let extreme = fold(line);
        return Ok(vectorized!(first_match(line, extreme)));
    }
    let mut winners = memory::scratch(line.len().div_ceil(CHUNK))?;
    parallel::rows(winners.len(), CHUNK, &mut winners[..], |chunks, winners| {
        winners
            .iter_mut()
            .zip(line[chunks.start * CHUNK..].chunks(CHUNK))
            .for_each(|(best, chunk)| *best = fold(chunk));
        Ok(())
    })?;
    let start = first_extreme(&winners, fold)? * CHUNK;
    Ok(start + first_extreme(&line[start..line.len().min(start + CHUNK)], fold)?)
}

/// Any NaN matches, since `extreme` is NaN if the line has one.
#[inline(always)]
fn first_match<T: Ordered>(line: &[T], extreme: T) -> usize {
    let mut first = u32::MAX;
    for (position, &value) in line.iter().enumerate() {
        first = first.min(if (value == extreme) | value.is_unordered() { position as u32 } else { u32::MAX });
    }
    (first as usize).min(line.len() - 1)
}

/// Gives the extreme so far at each position along `axis`, and the last position where it was seen.
#[derive(Clone, Debug, PartialEq)]
pub struct RunningExtreme {
    pub axis: usize,
    pub largest: bool,
}

impl Kernel for RunningExtreme {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let input = inputs[0];
        let [values, indices] = split(outputs);
        with_dtype!(input.dtype(), T in floats | integers => {
            self.scan::<T>(input.slice(), input.around(self.axis), (values.slice_mut(), indices.slice_mut()))
        })
    }
}

impl RunningExtreme {
    fn scan<T: Ordered>(&self, input: &[T], shape: [usize; 3], outputs: (&mut [T], &mut [i64])) -> Result<()> {
        let ([outer, len, inner], largest) = (shape, self.largest);
        if input.is_empty() {
            return Ok(());
        }
        parallel::rows(outer, 2 * len * inner, outputs, |blocks, (values, indices)| {
            let size = len * inner;
            let outputs = values.chunks_exact_mut(size).zip(indices.chunks_exact_mut(size));
            for (block, (values, indices)) in input[blocks.start * size..].chunks_exact(size).zip(outputs) {
                match inner {
                    1 => run_along(block, values, indices, largest),
                    _ => vectorized!(run_across(block, inner, values, indices, largest)),
                }
            }
            Ok(())
        })
    }
}

fn run_along<T: Ordered>(line: &[T], values: &mut [T], indices: &mut [i64], largest: bool) {
    let mut holder = (line[0], 0);
    for ((position, &candidate), (value, index)) in (0..).zip(line).zip(values.iter_mut().zip(indices)) {
        if !holder.0.beats(candidate, largest) {
            holder = (candidate, position);
        }
        (*value, *index) = holder;
    }
}

#[inline(always)]
fn run_across<T: Ordered>(block: &[T], inner: usize, values: &mut [T], indices: &mut [i64], largest: bool) {
    let mut rows = values.chunks_exact_mut(inner).zip(indices.chunks_exact_mut(inner));
    let mut holders = rows.next().expect("a line is not empty");
    holders.0.copy_from_slice(&block[..inner]);
    holders.1.fill(0);
    for ((position, candidates), (values, indices)) in (1..).zip(block[inner..].chunks_exact(inner)).zip(rows) {
        let given = candidates.iter().zip(holders.0.iter().zip(holders.1.iter()));
        for ((value, index), (&candidate, (&held, &since))) in values.iter_mut().zip(indices.iter_mut()).zip(given) {
            let stays = held.beats(candidate, largest);
            (*value, *index) = std::hint::select_unpredictable(stays, (held, since), (candidate, position));
        }
        holders = (values, indices);
    }
}
