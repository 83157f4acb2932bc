//! Between 3×3 filters and their transforms. A vector holds one weight of each of eight filters.

use std::ops::Range;

use super::points::{LANES, Line, POINTS, Points};
use super::transform::{both_axes, from_filter, to_filter};
use super::vector::{Vector, columns_of, with_vector};
use crate::isa::prefetch;

/// One group's weights.
#[derive(Clone, Copy)]
pub(super) struct Filters<'a> {
    pub weights: &'a [f32],
    pub count: usize,
    pub channels: usize,
    /// Whether the weights are `[channels, count, 3, 3]` and to be read backward, as a transposed convolution's are.
    pub transposed: bool,
}

impl Filters<'_> {
    #[inline(always)]
    pub fn weight(&self, filter: usize, channel: usize, tap: usize) -> f32 {
        match self.transposed {
            false => self.weights[9 * (filter * self.channels + channel) + tap],
            true => self.weights[9 * (channel * self.count + filter) + 8 - tap],
        }
    }

    /// Fills `rows` with the weights as `[count, channels, 3, 3]`.
    pub fn copy_to(&self, rows: &mut [f32]) {
        for (filter, row) in rows.chunks_exact_mut(9 * self.channels).enumerate() {
            for (channel, taps) in row.as_chunks_mut::<9>().0.iter_mut().enumerate() {
                *taps = std::array::from_fn(|tap| self.weight(filter, channel, tap));
            }
        }
    }

    /// Transforms `channels` of the 16 filters from `first` on.
    pub fn read(&self, first: usize, channels: Range<usize>, points: &mut Points<'_>) {
        match self.transposed {
            false => self.read_as::<false>(first, channels, points),
            true => self.read_as::<true>(first, channels, points),
        }
    }

    fn read_as<const TRANSPOSED: bool>(&self, first: usize, channels: Range<usize>, points: &mut Points<'_>) {
        let (filter_stride, channel_stride) = if TRANSPOSED { (9, 9 * self.count) } else { (9 * self.channels, 9) };
        with_vector!(V => {
            let Filters { weights, count, .. } = *self;
            let mut points = points.local();
            for (slot, channel) in channels.enumerate() {
                for half in 0..2 {
                    let (filter, mut taps) = (first + 8 * half, [V::load(&[0.0; 8]); 9]);
                    if filter < count {
                        let weights = &weights[filter * filter_stride + channel * channel_stride..];
                        let [a, b, c, d, e, f, g, h] = columns_of::<V>(weights, filter_stride, count - filter);
                        let [.., i] = columns_of::<V>(&weights[1..], filter_stride, count - filter);
                        taps = if TRANSPOSED { [i, h, g, f, e, d, c, b, a] } else { [a, b, c, d, e, f, g, h, i] };
                    }
                    both_axes!(from_filter, 3 => 6, |y, x| taps[3 * y + x],
                        |value| *points.half(y, x, slot, half) = value.store());
                }
            }
        });
    }

    /// Something to call [`POINTS`] times, which asks the cache for what [`Filters::read`] would read.
    pub fn prefetcher(&self, first: usize, channels: Range<usize>) -> impl FnMut() {
        let filters = first..first + LANES;
        let (rows, columns, pitch) =
            if self.transposed { (channels, filters, self.count) } else { (filters, channels, self.channels) };
        let lines = (9 * columns.len()).div_ceil(LANES);
        let each_time = (rows.len() * lines).div_ceil(POINTS);
        let mut line = 0;
        let mut row = self.weights.as_ptr().wrapping_add(9 * (rows.start * pitch + columns.start));
        move || {
            for _ in 0..each_time {
                prefetch(row.wrapping_add(LANES * line));
                line += 1;
                if line == lines {
                    (row, line) = (row.wrapping_add(9 * pitch), 0);
                }
            }
        }
    }
}

/// Adds the filters whose transforms are in `points` to `channels` of up to 16 filters of `len` weights each.
/// Raises `sizes`, which has a line for each of those channels, to the largest magnitude among each one's points.
pub(super) fn add_to(
    weights: &mut [f32],
    len: usize,
    channels: Range<usize>,
    points: &mut Points<'_>,
    sizes: &mut [Line],
) {
    let mut taps = [[0.0; 8]; 9 * LANES];
    with_vector!(V => for (half, weights) in weights.chunks_mut(8 * len).enumerate().take(2) {
        let mut points = points.local();
        for (slot, size) in sizes.iter_mut().enumerate().take(LANES) {
            let size = &mut size.as_chunks_mut::<8>().0[half];
            let mut largest = [V::load(size); 6];
            both_axes!(to_filter, 6 => 3, |y, x| {
                let point = V::load(points.half(y, x, slot, half));
                largest[y] = largest[y].max(point.abs());
                point
            }, |value| taps[9 * slot + 3 * y + x] = value.store());
            let [a, b, c, d, e, f] = largest;
            *size = a.max(b).max(c.max(d)).max(e.max(f)).store();
        }
        for (start, eight) in (9 * channels.start..9 * channels.end).step_by(8).zip(taps.as_chunks::<8>().0) {
            for (filter, terms) in weights.chunks_exact_mut(len).zip(V::columns(eight.each_ref())) {
                let sums = &mut filter[start..9 * channels.end];
                match sums.first_chunk_mut() {
                    Some(sums) => *sums = V::load(sums).plus(terms).store(),
                    None => sums.iter_mut().zip(terms.store()).for_each(|(sum, term)| *sum += term),
                }
            }
        }
    });
}
