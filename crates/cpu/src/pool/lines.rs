//! Max pooling of f64 by a sliding window, one tap at a time along each line of positions.

use tenon_core::{DType, Result};

use super::Regions;
use crate::window::{Sweep, Track};
use crate::{parallel, vectorized};

/// A shorter line is not worth setting up a loop for each tap.
const FEWEST_POSITIONS: usize = 8;

pub(super) struct Lines<'a>(&'a Sweep);

impl<'a> Lines<'a> {
    pub fn new(regions: &'a Regions, dtype: DType) -> Option<Self> {
        let Regions::Sliding(sweep) = regions else { return None };
        // A window that is mostly padding would cost more than the image.
        let has_few_taps = sweep.tracks.iter().all(|track| track.size <= 2 * track.extent);
        let suits = dtype == DType::F64 && has_few_taps && sweep.tracks[2].positions >= FEWEST_POSITIONS;
        suits.then_some(Lines(sweep))
    }

    pub fn maxima(&self, input: &[f64], values: &mut [f64]) -> Result<()> {
        let [deep, down, across] = self.0.tracks;
        let cost = across.positions.saturating_mul(self.0.tap_count()) / 2;
        parallel::rows(values.len() / across.positions, cost, values, |lines, values| {
            vectorized!(for (line, best) in lines.zip(values.chunks_exact_mut(across.positions)) {
                let (sheet, y) = (line / down.positions, line % down.positions);
                let (plane, z) = (sheet / deep.positions, sheet % deep.positions);
                best.fill(f64::NEG_INFINITY);
                for depth in (0..deep.size).filter_map(|tap| deep.source(z, tap)) {
                    for row in (0..down.size).filter_map(|tap| down.source(y, tap)) {
                        let start = ((plane * deep.extent + depth) * down.extent + row) * across.extent;
                        keep_largest(&across, &input[start..][..across.extent], best);
                    }
                }
            });
            Ok(())
        })
    }
}

/// Keeps the first of equals, or NaN once there is one.
#[inline(always)]
fn keep_largest(across: &Track, row: &[f64], best: &mut [f64]) {
    let keep = |best: &mut f64, value: f64| {
        let all_ones_if_nan = u64::from(value.is_nan()).wrapping_neg();
        *best = f64::from_bits((if value > *best { value } else { *best }).to_bits() | all_ones_if_nan);
    };
    for tap in 0..across.size {
        let inside = across.inside(across.coordinate(0, tap), across.stride, best.len());
        if inside.is_empty() {
            continue;
        }
        let values = &row[across.coordinate(inside.start, tap) as usize..];
        if across.stride == 1 {
            for (best, &value) in best[inside].iter_mut().zip(values) {
                keep(best, value);
            }
        } else {
            for (best, &value) in best[inside].iter_mut().zip(values.iter().step_by(across.stride)) {
                keep(best, value);
            }
        }
    }
}
