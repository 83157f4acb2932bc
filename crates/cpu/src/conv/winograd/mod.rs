//! 3×3 convolution at stride 1 by Winograd's F(4×4, 3×3), which needs a quarter of the multiplications.
//!
//! A 6×6 tile of the image and a filter each become 36 points, where convolving is multiplying. Filters are
//! transformed a small block at a time just before their use, so nothing is kept between calls.
//!
//! Rounding is shared within a tile, so a result whose own terms are small beside the tile's is found again directly:
//! `verdict` picks those out beforehand by their windows, and the few that are small because of their weights show
//! by coming out faint. Each function gives up, and says so, if there are too many, or if a value is not finite.
#![allow(clippy::needless_range_loop, reason = "plain counted loops are the form that LLVM keeps in registers")]

mod direct;
mod filters;
mod points;
mod tiles;
mod transform;
mod vector;
mod verdict;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tenon_core::{Result, memory};

use self::direct::{Budget, Terms, Windows};
use self::filters::Filters;
use self::points::{LANES, POINTS, Points, room};
use self::tiles::Grid;
use super::{Geometry, cost};
use crate::matmul::pieces;
use crate::parallel::{self, SharedPointer};
use crate::vectorized;

/// A block has at most this many tiles, over which the transform of the filters is spread.
const MOST_TILES: usize = 100;
/// It has fewer where their channels together would be more than this.
const MOST_CHANNELS: usize = 24 << 10;
/// The channels of 16 filters that are transformed at a time.
const DEPTH: usize = 4 * LANES;
/// A weight's gradient with fewer terms is so often exactly zero behind a ReLU that too many would be found again.
pub(super) const FEWEST_TERMS: usize = 512;

pub(super) fn suits(geometry: &Geometry) -> bool {
    let Geometry { sweep, channels, filters, .. } = *geometry;
    let [deep, down, across] = sweep.tracks;
    let is_flat = (deep.extent, deep.positions, deep.size, deep.before) == (1, 1, 1, 0);
    let is_dense_three = [down, across].iter().all(|track| (track.size, track.stride, track.dilation) == (3, 1, 1));
    let fills_a_tile = [down, across].iter().all(|track| track.positions.min(track.extent) >= 3);
    is_flat && is_dense_three && fills_a_tile && channels.min(filters) >= LANES / 2
}

/// The grids of the image and of the features, with tiles that cover the features, or the image if `transposed`.
fn grids(geometry: &Geometry, transposed: bool) -> [Grid; 2] {
    let Geometry { sweep, groups, channels, filters, .. } = *geometry;
    let tracks = [sweep.tracks[1], sweep.tracks[2]];
    let (extents, positions) = (tracks.map(|track| track.extent), tracks.map(|track| track.positions));
    let (tiles, befores) = match transposed {
        false => (positions, [tracks.map(|track| track.before), [0; 2]]),
        true => (extents, [[0; 2], tracks.map(|track| 2 - track.before)]),
    };
    let tiles = tiles.map(|len| len.div_ceil(4));
    [(channels, extents, befores[0]), (filters, positions, befores[1])].map(|(channels, size, before)| Grid {
        channels,
        sample_stride: groups * channels * size[0] * size[1],
        size,
        before,
        tiles,
    })
}

/// The tiles of a batch, in blocks of nearly equal size.
fn block_len(grid: &Grid, batch: usize) -> (usize, usize) {
    let total = batch * grid.tiles[0] * grid.tiles[1];
    let most = (MOST_CHANNELS / grid.channels).clamp(1, MOST_TILES);
    let blocks = total.div_ceil(most);
    (total, total.div_ceil(if blocks > 1 { blocks.next_multiple_of(2) } else { 1 }))
}

