//! Shifting a tensor within a frame of another size, which is both padding and rolling.

use tenon_core::{Dims, Element, Input, Inputs, Kernel, Output, Result, Scalar, memory, with_dtype, with_width};

use crate::parallel;

/// So much of the output is written together, one run of every row after another.
const CACHED_BYTES: usize = 8 << 10;
/// A run of fewer elements is written down the rows.
const SHORT_RUN: usize = 8;
/// Slabs of at most this many elements are copied by a table of their sources, if there are many of them.
const SMALL_SLAB: usize = 1024;
const MANY_SLABS: usize = 16;

/// What lies beyond the ends of a dimension.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Border {
    Constant(Scalar),
    Reflect,
    Replicate,
    Wrap,
}

/// Copies a contiguous input to an output in which it begins at `shifts`, and fills the rest as `border` says.
#[derive(Clone, Debug, PartialEq)]
pub struct Pad {
    pub shifts: Dims,
    pub border: Border,
}

/// The output's slices from `start` along one dimension, which are every `step`th of the input's from `source`.
#[derive(Clone, Copy)]
pub struct Run {
    pub start: i64,
    pub length: i64,
    /// -1 for the constant.
    pub source: i64,
    /// 1, 0 or -1.
    pub step: i64,
}

impl Pad {
    /// The runs that make up `padded` slices along `axis`, where the input has `length`.
    pub fn runs(&self, axis: usize, length: i64, padded: i64) -> impl Iterator<Item = Run> {
        let from = move |start: i64| {
            let run = (start < padded).then(|| self.run_at(axis, length, start))?;
            Some(Run { length: run.length.min(padded - start), ..run })
        };
        std::iter::successors(from(0), move |run| from(run.start + run.length))
    }

    #[inline]
    fn run_at(&self, axis: usize, length: i64, start: i64) -> Run {
        let index = start.saturating_sub(self.shifts[axis]);
        let outside = if index < 0 { index.saturating_neg() } else { i64::MAX };
        let forward = |source: i64| (source, 1, length - source);
        let (source, step, length) = match self.border {
            _ if (0..length).contains(&index) => forward(index),
            Border::Constant(_) => (-1, 0, outside),
            Border::Wrap if length > 1 => forward(index.rem_euclid(length)),
            Border::Reflect if length > 1 => match index.rem_euclid(2 * length - 2) {
                phase if phase < length - 1 => forward(phase),
                phase => (2 * length - 2 - phase, -1, 2 * length - 2 - phase),
            },
            _ => (index.clamp(0, length - 1), 0, outside),
        };
        Run { start, length, source, step }
    }

    /// The matrix of the input that the output's at `position` is made from, unless it is all constant.
    fn source_matrix(&self, mut position: i64, padded: &[i64], lengths: &[i64]) -> Option<usize> {
        let (mut matrix, mut stride) = (0, 1);
        for (axis, &size) in padded.iter().enumerate().rev() {
            matrix += stride * usize::try_from(self.run_at(axis, lengths[axis], position % size).source).ok()?;
            (position, stride) = (position / size, stride * lengths[axis] as usize);
        }
        Some(matrix)
    }

    /// The run of the input's rows that the output's are made from, beginning with `row`. A row spans `axis`.
    fn rows_from(&self, row: i64, axis: usize, padded: &[i64], lengths: &[i64]) -> Run {
        let Some(down) = axis.checked_sub(1) else { return Run { start: 0, length: 1, source: 0, step: 0 } };
        let run = self.run_at(down, lengths[down], row % padded[down]);
        let length = run.length.min(padded[down] - run.start);
        match self.source_matrix(row / padded[down], &padded[..down], lengths).filter(|_| run.source >= 0) {
            Some(matrix) => Run { length, source: matrix as i64 * lengths[down] + run.source, ..run },
            None => Run { length, source: -1, step: 0, ..run },
        }
    }

    /// A slab spans `axis` and all those after it.
    fn copy_slabs<T: Element>(
        &self,
        input: Input<'_>,
        output: &mut Output<'_>,
        axis: usize,
        constant: T,
    ) -> Result<()> {
        // Where in its slab of the input each element comes from: beyond its end for the constant.
        let mut sources = vec![0usize];
        for axis in axis..self.shifts.len() {
            let runs = self.runs(axis, input.sizes()[axis], output.sizes()[axis]);
            let along = Vec::from_iter(runs.flat_map(|run| (0..run.length).map(move |k| run.source + k * run.step)));
            let extend = |outer: usize| {
                along.iter().map(move |&index| outer.saturating_mul(input.size(axis)).saturating_add(index as usize))
            };
            sources = sources.into_iter().flat_map(extend).collect();
        }
        let elements = input.slice::<T>();
        let count = output.around(axis)[0];
        let slab_len = elements.len() / input.around(axis)[0];
        let outer_sizes = &output.sizes()[..axis];
        parallel::rows(count, sources.len(), output.slice_mut::<T>(), |slabs, part| {
            for (index, results) in slabs.zip(part.chunks_exact_mut(sources.len())) {
                let source = self.source_matrix(index as i64, outer_sizes, input.sizes());
                let slab = source.map_or(&[][..], |source| &elements[source * slab_len..][..slab_len]);
                for (result, &source) in results.iter_mut().zip(&sources) {
                    *result = *slab.get(source).unwrap_or(&constant);
                }
            }
            Ok(())
        })
    }

