//! Between planes and transformed tiles. Both ways transpose, so that a vector holds eight channels of one pixel.

use std::ops::Range;

use super::points::Points;
use super::transform::{both_axes, from_features, from_image, to_features};
use super::vector::{Vector, columns_of, with_vector};
use super::verdict::{Verdict, outputs};
use crate::window::take_every;

/// The most tiles of a row that are transposed together.
const RUN: usize = 14;

/// An output below this share of all sixteen of its tile may be nothing but their rounding.
const FAINT: f32 = 1.0 / 131_072.0;

/// One group's channels in a batch of planes, cut into tiles.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub channels: usize,
    /// The distance from one image of the batch to the next.
    pub sample_stride: usize,
    pub size: [usize; 2],
    /// How far before the plane the first tile begins.
    pub before: [isize; 2],
    /// How many tiles there are down and across.
    pub tiles: [usize; 2],
}

/// A pixel of a batch.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub sample: usize,
    pub y: usize,
    pub x: usize,
}

/// Tiles that are side by side.
struct Run {
    /// The index of the first in its block.
    slot: usize,
    len: usize,
    /// Where its image begins.
    start: usize,
    corner: [isize; 2],
}

impl Grid {
    pub fn plane(&self) -> usize {
        self.size[0] * self.size[1]
    }

    /// The image of the batch that a tile is in, and the coordinates of its `index`th output.
    pub fn place(&self, tile: usize, index: usize) -> Place {
        let row = tile / self.tiles[1];
        Place {
            sample: row / self.tiles[0],
            y: 4 * (row % self.tiles[0]) + index / 4,
            x: 4 * (tile % self.tiles[1]) + index % 4,
        }
    }

    /// The runs that make up a block of `tiles`, which are counted through the whole batch.
    fn runs(&self, tiles: Range<usize>) -> impl Iterator<Item = Run> {
        let mut next = tiles.start;
        std::iter::from_fn(move || {
            let (row, x) = (next / self.tiles[1], next % self.tiles[1]);
            let run = Run {
                slot: next - tiles.start,
                len: RUN.min(self.tiles[1] - x).min(tiles.end - next),
                start: row / self.tiles[0] * self.sample_stride,
                corner: [4 * (row % self.tiles[0]) as isize - self.before[0], 4 * x as isize - self.before[1]],
            };
            next += run.len;
            (run.len > 0).then_some(run)
        })
    }

    /// Transforms `tiles` of the 16 channels from `first` on, as an image or else as features.
    pub fn read<const IMAGE: bool>(&self, planes: &[f32], first: usize, tiles: Range<usize>, points: &mut Points<'_>) {
        let mut pixels = [[[0.0; 8]; 4 * RUN + 10]; 6];
        let side = if IMAGE { 6 } else { 4 };
        with_vector!(V => for run in self.runs(tiles) {
            let ([top, left], width) = (run.corner, 4 * run.len + side - 4);
            for half in 0..2 {
                let channel = first + 8 * half;
                let plane = self.plane();
                for (y, line) in (top..).zip(&mut pixels[..side]) {
                    let is_inside = (0..self.size[0] as isize).contains(&y) && channel < self.channels;
                    let clamp = |x: isize| if is_inside { (x - left).clamp(0, width as isize) as usize } else { 0 };
                    let (mut x, end) = (clamp(0), clamp(self.size[1] as isize));
                    line[..x].fill([0.0; 8]);
                    let at = (run.start + channel * plane).wrapping_add_signed(y * self.size[1] as isize + left);
                    while x < end {
                        let columns = columns_of::<V>(&planes[at.wrapping_add(x)..], plane, self.channels - channel);
                        for (pixel, column) in line[x..x + 8].iter_mut().zip(columns) {
                            *pixel = column.store();
                        }
                        x += 8;
                    }
                    line[end..width].fill([0.0; 8]);
                }
                for tile in 0..run.len.min(RUN) {
                    let slot = run.slot + tile;
                    let mut points = points.local();
                    if IMAGE {
                        both_axes!(from_image, 6 => 6, |y, x| V::load(&pixels[y][4 * tile + x]),
                            |value| *points.half(y, x, slot, half) = value.store());
                    } else {
                        both_axes!(from_features, 4 => 6, |y, x| V::load(&pixels[y][4 * tile + x]),
                            |value| *points.half(y, x, slot, half) = value.store());
                    }
                }
            }
        });
    }

