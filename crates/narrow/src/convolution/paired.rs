//! Convolution of bf16 as products with the image's patches, where the processor multiplies pairs of them.

use std::ops::Range;

use tenon_core::{Result, bf16};
use tenon_cpu::conv::{Convolution, Geometry, Sought};
use tenon_cpu::matmul::Factor;
use tenon_cpu::parallel;
use tenon_cpu::window::{Patches, Sweep};

use crate::matmul::cost_of_each;
use crate::product::{Across, Bias, Block, Lines, Method, Results, multiply};
use crate::vector::Level;

/// A product with a shorter side spends its time on packing, and is never one for a few lines, which takes f32.
const SHORTEST_SIDE: usize = 24;

pub fn suits(&Convolution { geometry, sought }: &Convolution) -> bool {
    let Geometry { sweep, channels, filters, .. } = geometry;
    let sides = match sought {
        Sought::Features | Sought::Weights => [filters, geometry.filter_len(), sweep.position_count()],
        // The adjoint has more padding, whose zeros are work.
        Sought::Image if sweep.adjoint().is_none() || 2 * sweep.position_count() > 3 * sweep.image_len() => {
            return false;
        }
        Sought::Image => [channels, filters * sweep.tap_count(), sweep.image_len()],
    };
    sides.iter().all(|&side| side >= SHORTEST_SIDE)
}

/// Says whether it has found the result.
pub fn convolve(
    method: Method,
    &Convolution { geometry, sought }: &Convolution,
    first: &[bf16],
    second: &[bf16],
    bias: Option<&[f32]>,
    result: &mut [bf16],
) -> Result<bool> {
    match sought {
        Sought::Features => features(method, &geometry, first, second, bias, result)?,
        Sought::Weights => weights(method, &geometry, first, second, result)?,
        // The zeros of the adjoint's padding would turn an infinite weight into NaN.
        Sought::Image if !second.iter().fold(true, |all, weight| all & weight.is_finite()) => return Ok(false),
        Sought::Image => {
            let sweep = geometry.sweep.adjoint().expect("it suits");
            let adjoint = Geometry { sweep, channels: geometry.filters, filters: geometry.channels, ..geometry };
            features(method, &adjoint, first, &geometry.mirrored(second)?, bias, result)?;
        }
    }
    Ok(true)
}

fn features(
    method: Method,
    geometry: &Geometry,
    images: &[bf16],
    weights: &[bf16],
    bias: Option<&[f32]>,
    features: &mut [bf16],
) -> Result<()> {
    let Geometry { ref sweep, batch, groups, channels, filters } = *geometry;
    let depth = geometry.filter_len();
    let positions = sweep.position_count();
    let jobs = batch * groups;
    parallel::rows(jobs, cost_of_each(jobs, (filters * depth).saturating_mul(positions)), features, |jobs, features| {
        jobs.zip(features.chunks_exact_mut(filters * positions)).try_for_each(|(job, features)| {
            let group = job % groups;
            let patches = ByTaps { sweep, channels, image: &images[job * channels * sweep.image_len()..] };
            let weights = Factor::new(&weights[group * filters * depth..], filters, depth, depth);
            let bias = bias.map_or(Bias::None, |bias| Bias::ByRow(&bias[group * filters..]));
            let results = Results::new(features, [filters, positions], positions).with_bias(bias);
            multiply(method, &weights, &Across(patches), results)
        })
    })
}

fn weights(
    method: Method,
    geometry: &Geometry,
    images: &[bf16],
    features: &[bf16],
    weights: &mut [bf16],
) -> Result<()> {
    let Geometry { ref sweep, batch, groups, channels, filters } = *geometry;
    let depth = geometry.filter_len();
    let positions = sweep.position_count();
    for (group, weights) in weights.chunks_exact_mut(filters * depth).enumerate() {
        let slot = |sample: usize| sample * groups + group;
        let features = Samples {
            batch,
            of: |sample| Factor::new(&features[slot(sample) * filters * positions..], filters, positions, positions),
        };
        let patches = Samples {
            batch,
            of: |sample| ByTaps { sweep, channels, image: &images[slot(sample) * channels * sweep.image_len()..] },
        };
        multiply(method, &features, &patches, Results::new(weights, [filters, depth], depth))?;
    }
    Ok(())
}

/// An image's patches, with a line for each channel and tap, and a step for each position.
struct ByTaps<'a> {
    sweep: &'a Sweep,
    channels: usize,
    image: &'a [bf16],
}

impl Lines for ByTaps<'_> {
    fn count(&self) -> usize {
        self.channels * self.sweep.tap_count()
    }

    fn depth(&self) -> usize {
        self.sweep.position_count()
    }

    fn runs_along_steps(&self) -> bool {
        true
    }

    fn read(&self, level: Level, runs: Range<usize>, part: Range<usize>, block: Block<'_>, pitch: usize) {
        if self.sweep.is_identity() {
            return Factor::new(self.image, self.count(), self.depth(), self.depth())
                .read(level, runs, part, block, pitch);
        }
        let Block::Halves(halves) = block else { unreachable!("only pairs are multiplied so") };
        match part.len() == pitch {
            true => halves[..runs.len() * pitch].fill(bf16::ZERO),
            false => halves.chunks_mut(pitch).take(runs.len()).for_each(|run| run[..part.len()].fill(bf16::ZERO)),
        }
        Patches { sweep: self.sweep, image: self.image }.write_over_zeros(runs, part, pitch, halves);
    }
}

/// The same lines of each sample, one after another. They run along their steps, and are of bf16.
struct Samples<F> {
    batch: usize,
    of: F,
}

impl<L: Lines, F: Fn(usize) -> L + Sync> Lines for Samples<F> {
    fn count(&self) -> usize {
        (self.of)(0).count()
    }

    fn depth(&self) -> usize {
        self.batch * (self.of)(0).depth()
    }

    fn runs_along_steps(&self) -> bool {
        true
    }

    fn read(&self, level: Level, runs: Range<usize>, part: Range<usize>, block: Block<'_>, pitch: usize) {
        let Block::Halves(halves) = block else { unreachable!("only pairs are multiplied so") };
        let len = (self.of)(0).depth();
        for sample in part.start / len..part.end.div_ceil(len) {
            let start = part.start.max(sample * len);
            let end = part.end.min((sample + 1) * len);
            let block = Block::Halves(&mut halves[start - part.start..]);
            (self.of)(sample).read(level, runs.clone(), start - sample * len..end - sample * len, block, pitch);
        }
    }
}
