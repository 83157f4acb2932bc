//! Transformed tiles and filters, and their products.

use std::ops::Range;

use crate::isa::Isa;
use crate::matmul::Vector;
use crate::vectorized;

/// The points of a transformed tile or filter.
pub(super) const POINTS: usize = 36;
pub(super) const LANES: usize = 16;

/// One value for each of 16 channels or filters: a cache line.
pub(super) type Line = [f32; LANES];

/// A number of lines for each point: one for each tile, or for each channel of 16 filters.
pub(super) struct Points<'a> {
    lines: &'a mut [Line],
    pitch: usize,
}

/// The distance between points that have `slots` lines each. It is odd, so that they fall in different cache sets.
pub(super) fn pitch(slots: usize) -> usize {
    slots | 1
}

/// The floats that [`Points`] needs for `slots` lines at each point.
pub(super) fn room(slots: usize) -> usize {
    POINTS * pitch(slots) * LANES
}

impl<'a> Points<'a> {
    #[inline(always)]
    pub fn new(space: &'a mut [f32], slots: usize) -> Self {
        Points { lines: &mut space.as_chunks_mut().0[..POINTS * pitch(slots)], pitch: pitch(slots) }
    }

    /// The same lines, described by a local that the compiler can keep in registers across stores.
    #[inline(always)]
    pub fn local(&mut self) -> Points<'_> {
        Points { lines: self.lines, pitch: self.pitch }
    }

    #[inline(always)]
    pub fn point(&mut self, point: usize) -> &mut [Line] {
        assert!(point < POINTS);
        // SAFETY: `new` made sure of `pitch` lines for each point.
        unsafe { self.lines.get_unchecked_mut(point * self.pitch..(point + 1) * self.pitch) }
    }

    /// Eight lanes of a line at the point (`y`, `x`).
    #[inline(always)]
    pub fn half(&mut self, y: usize, x: usize, slot: usize, half: usize) -> &mut [f32; 8] {
        &mut self.point(6 * y + x)[slot].as_chunks_mut().0[half]
    }
}

/// Runs a statement for strips of rows that together cover `0..$rows`, each with its height as a constant.
/// Under four rows there are too few sums to hide the latency of a multiplication, so the last strips even out.
macro_rules! for_each_strip {
    ($rows:expr, $isa:expr, |$first:ident, $HEIGHT:ident| $body:expr) => {{
        let mut $first = 0;
        while $first < $rows {
            $first += match $rows - $first {
                12.. if $isa == Isa::Avx512 => for_each_strip!(@ $HEIGHT = 12, $body),
                1 => for_each_strip!(@ $HEIGHT = 1, $body),
                2 => for_each_strip!(@ $HEIGHT = 2, $body),
                3 => for_each_strip!(@ $HEIGHT = 3, $body),
                4 | 7 | 8 => for_each_strip!(@ $HEIGHT = 4, $body),
                5 | 9 | 10 | 13..=15 | 19 | 20 => for_each_strip!(@ $HEIGHT = 5, $body),
                _ => for_each_strip!(@ $HEIGHT = 6, $body),
            };
        }
    }};
    (@ $HEIGHT:ident = $height:literal, $body:expr) => {{
        const $HEIGHT: usize = $height;
        $body;
        $HEIGHT
    }};
}

/// `sum + factor × line`. The registers are named, or LLVM may vectorize across rows instead, with gathers.
#[inline(always)]
fn plus_multiple(sum: Line, factor: f32, line: Line, isa: Isa) -> Line {
    #[inline(always)]
    unsafe fn in_registers<V: Vector<f32>>(mut sum: Line, factor: f32, line: Line) -> Line {
        for part in 0..LANES / V::LANES {
            // SAFETY: the caller knows that the processor has the register, and the part is within a line.
            unsafe {
                let sum = sum.as_mut_ptr().add(part * V::LANES);
                let line = line.as_ptr().add(part * V::LANES);
                sum.cast::<V>().write_unaligned(V::load(sum).add_product(V::splat(factor), V::load(line)));
            }
        }
        sum
    }
    // SAFETY: `isa` is the set that is running.
    unsafe {
        match isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => in_registers::<std::arch::x86_64::__m512>(sum, factor, line),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => in_registers::<std::arch::x86_64::__m256>(sum, factor, line),
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => in_registers::<std::arch::aarch64::float32x4_t>(sum, factor, line),
            _ => in_registers::<[f32; 4]>(sum, factor, line),
        }
    }
}

/// Adds `left(row) × right` to each row of `sums`.
macro_rules! add_outer_product {
    ($sums:ident, |$row:ident| $left:expr, $right:expr, $isa:expr) => {{
        let right: Line = $right;
        for $row in 0..$sums.len() {
            $sums[$row] = plus_multiple($sums[$row], $left, right, $isa);
        }
    }};
}

/// At each point, multiplies `count` tiles by some `channels` of 16 filters, and adds the `sums` of earlier channels.
/// `tiles` holds the [`Points`] of each 16 channels in turn, and `channels` begins with one of those.
/// `between` runs before each point.
pub(super) fn over_channels(
    tiles: &[f32],
    count: usize,
    filters: &mut Points<'_>,
    channels: Range<usize>,
    sums: &mut Points<'_>,
    mut between: impl FnMut(),
) {
    let pitch = pitch(count);
    let add = channels.start > 0;
    let tiles = tiles[channels.start / LANES * room(count)..].as_chunks::<LANES>().0;
    vectorized!(|isa| {
        let mut filters = filters.local();
        let mut sums = sums.local();
        let depth = channels.len();
        for point in 0..POINTS {
            between();
            let (filters, sums) = (&filters.point(point)[..depth], sums.point(point));
            for_each_strip!(count, isa, |first, HEIGHT| {
                let sums: &mut [Line; HEIGHT] = sums[first..].first_chunk_mut().expect("a sum for each tile");
                let mut strip = if add { *sums } else { [[0.0; LANES]; HEIGHT] };
                for (sixteen, filters) in filters.chunks(LANES).enumerate() {
                    let tiles = &tiles[(sixteen * POINTS + point) * pitch + first..][..HEIGHT];
                    for channel in 0..filters.len().min(LANES) {
                        add_outer_product!(strip, |row| tiles[row][channel], filters[channel], isa);
                    }
                }
                *sums = strip;
            });
        }
    });
}

/// At each point, sums over `count` tiles the product of each of the 16 channels of `image` with those of `features`.
pub(super) fn over_tiles(image: &[f32], features: &mut Points<'_>, count: usize, sums: &mut Points<'_>) {
    let image = image.as_chunks::<LANES>().0;
    let pitch = pitch(count);
    vectorized!(|isa| for point in 0..POINTS {
        let image = &image[point * pitch..][..count];
        let features = features.point(point);
        let sums = sums.point(point);
        for_each_strip!(LANES, isa, |first, HEIGHT| {
            let mut strip = [[0.0; LANES]; HEIGHT];
            for (image, features) in image.iter().zip(&*features) {
                let image: &[f32; HEIGHT] = image[first..].first_chunk().expect("the strip is within a line");
                add_outer_product!(strip, |row| image[row], *features, isa);
            }
            sums[first..][..HEIGHT].copy_from_slice(&strip);
        });
    });
}