    /// A row spans `axis`, the last one that changes, and all those after it.
    fn copy_rows<T: Element>(&self, input: Input<'_>, output: &mut Output<'_>, axis: usize, constant: T) -> Result<()> {
        let ([rows, padded, inner], [_, length, _]) = (output.around(axis), input.around(axis));
        let sizes = output.sizes();
        let elements = input.slice::<T>();
        let across = || self.runs(axis, length as i64, padded as i64);
        let mut runs = memory::vec_with_capacity(across().count())?;
        runs.extend(across());
        // The longest goes first, to bring the rows into the cache in order.
        runs.sort_unstable_by_key(|run| -run.length);
        parallel::rows(rows, padded * inner, output.slice_mut::<T>(), |range, part| {
            let (line_len, mut next) = (padded * inner, range.start);
            while next < range.end {
                let down = self.rows_from(next as i64, axis, sizes, input.sizes());
                let count =
                    (down.length as usize).min(range.end - next).min(CACHED_BYTES.div_ceil(line_len * size_of::<T>()));
                let lines = &mut part[(next - range.start) * line_len..][..count * line_len];
                if down.source < 0 {
                    lines.fill(constant);
                } else {
                    let source =
                        |line: usize| &elements[(down.source + line as i64 * down.step) as usize * length * inner..];
                    runs.iter().try_for_each(|run| copy_run(lines, line_len, source, run, inner, constant))?;
                }
                next += count;
            }
            Ok(())
        })
    }
}

impl Kernel for Pad {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (input, output) = (inputs[0], &mut outputs[0]);
        let changes = |&axis: &usize| self.shifts[axis] != 0 || input.size(axis) != output.size(axis);
        let Some(axis) = (0..self.shifts.len()).rfind(changes).filter(|_| output.numel() > 0) else {
            return crate::strided::copy(output, input);
        };
        let mut constant = [0u64; 2];
        if let Border::Constant(value) = self.border {
            with_dtype!(input.dtype(), T in all => {
                // SAFETY: the array is as large and as aligned as any element.
                unsafe { constant.as_mut_ptr().cast::<T>().write(value.to()) };
                Ok(())
            })?;
        }
        let slab_len = |axis: usize| output.numel() / output.around(axis)[0];
        let has_short_rows = slab_len(axis) < 2 * SHORT_RUN && input.numel() > 0;
        let has_small_slabs = |&first: &usize| slab_len(first) <= SMALL_SLAB.min(output.numel() / MANY_SLABS);
        let by_table = (0..=axis).find(has_small_slabs).filter(|_| has_short_rows);
        with_width!(input.dtype(), T => {
            // SAFETY: as above, and any bits are an element.
            let constant = unsafe { constant.as_ptr().cast::<T>().read() };
            match by_table {
                Some(first) => self.copy_slabs(input, output, first, constant),
                None => self.copy_rows(input, output, axis, constant),
            }
        })
    }
}

/// Writes one run of each of `lines`, whose rows in the input `source` finds.
#[inline(always)]
fn copy_run<'a, T: Element>(
    lines: &mut [T],
    line_len: usize,
    source: impl Fn(usize) -> &'a [T],
    run: &Run,
    inner: usize,
    constant: T,
) -> Result<()> {
    let start = run.start as usize * inner;
    let len = run.length as usize * inner;
    let first = run.source as usize;
    if len < SHORT_RUN {
        for index in 0..len {
            let from = usize::try_from(run.source + run.step * (index / inner) as i64)
                .map(|slice| slice * inner + index % inner);
            for (line, row) in lines.chunks_exact_mut(line_len).enumerate() {
                row[start + index] = from.map_or(constant, |from| source(line)[from]);
            }
        }
        return Ok(());
    }
    for (line, row) in lines.chunks_exact_mut(line_len).enumerate() {
        let part = &mut row[start..][..len];
        let source = source(line);
        match (run.step, inner) {
            _ if run.source < 0 => part.fill(constant),
            (1, _) => copy_slice(part, &source[first * inner..])?,
            (0, 1) => part.fill(source[first]),
            (_, 1) => part.iter_mut().zip(source[..=first].iter().rev()).for_each(|(to, &from)| *to = from),
            (step, _) => part.chunks_exact_mut(inner).zip(0..).for_each(|(slice, count)| {
                slice.copy_from_slice(&source[(run.source + step * count) as usize * inner..][..inner]);
            }),
        }
    }
    Ok(())
}

/// There may be too few rows to go round the threads.
#[inline(always)]
fn copy_slice<T: Element>(part: &mut [T], source: &[T]) -> Result<()> {
    const WORTH_SHARING: usize = 1 << 16;
    if part.len() < WORTH_SHARING {
        part.copy_from_slice(&source[..part.len()]);
        return Ok(());
    }
    parallel::rows(part.len(), 1, part, |range, part| {
        part.copy_from_slice(&source[range]);
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sources(border: Border, shift: i64, length: i64, padded: i64) -> Vec<i64> {
        let pad = Pad { shifts: Dims::from_slice(&[shift]), border };
        pad.runs(0, length, padded).flat_map(|run| (0..run.length).map(move |k| run.source + k * run.step)).collect()
    }

    #[test]
    fn margins_may_be_wider_than_the_input() {
        assert_eq!(sources(Border::Reflect, 5, 3, 13), [1, 0, 1, 2, 1, 0, 1, 2, 1, 0, 1, 2, 1]);
        assert_eq!(sources(Border::Wrap, 4, 3, 9), [2, 0, 1, 2, 0, 1, 2, 0, 1]);
        assert_eq!(sources(Border::Replicate, -1, 3, 5), [1, 2, 2, 2, 2]);
        assert_eq!(sources(Border::Constant(0.into()), 2, 1, 4), [-1, -1, 0, -1]);
        assert_eq!(sources(Border::Reflect, 2, 1, 4), [0; 4]);
    }
}
