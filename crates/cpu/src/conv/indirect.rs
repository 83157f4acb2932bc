//! Convolution that reads its patches where they lie, in a padded copy of a band of the image.
//!
//! The vectors run along the filters, so the weights are packed and the features are transposed. That is less work
//! than packing the patches when a filter is long and there are many positions.

use tenon_core::{Result, memory};

use super::Geometry;
use crate::matmul::{Gathered, Matrix, MatrixMut, Packed};
use crate::parallel::{self, SharedPointer};
use crate::window::{Sweep, Track};

/// About how many positions a band has.
const BAND: usize = 384;
/// The elements in a cache line.
const LINE: usize = 16;

pub(super) fn suits(geometry: &Geometry) -> bool {
    let Geometry { ref sweep, batch, channels, filters, .. } = *geometry;
    let (depth, positions) = (geometry.filter_len(), batch * sweep.position_count());
    let padded = sweep.tracks.iter().fold(1, |len: usize, track| len.saturating_mul(reach(track, track.positions)));
    let is_dense = padded / 4 <= sweep.image_len() && channels.saturating_mul(padded + 2 * LINE) < 1 << 32;
    let moves_less = filters.saturating_mul(depth + positions) < depth.saturating_mul(positions);
    sweep.tap_count() > 1 && is_dense && moves_less && Gathered::<f32>::suits(filters)
}

/// How many coordinates `count` positions span.
fn reach(track: &Track, count: usize) -> usize {
    (count - 1) * track.stride + (track.size - 1) * track.dilation + 1
}

pub(super) fn features(
    geometry: &Geometry,
    image: &[f32],
    weights: &[f32],
    bias: Option<&[f32]>,
    features: &mut [f32],
) -> Result<()> {
    let Geometry { ref sweep, batch, groups, channels, filters } = *geometry;
    let (depth, positions, slots) = (geometry.filter_len(), sweep.position_count(), batch * groups);
    let pack = |weights| Packed::new(Matrix::new(weights, filters, depth, depth).transposed());
    let packed = weights.chunks_exact(filters * depth).map(pack).collect::<Result<Vec<_>>>()?;

    // Bands do not affect the order of any sum, so they may follow the number of threads.
    let (lines, threads) = (sweep.tracks[3 - sweep.rank()].positions, parallel::available_threads());
    let bands = positions.div_ceil(BAND).next_multiple_of(if slots < 4 * threads { threads } else { 1 }).min(lines);
    let (line_len, features) = (positions / lines, SharedPointer(features.as_mut_ptr()));
    parallel::ranges(slots * bands, geometry.volume() / bands / 8, |jobs| {
        let mut band = Band::new(sweep, channels, lines.div_ceil(bands))?;
        for (slot, index) in jobs.map(|job| (job / bands, job % bands)) {
            let (first, end) = (lines * index / bands, lines * (index + 1) / bands);
            band.load(&image[slot * channels * sweep.image_len()..], first);
            let (group, count) = (slot % groups, (end - first) * line_len);
            let corner = features.get().wrapping_add(slot * filters * positions + first * line_len);
            // SAFETY: these positions of this slot's planes belong to this job alone.
            let features = unsafe { MatrixMut::from_raw(corner, filters, count, positions) };
            let patches = Gathered::new(&band.planes, &band.positions[..count], &band.taps);
            patches.multiply_transposed(features, bias.map(|bias| &bias[group * filters..]), &packed[group])?;
        }
        Ok(())
    })
}

/// What some consecutive positions along the outermost axis read of each channel, padding included.
struct Band<'a> {
    sweep: &'a Sweep,
    sizes: [usize; 3],
    pitch: usize,
    planes: memory::Scratch<f32>,
    /// A position reads a tap at the sum of their offsets.
    positions: Vec<u32>,
    taps: Vec<u32>,
}

impl<'a> Band<'a> {
    fn new(sweep: &'a Sweep, channels: usize, lines: usize) -> Result<Self> {
        let mut counts = sweep.tracks.map(|track| track.positions);
        counts[3 - sweep.rank()] = lines;
        let sizes = [0, 1, 2].map(|axis| reach(&sweep.tracks[axis], counts[axis]));
        // An odd number of cache lines, so that the planes do not evict each other.
        let pitch = (sizes.iter().product::<usize>().div_ceil(LINE) | 1) * LINE;
        let strides = [sizes[1] * sizes[2], sizes[2], 1];
        let [z, y, x] = [0, 1, 2].map(|axis| (counts[axis], sweep.tracks[axis].stride * strides[axis]));
        let positions = offsets([(1, 0), z, y, x])?;
        let [z, y, x] = [0, 1, 2].map(|axis| (sweep.tracks[axis].size, sweep.tracks[axis].dilation * strides[axis]));
        let taps = offsets([(channels, pitch), z, y, x])?;
        Ok(Band { sweep, sizes, pitch, planes: memory::scratch(channels * pitch)?, positions, taps })
    }

    /// Copies the band that begins at position `first`.
    fn load(&mut self, image: &[f32], first: usize) {
        let (tracks, sizes, outermost) = (&self.sweep.tracks, self.sizes, 3 - self.sweep.rank());
        let corner = [0, 1, 2].map(|axis| tracks[axis].coordinate(if axis == outermost { first } else { 0 }, 0));
        let [layers, rows, columns] = [0, 1, 2].map(|axis| tracks[axis].inside(corner[axis], 1, sizes[axis]));
        let source = |axis: usize, place: usize| place.wrapping_add_signed(corner[axis]);
        for (plane, image) in self.planes.chunks_exact_mut(self.pitch).zip(image.chunks_exact(self.sweep.image_len())) {
            plane.fill(0.0);
            for z in layers.clone().filter(|_| !columns.is_empty()) {
                for y in rows.clone() {
                    let from = (source(0, z) * tracks[1].extent + source(1, y)) * tracks[2].extent;
                    let line = &image[from + source(2, columns.start)..][..columns.len()];
                    plane[(z * sizes[1] + y) * sizes[2]..][columns.clone()].copy_from_slice(line);
                }
            }
        }
    }
}

/// The offset of each point of a grid, in row-major order, from each axis's size and stride.
fn offsets(axes: [(usize, usize); 4]) -> Result<Vec<u32>> {
    let mut offsets = memory::vec_with_capacity(axes.iter().map(|axis| axis.0).product())?;
    offsets.push(0);
    for (size, stride) in axes.into_iter().rev() {
        let inner = offsets.len();
        for step in 1..size {
            offsets.extend_from_within(..inner);
            offsets[step * inner..].iter_mut().for_each(|offset| *offset += (step * stride) as u32);
        }
    }
    Ok(offsets)
}
