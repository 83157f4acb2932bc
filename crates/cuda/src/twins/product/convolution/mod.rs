//! Convolution and its two adjoints.

mod direct;
mod implicit;

use tenon_core::Result;
use tenon_cpu::conv::{Convolution, Geometry, Sought};
use tenon_cpu::window::Track;

use crate::job::{Job, Outcome, Twin};
use crate::libraries::cudnn;

/// A group with no more channels than this in its result has no matrix to speak of. Depthwise ones have one.
const FEW_CHANNELS: usize = 4;

/// Each phase of an image is a launch.
const MOST_PHASES: usize = 64;

/// It takes halves too, and sums them in f32.
impl Twin for Convolution {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let geometry = &self.geometry;
        let [result] = job.outputs();
        if result.numel() == 0 || cudnn::convolve(self, job, || write_bias(geometry, job))? == Outcome::Launched {
            return Ok(Outcome::Launched);
        }
        if !geometry.sweep.tracks.iter().all(has_short_coordinates) {
            return Ok(Outcome::Declined);
        }
        let ([first, second], []) = job.named();
        match self.sought {
            _ if first.numel() == 0 || second.numel() == 0 => write_bias(geometry, job),
            Sought::Features if geometry.filters <= FEW_CHANNELS => direct::features(job, geometry),
            Sought::Features => implicit::features(job, geometry),
            Sought::Image if geometry.channels <= FEW_CHANNELS => direct::image(job, geometry),
            Sought::Image if phases(geometry) > MOST_PHASES => direct::image(job, geometry),
            Sought::Image if result.dtype().is_integer() => implicit::image(job, geometry),
            Sought::Image => implicit::image(job, geometry).and_then(|()| direct::mend_image(job, geometry)),
            Sought::Weights => implicit::weights(job, geometry),
        }?;
        Ok(Outcome::Launched)
    }
}

/// Whether every coordinate along the axis fits the `int` that the kernels keep it in.
fn has_short_coordinates(track: &Track) -> bool {
    let travel = track.positions * track.stride + track.size.saturating_mul(track.dilation).min(1 << 31);
    track.extent + track.before.unsigned_abs() + travel <= i32::MAX as usize
}

fn phases(geometry: &Geometry) -> usize {
    geometry.sweep.tracks.iter().fold(1, |count: usize, track| count.saturating_mul(track.stride))
}

/// Sets every result to its bias, or to zero.
fn write_bias(geometry: &Geometry, job: &Job<'_>) -> Result<()> {
    let [result] = job.outputs();
    let ([_, _], [Some(bias)]) = job.named() else { return job.clear(result) };
    let plane = result.numel() / (geometry.batch * bias.numel());
    let sizes = [geometry.batch, bias.numel(), plane].map(|size| size as i64);
    let strides = [sizes[1] * sizes[2], sizes[2], 1];
    job.run(
        &tenon_cpu::strided::Copy,
        &[Some(bias.viewed(0, &sizes, &[0, 1, 0]))],
        &[result.viewed(0, &sizes, &strides)],
    )
}
