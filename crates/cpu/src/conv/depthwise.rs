//! Convolution plane by plane, for groups with too few filters to make a matrix of: above all depthwise ones.

use tenon_core::{Result, memory};

use super::{Geometry, all_finite};
use crate::isa::Isa;
use crate::matmul::Number;
use crate::parallel::{self, SharedPointer};
use crate::vectorized;
use crate::window::{Blocking, STRETCH, Stage};

const FEW: usize = 4;

pub(super) fn blocking(geometry: &Geometry) -> Option<Blocking> {
    let Geometry { ref sweep, channels, filters, .. } = *geometry;
    let fills_a_stretch = sweep.position_count() >= STRETCH / 4 || channels == 1;
    (filters <= FEW && channels > 0 && fills_a_stretch && !(sweep.is_identity() && channels > FEW))
        .then(|| Blocking::new(sweep))?
}

#[inline(always)]
fn add_multiple(sums: &mut [f32; STRETCH], factor: f32, terms: &[f32; STRETCH], isa: Isa) {
    for lane in 0..STRETCH {
        sums[lane] = sums[lane].add_product(factor, terms[lane], isa);
    }
}

pub(super) fn features(
    geometry: &Geometry,
    blocking: &Blocking,
    image: &[f32],
    weights: &[f32],
    bias: Option<&[f32]>,
    features: &mut [f32],
) -> Result<()> {
    let Geometry { ref sweep, batch, groups, channels, filters } = *geometry;
    let plane = sweep.image_len();
    let positions = sweep.position_count();
    let taps = sweep.tap_count();
    let slots = batch * groups;
    let laid_len = blocking.laid_len();
    let features = SharedPointer(features.as_mut_ptr());
    parallel::ranges(blocking.count() * slots, blocking.cost() * channels, |jobs| {
        let mut stage = Stage::new(blocking, 0.0)?;
        let mut laid = memory::scratch(filters * laid_len)?;
        vectorized!(|isa| for job in jobs {
            let (slot, first_filter) = (job % slots, job % groups * filters);
            stage.turn_to(job / slots);
            for channel in 0..channels {
                stage.load(&image[(slot * channels + channel) * plane..]);
                for filter in 0..filters {
                    let weights = &weights[((first_filter + filter) * channels + channel) * taps..][..taps];
                    let offset = bias.map_or(0.0, |bias| bias[first_filter + filter]);
                    for (index, stretch) in
                        laid[filter * laid_len..][..laid_len].as_chunks_mut().0.iter_mut().enumerate()
                    {
                        let mut sums = if channel == 0 { [offset; STRETCH] } else { *stretch };
                        for (&weight, &tap) in weights.iter().zip(&blocking.offsets) {
                            add_multiple(&mut sums, weight, stage.stretch(tap, index * STRETCH), isa);
                        }
                        *stretch = sums;
                    }
                }
            }
            for filter in 0..filters {
                let place = &stage.block.positions;
                let start = (slot * filters + filter) * positions;
                // SAFETY: this block of this plane of the features belongs to this job alone.
                let part =
                    unsafe { std::slice::from_raw_parts_mut(features.get().add(start + place.start), place.len()) };
                stage.compact(&laid[filter * laid_len..], part);
            }
        });
        Ok(())
    })
}

