//! Products of a few lines with many, which are read once and widened in registers.

#![allow(clippy::needless_range_loop, reason = "plain counted loops are the form that LLVM keeps in registers")]

use std::ops::Range;

use tenon_core::{DType, Result, memory};
use tenon_cpu::matmul::{Factor, pieces};

use super::ahead::{Ahead, share};
use super::{Block, Lines, Results};
use crate::vector::{Level, MOST_LANES, Task, Vector};

const FEW: usize = 4;
/// The few lines are widened whole.
const DEEPEST: usize = 1 << 15;
/// The lines whose sums a task keeps at a time.
const BAND: usize = 2048;
/// The runs that are read side by side.
const TOGETHER: usize = 4;

pub(super) fn suits(few: &dyn Lines) -> bool {
    few.count() <= FEW && few.depth() <= DEEPEST
}

pub(super) fn multiply(level: Level, few: &dyn Lines, many: &dyn Lines, results: Results<'_>) -> Result<()> {
    let depth = few.depth();
    let pitch = few.depth().next_multiple_of(MOST_LANES);
    let widened = widen(level, few, pitch)?;
    let few = Factor::new(&widened, few.count(), pitch, pitch);
    share(many.count(), depth + 16, |own| {
        let band = own.len().min(BAND).next_multiple_of(MOST_LANES);
        let mut sums = memory::scratch(few.rows() * band)?;
        let longest_run = if many.runs_along_steps() { pitch } else { band };
        let mut floats = memory::scratch(if many.in_place().is_some() { 0 } else { TOGETHER * longest_run })?;
        for lines in pieces(own, band) {
            sums.fill(0.0);
            let (runs, part) =
                if many.runs_along_steps() { (lines.clone(), 0..depth) } else { (0..depth, lines.clone()) };
            let mut sweep = |first: usize, runs: Factor<'_>| {
                let work = Work { few, runs, first, are_lines: many.runs_along_steps(), sums: &mut sums, band };
                // SAFETY: the few lines and the sums are padded to whole vectors.
                unsafe { level.run(work) };
            };
            match many.in_place() {
                Some(halves) => sweep(0, halves.part(runs, part)),
                None => pieces(runs.clone(), TOGETHER).for_each(|some| {
                    many.read(level, some.clone(), part.clone(), Block::Floats(&mut floats), longest_run);
                    sweep(some.start - runs.start, Factor::new(&floats, some.len(), part.len(), longest_run));
                }),
            }
            // SAFETY: these lines are this task's alone.
            unsafe { results.put(level, 0..few.rows(), lines, &sums, band) };
        }
        Ok(())
    })
}

/// In rows that end in zeros.
fn widen(level: Level, few: &dyn Lines, pitch: usize) -> Result<memory::Scratch<f32>> {
    let count = few.count();
    let depth = few.depth();
    let mut rows = memory::scratch(count * pitch)?;
    if few.runs_along_steps() {
        few.read(level, 0..count, 0..depth, Block::Floats(&mut rows), pitch);
    } else {
        let mut by_steps = memory::scratch(depth * count)?;
        few.read(level, 0..depth, 0..count, Block::Floats(&mut by_steps), count);
        by_steps.iter().enumerate().for_each(|(index, &value)| rows[index % count * pitch + index / count] = value);
    }
    rows.chunks_exact_mut(pitch).for_each(|row| row[depth..].fill(0.0));
    Ok(rows)
}

struct Work<'a> {
    few: Factor<'a>,
    /// Contiguous rows, which are the lines or the steps from `first` on.
    runs: Factor<'a>,
    first: usize,
    are_lines: bool,
    /// A row of `band` for each of the few.
    sums: &'a mut [f32],
    band: usize,
}

impl Task for Work<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        // SAFETY: the task's promise.
        unsafe {
            match self.runs.dtype() {
                DType::F16 => self.of_dtype::<V>(DType::F16),
                DType::BF16 => self.of_dtype::<V>(DType::BF16),
                _ => self.of_dtype::<V>(DType::F32),
            }
        }
    }
}

impl Work<'_> {
    #[inline(always)]
    unsafe fn of_dtype<V: Vector>(mut self, dtype: DType) {
        for runs in pieces(0..self.runs.rows(), TOGETHER) {
            // SAFETY: the task's promise.
            unsafe {
                match self.few.rows() {
                    1 => self.together::<V, 1>(dtype, runs),
                    2 => self.together::<V, 2>(dtype, runs),
                    3 => self.together::<V, 3>(dtype, runs),
                    _ => self.together::<V, 4>(dtype, runs),
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn together<V: Vector, const LINES: usize>(&mut self, dtype: DType, runs: Range<usize>) {
        let len = self.runs.columns();
        let width = dtype.size();
        let starts: [*const u8; TOGETHER] =
            std::array::from_fn(|run| self.runs.at((runs.start + run).min(runs.end - 1), 0));
        let mut ahead = Ahead::new(self.runs.at(runs.end, 0), len * width, self.runs.strides()[0] * width as isize);
        let few: [*const f32; LINES] = std::array::from_fn(|line| self.few.at(line, 0).cast());
        let first = self.first + runs.start;
        let sums = self.sums.as_mut_ptr();
        // SAFETY: the task's promise. A run's last elements are copied, so that no load goes beyond it.
        unsafe {
            // For lines these are their sums, and for steps their factors.
            let mut held = [[V::splat(0); TOGETHER]; LINES];
            for line in 0..if self.are_lines { 0 } else { LINES } {
                for run in 0..TOGETHER {
                    held[line][run] = V::splat_float(if run < runs.len() { *few[line].add(first + run) } else { 0.0 });
                }
            }
            macro_rules! sweep {
                (|$at:ident, $values:ident| $body:expr) => {{
                    let mut $values = [V::splat(0); TOGETHER];
                    let mut $at = 0;
                    while $at + V::LANES <= len {
                        ahead.fetch(TOGETHER * V::LANES * width);
                        for run in 0..TOGETHER {
                            $values[run] = V::widen(dtype, starts[run].add($at * width));
                        }
                        $body;
                        $at += V::LANES;
                    }
                    if $at < len {
                        for run in 0..TOGETHER {
                            $values[run] = V::widen_first(len - $at, dtype, starts[run].add($at * width));
                        }
                        $body;
                    }
                }};
            }
            if self.are_lines {
                sweep!(|at, values| for line in 0..LINES {
                    let factor = V::load(few[line].add(at).cast());
                    for run in 0..TOGETHER {
                        held[line][run] = held[line][run].add_product(values[run], factor);
                    }
                });
                for line in 0..LINES {
                    sums.add(line * self.band + first).cast::<[f32; TOGETHER]>().write(V::totals(held[line]));
                }
                return;
            }
            sweep!(|at, values| for line in 0..LINES {
                let mut sum = values[0].times(held[line][0]);
                for run in 1..TOGETHER {
                    // A run that stands in for a missing one could make NaN of its factor of zero.
                    sum = if run < runs.len() { sum.add_product(values[run], held[line][run]) } else { sum };
                }
                let place = sums.add(line * self.band + at).cast();
                sum.plus(V::load(place)).store(place);
            });
        }
    }
}
