//! Pooling of f32 by a sliding window, many positions at a time.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tenon_core::{DType, Result, memory};

use super::{Divisor, Regions};
use crate::parallel::{self, SharedPointer};
use crate::real::all_finite;
use crate::vectorized;
use crate::window::{Blocking, STRETCH, Stage, Sweep};

/// A running sum of more taps than this would lose digits in f32.
const MOST_SUMMED: usize = 256;

pub(super) struct Staged<'a> {
    sweep: &'a Sweep,
    blocking: Blocking,
}

/// All ones if `condition` holds. Loops that chose between an old value and a new one would become masked stores,
/// which some processors take ten times as long over.
#[inline(always)]
fn mask(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
}

/// The first of equals, or NaN if either is.
#[inline(always)]
fn larger(best: f32, value: f32) -> f32 {
    f32::from_bits((if value > best { value } else { best }).to_bits() | mask(value.is_nan()))
}

/// Combines `taps` at each position of a stage.
#[inline(always)]
fn combine(stage: &Stage<'_>, taps: &[usize], laid: &mut [f32], step: impl Fn(f32, f32) -> f32) {
    laid.copy_from_slice(&stage.elements[taps[0]..][..laid.len()]);
    for &tap in &taps[1..] {
        for (result, &value) in laid.iter_mut().zip(&stage.elements[tap..]) {
            *result = step(*result, value);
        }
    }
}

impl<'a> Staged<'a> {
    pub fn new(regions: &'a Regions, dtype: DType) -> Option<Self> {
        let Regions::Sliding(sweep) = regions else { return None };
        let suits = dtype == DType::F32 && sweep.position_count() >= STRETCH / 4;
        Some(Staged { sweep, blocking: suits.then(|| Blocking::new(sweep))?? })
    }