/// Transforms `tiles` of all the channels into `space`, as the [`Points`] of each 16 in turn.
fn transform_image<'a>(grid: &Grid, planes: &[f32], tiles: Range<usize>, space: &'a mut [f32]) -> Result<&'a [f32]> {
    let sixteens = grid.channels.div_ceil(LANES);
    let len = room(tiles.len());
    parallel::rows(sixteens, len, &mut space[..sixteens * len], |range, space| {
        for (sixteen, space) in range.zip(space.chunks_exact_mut(len)) {
            grid.read::<true>(planes, sixteen * LANES, tiles.clone(), &mut Points::new(space, tiles.len()));
        }
        Ok(())
    })?;
    Ok(space)
}

/// Finds the features from the image, or if `transposed` the image from the features.
pub(super) fn convolve(
    geometry: &Geometry,
    transposed: bool,
    input: &[f32],
    weights: &[f32],
    bias: Option<&[f32]>,
    output: &mut [f32],
) -> Result<bool> {
    let [image, features] = grids(geometry, transposed);
    let (from, to) = if transposed { (features, image) } else { (image, features) };
    let (total, len) = block_len(&from, geometry.batch);
    let blocks = total.div_ceil(len);
    let filter_len = 9 * from.channels;
    let filters_of = |group: usize| Filters {
        weights: &weights[group * to.channels * filter_len..],
        count: to.channels,
        channels: from.channels,
        transposed,
    };

    let verdicts = verdict::judge(&from, &to, input, geometry.groups)?;
    let doubtful: usize = verdicts.iter().map(|verdict| verdict.doubtful.count_ones() as usize).sum();
    if 2 * doubtful * to.channels > output.len() {
        return Ok(false);
    }
    let mut turned = None;
    if transposed && doubtful > 0 {
        let rows = turned.insert(memory::scratch::<f32>(weights.len())?);
        for (group, rows) in rows.chunks_exact_mut(to.channels * filter_len).enumerate() {
            filters_of(group).copy_to(rows);
        }
    }
    let rows = turned.as_deref().unwrap_or(weights);

    let budget = Budget::new(output.len().saturating_mul(filter_len));
    let is_finite = AtomicBool::new(true);
    let output = SharedPointer(output.as_mut_ptr());
    let jobs = geometry.groups * blocks;
    parallel::ranges(jobs, cost(jobs, POINTS * len * from.channels * to.channels), |jobs| {
        let mut space = memory::scratch(from.channels.div_ceil(LANES) * room(len))?;
        for job in jobs {
            let group = job / blocks;
            let tiles = job % blocks * len..total.min((job % blocks + 1) * len);
            let windows = Windows { grid: from, planes: &input[group * from.channels * from.plane()..] };
            let image = transform_image(&from, windows.planes, tiles.clone(), &mut space)?;
            let filters = filters_of(group);
            let bias = bias.map(|bias| &bias[group * to.channels..]);
            let verdicts = &verdicts[group * total + tiles.start..];
            let planes = || output.get().wrapping_add(group * to.channels * to.plane());
            let directly = |place, filter| {
                budget.spend(filter_len);
                // Past the budget, nothing that is written here is used.
                if budget.is_kept() { windows.convolve(place, &filters, filter) } else { 0.0 }
            };
            parallel::ranges(to.channels.div_ceil(LANES), POINTS * len * from.channels, |sixteens| {
                let mut space = memory::scratch(room(DEPTH) + room(len))?;
                let (filter_space, sum_space) = space.split_at_mut(room(DEPTH));
                let mut block = Points::new(filter_space, DEPTH);
                let mut sums = Points::new(sum_space, tiles.len());
                for first in sixteens.map(|sixteen| sixteen * LANES) {
                    for channels in pieces(0..from.channels, DEPTH) {
                        filters.read(first, channels.clone(), &mut block);
                        let (next, at) =
                            if channels.end < from.channels { (first, channels.end) } else { (first + LANES, 0) };
                        let look_ahead = filters.prefetcher(next, at..at + DEPTH);
                        points::over_channels(image, tiles.len(), &mut block, channels, &mut sums, look_ahead);
                    }
                    // SAFETY: each group, block of tiles and set of 16 channels comes up once.
                    let finite =
                        unsafe { to.write(planes(), first, tiles.clone(), &mut sums, bias, verdicts, &directly) };
                    is_finite.fetch_and(finite, Relaxed);
                }
                Ok(())
            })?;
            let rows = &rows[group * to.channels * filter_len..];
            windows.mend(tiles, verdicts, to.channels, rows, |place, filter, value| {
                let at = place.sample * to.sample_stride + filter * to.plane() + place.y * to.size[1] + place.x;
                // SAFETY: verdicts name only outputs within the planes, and these tiles belong to this job.
                unsafe { planes().add(at).write(value + bias.map_or(0.0, |bias| bias[filter])) };
            })?;
        }
        Ok(())
    })?;
    Ok(is_finite.into_inner() && budget.is_kept())
}

