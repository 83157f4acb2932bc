//! Convolution that reads its patches where they lie, in a [`Band`] of the image.
//!
//! The vectors run along the filters, so the weights are packed and the features are transposed. That is less work
//! than packing the patches when a filter is long and there are many positions.

use tenon_core::{Result, memory};

use super::band::Band;
use super::{Geometry, all_finite};
use crate::matmul::{Gathered, Matrix, MatrixMut, Packed};
use crate::parallel::{self, SharedPointer};

/// The gradient of the weights is found for about this much of each filter at a time,
const SLAB_DEPTH: usize = 576;
/// and in at least this many jobs, if there are enough bands.
const JOBS: usize = 16;

pub(super) fn suits(geometry: &Geometry) -> bool {
    let Geometry { ref sweep, batch, channels, filters, .. } = *geometry;
    let depth = geometry.filter_len();
    let positions = batch * sweep.position_count();
    let moves_less = filters.saturating_mul(depth + positions) < depth.saturating_mul(positions);
    sweep.tap_count() > 1 && Band::suits(sweep, channels) && moves_less && Gathered::<f32>::suits(filters)
}

pub(super) fn features(
    geometry: &Geometry,
    image: &[f32],
    weights: &[f32],
    bias: Option<&[f32]>,
    features: &mut [f32],
) -> Result<()> {
    let Geometry { ref sweep, batch, groups, channels, filters } = *geometry;
    let depth = geometry.filter_len();
    let positions = sweep.position_count();
    let slots = batch * groups;
    let pack = |weights| Packed::new(Matrix::new(weights, filters, depth, depth).transposed());
    let packed = weights.chunks_exact(filters * depth).map(pack).collect::<Result<Vec<_>>>()?;

    // Bands do not affect the order of any sum, so they may follow the number of threads.
    let lines = sweep.outermost().positions;
    let threads = parallel::available_threads();
    let bands = Band::count(sweep, channels).next_multiple_of(if slots < 4 * threads { threads } else { 1 }).min(lines);
    let line_len = positions / lines;
    let features = SharedPointer(features.as_mut_ptr());
    parallel::ranges(slots * bands, geometry.volume() / bands / 8, |jobs| {
        let mut band = Band::new(sweep, channels, lines.div_ceil(bands))?;
        for (slot, index) in jobs.map(|job| (job / bands, job % bands)) {
            let first = lines * index / bands;
            let end = lines * (index + 1) / bands;
            band.load(&image[slot * channels * sweep.image_len()..], first);
            let group = slot % groups;
            let count = (end - first) * line_len;
            let corner = features.get().wrapping_add(slot * filters * positions + first * line_len);
            // SAFETY: these positions of this slot's planes belong to this job alone.
            let features = unsafe { MatrixMut::from_raw(corner, filters, count, positions) };
            band.patches(count).multiply_transposed(
                features,
                bias.map(|bias| &bias[group * filters..]),
                packed[group].panels(),
                0..filters,
            )?;
        }
        Ok(())
    })
}

/// The transposed convolution, where that is itself a convolution that suits. Says whether it is.
pub(super) fn image(
    geometry: &Geometry,
    features: &[f32],
    weights: &[f32],
    bias: Option<&[f32]>,
    image: &mut [f32],
) -> Result<bool> {
    let Geometry { channels, filters, .. } = *geometry;
    let Some(sweep) = geometry.sweep.adjoint() else { return Ok(false) };
    let adjoint = Geometry { sweep, channels: filters, filters: channels, ..*geometry };
    // The adjoint has more padding, whose zeros are work, and would turn an infinite weight into NaN.
    if 2 * sweep.position_count() > 3 * sweep.image_len() || !suits(&adjoint) || !all_finite(weights) {
        return Ok(false);
    }
    self::features(&adjoint, features, &geometry.mirrored(weights)?, bias, image).map(|()| true)
}

pub(super) fn weights(geometry: &Geometry, image: &[f32], features: &[f32], weights: &mut [f32]) -> Result<()> {
    let Geometry { ref sweep, batch, groups, channels, filters } = *geometry;
    let taps = sweep.tap_count();
    let positions = sweep.position_count();
    let lines = sweep.outermost().positions;
    // A job sums a share of the bands, for a slab of the channels. Sizes alone cut them, as they order the sums.
    let slab = channels.div_ceil((channels * taps).div_ceil(SLAB_DEPTH));
    let slabs = channels.div_ceil(slab);
    let bands = Band::count(sweep, slab);
    let shares = JOBS.div_ceil(groups * slabs).min(batch * bands);
    let [height, width] = Gathered::<f32>::padded(slab * taps, filters);
    let jobs = groups * slabs * shares;
    let mut sums = memory::scratch(groups * slabs * shares * height * width)?;
    let place = |index: usize| (index / slabs, index % slabs * slab, slab.min(channels - index % slabs * slab) * taps);

    parallel::rows(
        jobs,
        (geometry.volume() / slabs / 8).saturating_mul(batch) / shares,
        &mut sums[..],
        |jobs, sums| {
            let mut band = Band::new(sweep, slab, lines.div_ceil(bands))?;
            for (job, sums) in jobs.zip(sums.chunks_exact_mut(height * width)) {
                let (group, channel, depth) = place(job / shares);
                let share = job % shares;
                sums.fill(0.0);
                for piece in batch * bands * share / shares..batch * bands * (share + 1) / shares {
                    let (slot, index) = (piece / bands * groups + group, piece % bands);
                    let first = lines * index / bands;
                    let end = lines * (index + 1) / bands;
                    band.load(&image[(slot * channels + channel) * sweep.image_len()..], first);
                    let count = (end - first) * (positions / lines);
                    let features = &features[slot * filters * positions + first * (positions / lines)..];
                    let features = Packed::new(Matrix::new(features, filters, count, positions).transposed())?;
                    band.patches_transposed(count, depth)
                        .accumulate(MatrixMut::new(sums, height, width, width), features.panels());
                }
            }
            Ok(())
        },
    )?;
    for (index, sums) in sums.chunks_exact_mut(shares * height * width).enumerate() {
        let (group, channel, depth) = place(index);
        let (total, others) = sums.split_at_mut(height * width);
        for other in others.chunks_exact(height * width) {
            total.iter_mut().zip(other).for_each(|(sum, term)| *sum += term);
        }
        let corner = &mut weights[(group * filters * channels + channel) * taps..];
        let total = Matrix::new(total, depth, filters, width).transposed();
        MatrixMut::new(corner, filters, depth, channels * taps).assign_shared(total)?;
    }
    Ok(())
}