    /// Runs `body` on the stage of each block of each plane, with the block's part of `values`, and where that begins.
    /// `body` also gets room for a laid-out block, and the workspace that `prepare` made for its thread.
    #[inline(always)]
    fn for_each_block<W>(
        &self,
        input: &[f32],
        padding: f32,
        values: &mut [f32],
        prepare: impl Fn() -> Result<W> + Sync,
        body: impl Fn(&Stage<'_>, &mut [f32], &mut W, &mut [f32], usize) + Sync,
    ) -> Result<()> {
        let plane = self.sweep.image_len();
        let positions = self.sweep.position_count();
        let planes = values.len() / positions;
        let values = SharedPointer(values.as_mut_ptr());
        parallel::ranges(self.blocking.count() * planes, self.blocking.cost(), |jobs| {
            let mut stage = Stage::new(&self.blocking, padding)?;
            let mut workspace = prepare()?;
            let mut laid = memory::scratch(self.blocking.laid_len())?;
            vectorized!(for job in jobs {
                stage.turn_to(job / planes);
                stage.load(&input[job % planes * plane..]);
                let start = job % planes * positions + stage.block.positions.start;
                let len = stage.block.positions.len();
                // SAFETY: this block of this plane belongs to this job alone.
                let part = unsafe { std::slice::from_raw_parts_mut(values.get().add(start), len) };
                body(&stage, &mut laid, &mut workspace, part, start);
            });
            Ok(())
        })
    }

    /// Adds up all the taps at each position of a stage. `carried` is workspace as long as `laid`.
    #[inline(always)]
    fn sum(&self, stage: &Stage<'_>, laid: &mut [f32], carried: &mut [f64]) {
        let taps = &self.blocking.offsets;
        if taps.len() <= MOST_SUMMED {
            return combine(stage, taps, laid, |sum, value| sum + value);
        }
        carried.fill(0.0);
        for taps in taps.chunks(MOST_SUMMED) {
            combine(stage, taps, laid, |sum, value| sum + value);
            carried.iter_mut().zip(&*laid).for_each(|(total, &sum)| *total += f64::from(sum));
        }
        laid.iter_mut().zip(&*carried).for_each(|(sum, &total)| *sum = total as f32);
    }

    pub fn maxima(&self, input: &[f32], values: &mut [f32]) -> Result<()> {
        self.for_each_block(
            input,
            f32::NEG_INFINITY,
            values,
            || Ok(()),
            #[inline(always)]
            |stage, laid, (), part, _| {
                combine(stage, &self.blocking.offsets, laid, larger);
                stage.compact(laid, part);
            },
        )
    }

    /// Says whether it succeeded, which it does not if a maximum is -∞, and so might be padding.
    pub fn maxima_with_indices(&self, input: &[f32], values: &mut [f32], indices: &mut [i64]) -> Result<bool> {
        let [deep, down, across] = self.sweep.tracks;
        let distance = |[z, y, x]: [isize; 3]| {
            z.wrapping_mul(down.extent as isize).wrapping_add(y).wrapping_mul(across.extent as isize).wrapping_add(x)
        };
        let distance_of = |tap: usize| {
            let taps = [tap / across.size / down.size, tap / across.size % down.size, tap % across.size];
            u32::try_from(distance([0, 1, 2].map(|axis| (taps[axis] * self.sweep.tracks[axis].dilation) as isize)))
        };
        let Ok(distances) = (0..self.sweep.tap_count()).map(distance_of).collect::<Result<Vec<_>, _>>() else {
            return Ok(false);
        };
        let indices = SharedPointer(indices.as_mut_ptr());
        let succeeded = AtomicBool::new(true);
        let prepare = || memory::scratch::<u32>(self.blocking.laid_len());
        self.for_each_block(
            input,
            f32::NEG_INFINITY,
            values,
            prepare,
            #[inline(always)]
            |stage, laid, winners, part, start| {
                laid.fill(f32::NEG_INFINITY);
                winners.fill(0);
                for (&tap, &distance) in self.blocking.offsets.iter().zip(&distances) {
                    for ((best, winner), &value) in laid.iter_mut().zip(winners.iter_mut()).zip(&stage.elements[tap..])
                    {
                        // Distances grow from tap to tap within the image, so the last winner is the largest.
                        *winner = (*winner).max(distance & mask((value > *best) | value.is_nan()));
                        *best = larger(*best, value);
                    }
                }
                stage.compact(laid, part);
                if part.iter().fold(false, |found, &value| found | (value == f32::NEG_INFINITY)) {
                    succeeded.store(false, Relaxed);
                }
                // SAFETY: the indices of the block that this job was given.
                let indices = unsafe { std::slice::from_raw_parts_mut(indices.get().add(start), part.len()) };
                let block = &stage.block;
                let pitch = self.blocking.pitch();
                for ((y, indices), winners) in
                    block.rows.clone().zip(indices.chunks_mut(block.columns.len())).zip(winners.chunks(pitch))
                {
                    let corner = [
                        deep.coordinate(block.depth, 0),
                        down.coordinate(y, 0),
                        across.coordinate(block.columns.start, 0),
                    ];
                    let mut origin = distance(corner) as i64;
                    for (index, &winner) in indices.iter_mut().zip(winners) {
                        (*index, origin) =
                            (origin.wrapping_add(winner.into()), origin.wrapping_add(across.stride as i64));
                    }
                }
            },
        )?;
        Ok(succeeded.into_inner())
    }

    /// Says whether it succeeded, which it does not if a sum may have overflowed.
    pub fn means(&self, regions: &Regions, divisor: Divisor, input: &[f32], means: &mut [f32]) -> Result<bool> {
        let table = regions.table()?;
        let succeeded = AtomicBool::new(true);
        let len = self.blocking.laid_len();
        // The divisors of the block that a thread saw last, where that block begins, and room for long sums.
        let prepare = || Ok((memory::scratch::<f32>(len)?, None, memory::scratch::<f64>(len)?));
        self.for_each_block(
            input,
            0.0,
            means,
            prepare,
            #[inline(always)]
            |stage, laid, (divisors, known, carried), part, _| {
                let (block, [deep, down, across]) = (&stage.block, &table.spans);
                if known.replace(block.positions.start) != Some(block.positions.start) {
                    let positions = block.rows.clone().flat_map(|y| block.columns.clone().map(move |x| (y, x)));
                    for (slot, (y, x)) in divisors.iter_mut().zip(positions) {
                        *slot = divisor.of([deep[block.depth], down[y], across[x]]) as f32;
                    }
                }
                self.sum(stage, laid, carried);
                stage.compact(laid, part);
                part.iter_mut().zip(divisors.iter()).for_each(|(sum, divisor)| *sum /= divisor);
                if !all_finite(part) {
                    succeeded.store(false, Relaxed);
                }
            },
        )?;
        Ok(succeeded.into_inner())
    }
}