/// Finds the weights from the image and the features.
pub(super) fn weights(geometry: &Geometry, image: &[f32], features: &[f32], weights: &mut [f32]) -> Result<bool> {
    let [from, to] = grids(geometry, false);
    let (total, len) = block_len(&from, geometry.batch);
    let filter_len = geometry.filter_len();
    let mut space = memory::scratch(from.channels.div_ceil(LANES) * room(len))?;
    let is_finite = AtomicBool::new(true);
    let budget = Budget::new(geometry.volume().saturating_mul(geometry.batch * geometry.groups));
    // The roundings of the blocks add up as independent errors do.
    let growth = (total.div_ceil(len) as f32).sqrt();
    for (group, weights) in weights.chunks_exact_mut(to.channels * filter_len).enumerate() {
        let image = &image[group * from.channels * from.plane()..];
        let features = &features[group * to.channels * to.plane()..];
        let weights = SharedPointer(weights.as_mut_ptr());
        let terms = Terms {
            image: Windows { grid: from, planes: image },
            features: Windows { grid: to, planes: features },
            batch: geometry.batch,
            budget: &budget,
        };
        // For each 16 filters and each channel, the largest of their points in any block.
        let mut sizes = memory::zeroed::<f32>(to.channels.next_multiple_of(LANES) * from.channels)?;
        let sizes = sizes.as_chunks_mut::<LANES>().0;
        for tiles in pieces(0..total, len) {
            let image = transform_image(&from, image, tiles.clone(), &mut space)?;
            let count = tiles.len();
            parallel::rows(
                to.channels.div_ceil(LANES),
                POINTS * len * from.channels,
                &mut *sizes,
                |sixteens, sizes| {
                    let mut space = memory::scratch(room(LANES) + room(len))?;
                    let (sum_space, feature_space) = space.split_at_mut(room(LANES));
                    let (mut sums, mut block) = (Points::new(sum_space, LANES), Points::new(feature_space, count));
                    for (first, sizes) in
                        sixteens.map(|sixteen| sixteen * LANES).zip(sizes.chunks_exact_mut(from.channels))
                    {
                        let len = LANES.min(to.channels - first) * filter_len;
                        // SAFETY: these filters are within the group's, and belong to this task alone.
                        let weights =
                            unsafe { std::slice::from_raw_parts_mut(weights.get().add(first * filter_len), len) };
                        if tiles.start == 0 {
                            weights.fill(0.0);
                        }
                        to.read::<false>(features, first, tiles.clone(), &mut block);
                        for (channels, image) in pieces(0..from.channels, LANES).zip(image.chunks_exact(room(count))) {
                            points::over_tiles(image, &mut block, count, &mut sums);
                            filters::add_to(weights, filter_len, channels.clone(), &mut sums, &mut sizes[channels]);
                        }
                        if tiles.end < total {
                            continue;
                        }
                        is_finite.fetch_and(super::all_finite(weights), Relaxed);
                        vectorized!(for (lane, filter) in weights.chunks_exact_mut(filter_len).enumerate() {
                            for (channel, gradients) in filter.as_chunks_mut::<9>().0.iter_mut().enumerate() {
                                terms.mend(first + lane, channel, sizes[channel][lane] * growth, gradients);
                            }
                        });
                    }
                    Ok(())
                },
            )?;
        }
    }
    Ok(is_finite.into_inner() && budget.is_kept())
}
