//! A padded copy of a part of an image, in which each patch lies at the same offsets from its position.

use tenon_core::{Result, memory};

use crate::matmul::{Gathered, offsets};
use crate::window::Sweep;

const FEWEST_POSITIONS: usize = 96;
const MOST_POSITIONS: usize = 384;
/// About how many elements stay in the second-level cache beside the weights.
const CACHED: usize = 48 << 10;
/// The elements in a cache line.
const LINE: usize = 16;

/// What some consecutive positions along the outermost axis read of each channel, padding included.
pub(super) struct Band<'a> {
    sweep: &'a Sweep,
    sizes: [usize; 3],
    pitch: usize,
    planes: memory::Scratch<f32>,
    /// A position reads a tap at the sum of their offsets.
    positions: Vec<u32>,
    taps: Vec<u32>,
}

impl<'a> Band<'a> {
    /// Whether the padding is modest, and every offset fits 32 bits.
    pub fn suits(sweep: &Sweep, channels: usize) -> bool {
        let padded = sweep.tracks.iter().fold(1, |len: usize, track| len.saturating_mul(track.reach(track.positions)));
        padded / 4 <= sweep.image_len() && channels.saturating_mul(padded + 2 * LINE) < 1 << 32
    }

    /// How many bands a plane is best cut into.
    pub fn count(sweep: &Sweep, channels: usize) -> usize {
        let positions = sweep.position_count();
        let for_the_cache = (channels * sweep.image_len()).div_ceil(CACHED).min(positions / FEWEST_POSITIONS);
        positions.div_ceil(MOST_POSITIONS).max(for_the_cache).min(sweep.outermost().positions)
    }

    pub fn new(sweep: &'a Sweep, channels: usize, lines: usize) -> Result<Self> {
        let mut counts = sweep.tracks.map(|track| track.positions);
        counts[3 - sweep.rank()] = lines;
        let sizes = [0, 1, 2].map(|axis| sweep.tracks[axis].reach(counts[axis]));
        // An odd number of cache lines, so that the planes do not evict each other.
        let pitch = (sizes.iter().product::<usize>().div_ceil(LINE) | 1) * LINE;
        let strides = [sizes[1] * sizes[2], sizes[2], 1];
        let [z, y, x] = [0, 1, 2].map(|axis| (counts[axis], sweep.tracks[axis].stride * strides[axis]));
        let positions = offsets([z, y, x])?;
        let [z, y, x] = [0, 1, 2].map(|axis| (sweep.tracks[axis].size, sweep.tracks[axis].dilation * strides[axis]));
        let taps = offsets([(channels, pitch), z, y, x])?;
        Ok(Band { sweep, sizes, pitch, planes: memory::scratch(channels * pitch)?, positions, taps })
    }

    /// The patches of the first `count` positions, one in each row.
    pub fn patches(&self, count: usize) -> Gathered<'_, f32> {
        Gathered::new(&self.planes, &self.positions[..count], &self.taps)
    }

    /// The same for the first `depth` taps, with a patch in each column.
    pub fn patches_transposed(&self, count: usize, depth: usize) -> Gathered<'_, f32> {
        Gathered::new(&self.planes, &self.taps[..depth], &self.positions[..count])
    }

    /// Copies the band that begins at position `first`.
    pub fn load(&mut self, image: &[f32], first: usize) {
        let tracks = &self.sweep.tracks;
        let sizes = self.sizes;
        let outermost = 3 - self.sweep.rank();
        let corner = [0, 1, 2].map(|axis| tracks[axis].coordinate(if axis == outermost { first } else { 0 }, 0));
        let [layers, rows, columns] = [0, 1, 2].map(|axis| tracks[axis].inside(corner[axis], 1, sizes[axis]));
        let is_whole = corner == [0; 3] && sizes == tracks.map(|track| track.extent);
        let source = |axis: usize, place: usize| place.wrapping_add_signed(corner[axis]);
        for (plane, image) in self.planes.chunks_exact_mut(self.pitch).zip(image.chunks_exact(self.sweep.image_len())) {
            if is_whole {
                plane[..image.len()].copy_from_slice(image);
                continue;
            }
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
