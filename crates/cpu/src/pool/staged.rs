//! Pooling of f32 by a small window, many positions at a time.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tenon_core::{DType, Result, memory};

use super::{Divisor, Regions};
use crate::parallel::{self, SharedPointer};
use crate::vectorized;
use crate::window::{Blocking, STRETCH, Stage, Sweep};

pub(super) struct Staged<'a> {
    sweep: &'a Sweep,
    blocking: Blocking,
}

#[inline(always)]
fn beats(value: f32, best: f32) -> bool {
    (value > best) | value.is_nan()
}

impl<'a> Staged<'a> {
    pub fn new(regions: &'a Regions, dtype: DType) -> Option<Self> {
        let Regions::Sliding(sweep) = regions else { return None };
        let suits = dtype == DType::F32 && sweep.position_count() >= STRETCH / 4 && sweep.tap_count() <= 256;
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
        body: impl Fn(&Stage<'_>, &mut [[f32; STRETCH]], &mut W, &mut [f32], usize) + Sync,
    ) -> Result<()> {
        let (plane, positions) = (self.sweep.image_len(), self.sweep.position_count());
        let (planes, values) = (values.len() / positions, SharedPointer(values.as_mut_ptr()));
        parallel::ranges(self.blocking.count() * planes, self.blocking.cost(), |jobs| {
            let (mut stage, mut workspace) = (Stage::new(&self.blocking, padding)?, prepare()?);
            let mut laid = memory::scratch(self.blocking.laid_len())?;
            vectorized!(for job in jobs {
                stage.turn_to(job / planes);
                stage.load(&input[job % planes * plane..]);
                let (start, len) =
                    (job % planes * positions + stage.block.positions.start, stage.block.positions.len());
                // SAFETY: this block of this plane belongs to this job alone.
                let part = unsafe { std::slice::from_raw_parts_mut(values.get().add(start), len) };
                body(&stage, laid.as_chunks_mut().0, &mut workspace, part, start);
            });
            Ok(())
        })
    }

    /// Combines all the taps at each position of a stage, starting from `identity`.
    #[inline(always)]
    fn combine(&self, stage: &Stage<'_>, laid: &mut [[f32; STRETCH]], identity: f32, step: impl Fn(f32, f32) -> f32) {
        for (index, stretch) in laid.iter_mut().enumerate() {
            let mut results = [identity; STRETCH];
            for &tap in &self.blocking.offsets {
                let values = stage.stretch(tap, index * STRETCH);
                for lane in 0..STRETCH {
                    results[lane] = step(results[lane], values[lane]);
                }
            }
            *stretch = results;
        }
    }

    pub fn maxima(&self, input: &[f32], values: &mut [f32]) -> Result<()> {
        self.for_each_block(
            input,
            f32::NEG_INFINITY,
            values,
            || Ok(()),
            #[inline(always)]
            |stage, laid, (), part, _| {
                self.combine(
                    stage,
                    laid,
                    f32::NEG_INFINITY,
                    |best, value| if beats(value, best) { value } else { best },
                );
                stage.compact(laid.as_flattened(), part);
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
            i32::try_from(distance([0, 1, 2].map(|axis| (taps[axis] * self.sweep.tracks[axis].dilation) as isize)))
        };
        let Ok(distances) = (0..self.sweep.tap_count()).map(distance_of).collect::<Result<Vec<_>, _>>() else {
            return Ok(false);
        };
        let (indices, succeeded) = (SharedPointer(indices.as_mut_ptr()), AtomicBool::new(true));
        let prepare = || memory::scratch::<i32>(self.blocking.laid_len());
        self.for_each_block(
            input,
            f32::NEG_INFINITY,
            values,
            prepare,
            #[inline(always)]
            |stage, laid, winners, part, start| {
                // Half a stretch of values and of their places fills the registers.
                const HALF: usize = STRETCH / 2;
                let halves = laid.as_flattened_mut().as_chunks_mut::<HALF>().0.iter_mut();
                for (index, (maxima, winners)) in halves.zip(winners.as_chunks_mut::<HALF>().0).enumerate() {
                    let (mut best, mut place) = ([f32::NEG_INFINITY; HALF], [0; HALF]);
                    for (&tap, &distance) in self.blocking.offsets.iter().zip(&distances) {
                        let values = &stage.elements[tap + index * HALF..][..HALF];
                        for lane in 0..HALF {
                            let wins = beats(values[lane], best[lane]);
                            best[lane] = if wins { values[lane] } else { best[lane] };
                            place[lane] = if wins { distance } else { place[lane] };
                        }
                    }
                    (*maxima, *winners) = (best, place);
                }
                stage.compact(laid.as_flattened(), part);
                if part.iter().fold(false, |found, &value| found | (value == f32::NEG_INFINITY)) {
                    succeeded.store(false, Relaxed);
                }
                // SAFETY: the indices of the block that this job was given.
                let indices = unsafe { std::slice::from_raw_parts_mut(indices.get().add(start), part.len()) };
                let (block, pitch) = (&stage.block, self.blocking.pitch());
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

    pub fn means(&self, regions: &Regions, divisor: Divisor, input: &[f32], means: &mut [f32]) -> Result<()> {
        let table = regions.table()?;
        // The divisors of the block that a thread saw last, and where that block begins.
        let prepare = || Ok((memory::scratch::<f32>(self.blocking.laid_len())?, None));
        self.for_each_block(
            input,
            0.0,
            means,
            prepare,
            #[inline(always)]
            |stage, laid, (divisors, known), part, _| {
                let (block, [deep, down, across]) = (&stage.block, &table.spans);
                if known.replace(block.positions.start) != Some(block.positions.start) {
                    let positions = block.rows.clone().flat_map(|y| block.columns.clone().map(move |x| (y, x)));
                    for (slot, (y, x)) in divisors.iter_mut().zip(positions) {
                        *slot = divisor.of([deep[block.depth], down[y], across[x]]) as f32;
                    }
                }
                self.combine(stage, laid, 0.0, |sum, value| sum + value);
                stage.compact(laid.as_flattened(), part);
                part.iter_mut().zip(divisors.iter()).for_each(|(sum, divisor)| *sum /= divisor);
            },
        )
    }
}