    /// Turns `points` into `tiles` of the 16 channels from `first` on, and says whether all of them are finite.
    /// An output that its tile's verdict trusts but that comes out faint is taken from `directly(place, channel)`.
    ///
    /// # Safety
    /// `planes` is valid for this grid, and nothing else uses these tiles of these channels meanwhile.
    pub unsafe fn write(
        &self,
        planes: *mut f32,
        first: usize,
        tiles: Range<usize>,
        points: &mut Points<'_>,
        bias: Option<&[f32]>,
        verdicts: &[Verdict],
        directly: &dyn Fn(Place, usize) -> f32,
    ) -> bool {
        let mut pixels = [[[0.0; 8]; 8]; 4];
        let mut is_finite = true;
        with_vector!(V => for (half, channel) in (first..self.channels).step_by(8).take(2).enumerate() {
            let count = 8.min(self.channels - channel);
            let plane = self.plane();
            let mut offsets = [0.0; 8];
            if let Some(bias) = bias {
                offsets[..count].copy_from_slice(&bias[channel..][..count]);
            }
            let offsets = V::load(&offsets);
            // Infinity and NaN both leave a NaN here.
            let mut alarm = V::load(&[0.0; 8]);
            for run in self.runs(tiles.clone()) {
                let [top, left] = run.corner.map(|coordinate| coordinate as usize);
                for pair in (0..run.len).step_by(2) {
                    let in_pair = 2.min(run.len - pair);
                    for tile in 0..in_pair {
                        let slot = run.slot + pair + tile;
                        let trusted = verdicts[slot].trusted;
                        let mut points = points.local();
                        let mut sizes = [V::load(&[0.0; 8]); 16];
                        both_axes!(to_features, 6 => 4, |y, x| V::load(points.half(y, x, slot, half)), |value| {
                            pixels[y][4 * tile + x] = value.plus(offsets).store();
                            sizes[4 * y + x] = value.abs();
                        });
                        let total = combined(sizes, V::plus);
                        alarm = alarm.plus_times(0.0, total);
                        let floor = total.times(FAINT);
                        if !combined(sizes, V::min).is_anywhere_below(floor) {
                            continue;
                        }
                        for index in outputs(trusted) {
                            if !sizes[index].is_anywhere_below(floor) {
                                continue;
                            }
                            let place = self.place(tiles.start + slot, index);
                            for lane in (0..count).filter(|&lane| sizes[index].store()[lane] < floor.store()[lane]) {
                                pixels[index / 4][4 * tile + index % 4][lane] = directly(place, channel + lane) + offsets.store()[lane];
                            }
                        }
                    }
                    let x = left + 4 * pair;
                    let width = (4 * in_pair).min(self.size[1] - x);
                    for (y, line) in (top..self.size[0]).zip(&pixels) {
                        let at = run.start + channel * plane + y * self.size[1] + x;
                        let rows = V::columns(line.each_ref());
                        // SAFETY: these pixels are within the caller's tiles and channels.
                        let row = |lane: usize, len| unsafe {
                            std::slice::from_raw_parts_mut(planes.add(at + lane * plane), len)
                        };
                        if width == 8 && count == 8 {
                            for lane in 0..8 {
                                row(lane, 8).copy_from_slice(&rows[lane].store());
                            }
                        } else {
                            for lane in 0..count {
                                take_every(1, &rows[lane].store(), row(lane, width));
                            }
                        }
                    }
                }
            }
            is_finite &= alarm.store().iter().all(|lane| !lane.is_nan());
        });
        is_finite
    }
}

/// Combines a tile's outputs pairwise.
#[inline(always)]
fn combined<V: Vector>(mut values: [V; 16], combine: impl Fn(V, V) -> V) -> V {
    for half in [8, 4, 2, 1] {
        for index in 0..half {
            values[index] = combine(values[index], values[index + half]);
        }
    }
    values[0]
}
