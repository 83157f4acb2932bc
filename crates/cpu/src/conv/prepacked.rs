//! Convolution with f32 weights that a plan has packed.
//!
//! The vectors run along the filters, as in [`indirect`](super::indirect). With no packing to pay for, that also suits
//! small planes, whose positions would leave much of a vector empty.

use tenon_core::{Inputs, Kernel, Output, Result};

use super::band::Band;
use super::{Geometry, indirect, winograd};
use crate::matmul::{Gathered, MatrixMut, Ready};
use crate::parallel::{self, SharedPointer};

const PART: usize = Gathered::<f32>::PART;

/// Up to this many, the other ways spend more on the weights than on the image.
pub(super) const FEW_POSITIONS: usize = 64;

/// Finds the features of one group, from the image, what [`Pack`](crate::matmul::Pack) made of the weights as
/// `[filter length, filters]`, and perhaps a bias.
#[derive(Clone, Debug, PartialEq)]
pub struct PackedConvolution(pub Geometry);

impl PackedConvolution {
    /// Whether this is the fastest way, for operands that are not empty.
    pub fn suits(geometry: &Geometry) -> bool {
        let Geometry { ref sweep, batch, groups, channels, filters } = *geometry;
        let is_small = batch * sweep.position_count() <= FEW_POSITIONS;
        let is_better = is_small || (!winograd::suits(geometry) && indirect::suits(geometry));
        let fills_tiles = sweep.position_count() >= 24 && Gathered::<f32>::suits(filters);
        groups == 1 && is_better && fills_tiles && Band::suits(sweep, channels)
    }
}

impl Kernel for PackedConvolution {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let Geometry { ref sweep, batch, channels, filters, .. } = self.0;
        let ([image, weights], [bias]) = inputs.named();
        let image = image.slice::<f32>();
        let bias = bias.map(|bias| bias.slice());
        let weights = Ready::new(weights.slice(), self.0.filter_len(), filters);
        let features = SharedPointer(outputs[0].slice_mut::<f32>().as_mut_ptr());
        let positions = sweep.position_count();
        let lines = sweep.outermost().positions;

        // Neither bands nor parts affect the order of any sum. A thread takes one run of them, and loads each band once.
        let parts = filters.div_ceil(PART);
        let threads = parallel::available_threads();
        let bands = Band::count(sweep, channels).max(threads.div_ceil(batch * parts)).min(lines);
        let jobs = batch * bands * parts;
        let tasks = threads.min(jobs);
        parallel::ranges(tasks, (self.0.volume() / 8).saturating_mul(batch) / tasks, |own| {
            let mut band = Band::new(sweep, channels, lines.div_ceil(bands))?;
            let (mut job, end) = (jobs * own.start / tasks, jobs * own.end / tasks);
            while job < end {
                let (sample, index) = (job / parts / bands, job / parts % bands);
                let first_line = lines * index / bands;
                let count = (lines * (index + 1) / bands - first_line) * (positions / lines);
                let part_count = (parts - job % parts).min(end - job);
                let part = job % parts * PART..filters.min((job % parts + part_count) * PART);
                band.load(&image[sample * channels * sweep.image_len()..], first_line);
                let corner = (sample * filters + part.start) * positions + first_line * (positions / lines);
                // SAFETY: these positions of these planes belong to these jobs alone.
                let features = unsafe { MatrixMut::from_raw(features.get().add(corner), part.len(), count, positions) };
                band.patches(count).multiply_transposed(features, bias, weights, part)?;
                job += part_count;
            }
            Ok(())
        })
    }
}