/// The weights must be finite, since they also multiply the zeros at spare positions.
pub(super) fn image(
    geometry: &Geometry,
    blocking: &Blocking,
    features: &[f32],
    weights: &[f32],
    bias: Option<&[f32]>,
    image: &mut [f32],
) -> Result<()> {
    let Geometry { ref sweep, batch, groups, channels, filters } = *geometry;
    let plane = sweep.image_len();
    let positions = sweep.position_count();
    let taps = sweep.tap_count();
    let blocks = blocking.count();
    let phase_len = blocking.phase_len();
    // Each element of a phase gathers from the features, at each tap's offset backward.
    let mut reads = vec![Vec::new(); blocking.phases()];
    for (tap, offset) in blocking.offsets.iter().enumerate() {
        reads[offset / phase_len].push((tap, offset % phase_len));
    }
    let margin = blocking.offsets.iter().map(|offset| offset % phase_len).max().unwrap_or(0);
    let laid_len = margin + phase_len + STRETCH;
    let cost = (blocking.cost() * filters).saturating_mul(blocks);
    parallel::rows(batch * groups * channels, cost, image, |planes, image| {
        let mut stage = Stage::new(blocking, 0.0)?;
        let mut laid = memory::zeroed(filters * laid_len)?;
        vectorized!(|isa| for (index, image) in planes.zip(image.chunks_exact_mut(plane)) {
            let (slot, channel) = (index / channels, index % channels);
            let group = slot % groups;
            image.fill(bias.map_or(0.0, |bias| bias[group * channels + channel]));
            for block in 0..blocks {
                stage.turn_to(block);
                for filter in 0..filters {
                    let start = (slot * filters + filter) * positions + stage.block.positions.start;
                    stage.lay_out(&features[start..], &mut laid[filter * laid_len + margin..][..blocking.laid_len()]);
                }
                for (phase, reads) in reads.iter().enumerate() {
                    for start in (0..phase_len).step_by(STRETCH) {
                        let mut sums = [0.0; STRETCH];
                        for filter in 0..filters {
                            let weights = &weights[((group * filters + filter) * channels + channel) * taps..];
                            for &(tap, back) in reads {
                                let terms = laid[filter * laid_len + margin + start - back..].first_chunk();
                                add_multiple(&mut sums, weights[tap], terms.expect("there is room to overrun"), isa);
                            }
                        }
                        stage.elements[phase * phase_len + start..][..STRETCH].copy_from_slice(&sums);
                    }
                }
                stage.add_to(image);
            }
        });
        Ok(())
    })
}

/// Says whether the result is finite. If not, the zeros at spare positions may have spoiled it.
pub(super) fn weights(
    geometry: &Geometry,
    blocking: &Blocking,
    image: &[f32],
    features: &[f32],
    weights: &mut [f32],
) -> Result<bool> {
    const LANES: usize = 32;
    let Geometry { ref sweep, batch, groups, channels, filters } = *geometry;
    let plane = sweep.image_len();
    let positions = sweep.position_count();
    let taps = sweep.tap_count();
    let kernels = groups * filters * channels;
    let blocks = blocking.count();
    parallel::rows(kernels, blocking.cost().saturating_mul(blocks * batch), &mut *weights, |kernels, weights| {
        let mut stage = Stage::new(blocking, 0.0)?;
        let mut laid = memory::scratch(blocking.laid_len())?;
        let mut partial = memory::scratch::<f64>(taps * 8)?;
        vectorized!(|isa| for (kernel, weights) in kernels.zip(weights.chunks_exact_mut(taps)) {
            let (filter, channel) = (kernel / channels, kernel / channels / filters * channels + kernel % channels);
            let partial = partial.as_chunks_mut::<8>().0;
            partial.fill([0.0; 8]);
            for block in 0..blocks {
                stage.turn_to(block);
                for sample in 0..batch {
                    stage.load(&image[(sample * groups * channels + channel) * plane..]);
                    let start = (sample * groups * filters + filter) * positions + stage.block.positions.start;
                    stage.lay_out(&features[start..], &mut laid);
                    for (partial, &tap) in partial.iter_mut().zip(&blocking.offsets) {
                        let mut sums = [0.0; LANES];
                        for (a, b) in
                            laid.as_chunks::<LANES>().0.iter().zip(stage.elements[tap..].as_chunks::<LANES>().0)
                        {
                            for lane in 0..LANES {
                                sums[lane] = sums[lane].add_product(a[lane], b[lane], isa);
                            }
                        }
                        for lane in 0..8 {
                            let sum = (sums[lane] + sums[lane + 8]) + (sums[lane + 16] + sums[lane + 24]);
                            partial[lane] += f64::from(sum);
                        }
                    }
                }
            }
            weights.iter_mut().zip(partial).for_each(|(weight, partial)| *weight = partial.iter().sum::<f64>() as f32);
        });
        Ok(())
    })?;
    Ok(all_finite(weights))
}
