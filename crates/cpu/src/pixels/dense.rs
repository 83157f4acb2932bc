//! Convolution with one group, as a product whose left operand is read in place.

use std::ops::Range;

use tenon_core::memory::{self, Scratch};
use tenon_core::{Inputs, Kernel, Output, Result};

use super::Bounds;
use super::finish::Finish;
use crate::conv::Geometry;
use crate::matmul::{Gathered, Ready, offsets};
use crate::parallel::{self, SharedPointer};
use crate::runs::{for_each_run, run};
use crate::vectorized;
use crate::window::{Sweep, Track};

const PART: usize = Gathered::<f32>::PART;
/// A band has about this many positions, among which each reading of the weights is shared.
const BAND: usize = 384;
/// The elements in a cache line.
const LINE: usize = 16;

/// Takes the image, what [`Pack`](crate::matmul::Pack) made of the weights as `[filter length, filters]`, and what a
/// [`Finish`] does.
#[derive(Clone, Debug, PartialEq)]
pub struct DenseConvolution {
    pub geometry: Geometry,
    pub bounds: Bounds,
}

impl DenseConvolution {
    /// Whether the padding is modest, and every offset fits 32 bits.
    pub fn suits(geometry: &Geometry) -> bool {
        let Geometry { ref sweep, groups, channels, .. } = *geometry;
        let reach = |track: &Track| track.reach(track.positions).max(track.extent);
        let padded = sweep.tracks.iter().map(reach).fold(1, usize::saturating_mul);
        groups == 1 && padded / 4 <= sweep.image_len() && padded.saturating_mul(channels + LINE) < 1 << 32
    }
}

impl Kernel for DenseConvolution {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let Geometry { ref sweep, batch, channels, filters, .. } = self.geometry;
        let ([images, weights], []) = inputs.named();
        let images = images.slice::<f32>();
        let weights = Ready::new(weights.slice(), self.geometry.filter_len(), filters);
        let finish = Finish::new(inputs, filters, self.bounds)?;
        let features = SharedPointer(outputs[0].slice_mut::<f32>().as_mut_ptr());
        let [_, down, across] = sweep.tracks;

        // Neither bands nor parts affect the order of any sum. A thread takes one run of them, and loads each band once.
        let parts = filters.div_ceil(PART);
        let threads = parallel::available_threads();
        let mut bands = sweep.position_count().div_ceil(BAND);
        if !(batch * bands * parts).is_multiple_of(threads) || bands > 1 {
            bands = bands.next_multiple_of(threads);
        }
        let bands = bands.min(down.positions);
        let jobs = batch * bands * parts;
        let tasks = threads.min(jobs);
        parallel::ranges(tasks, (self.geometry.volume() / 8).saturating_mul(batch) / tasks, |own| {
            let mut band = Band::new(sweep, channels, down.positions.div_ceil(bands))?;
            let (mut job, end) = (jobs * own.start / tasks, jobs * own.end / tasks);
            while job < end {
                let (sample, index) = (job / parts / bands, job / parts % bands);
                let lines = down.positions * index / bands..down.positions * (index + 1) / bands;
                let part_count = (parts - job % parts).min(end - job);
                let part = job % parts * PART..filters.min((job % parts + part_count) * PART);
                let first = (sample * down.positions + lines.start) * across.positions;
                let image = &images[sample * sweep.image_len() * channels..];
                band.patches(image, lines).multiply_in_blocks(weights, part, &mut |rows, columns, sums| {
                    vectorized!(for (position, sums) in rows.zip(sums.chunks(PART)) {
                        for_each_run!(columns.clone(), |filter, N| {
                            let place = (first + position) * filters + filter;
                            let results = finish.apply(*run::<N, _>(sums, filter - columns.start), filter, place);
                            // SAFETY: these filters at this position belong to these jobs alone.
                            unsafe { features.get().add(place).cast::<[f32; N]>().write(results) };
                        });
                    });
                })?;
                job += part_count;
            }
            Ok(())
        })
    }
}

/// What some lines of positions read, in which each patch lies at the same offsets from its position.
struct Band<'a> {
    sweep: &'a Sweep,
    channels: usize,
    /// From one pixel to the next, and from one row to the next.
    pitch: usize,
    row_len: usize,
    /// The pixels with their padding, unless the image can be read where it lies.
    copy: Option<Scratch<f32>>,
    positions: Vec<u32>,
    taps: Vec<u32>,
}

impl<'a> Band<'a> {
    fn new(sweep: &'a Sweep, channels: usize, lines: usize) -> Result<Band<'a>> {
        let [_, down, across] = sweep.tracks;
        let is_inside = |track: Track| track.before == 0 && track.reach(track.positions) <= track.extent;
        let is_in_place = is_inside(down) && is_inside(across);
        // An odd number of cache lines, so that the pixels of a window do not evict each other.
        let pitch = if is_in_place || !channels.is_multiple_of(2 * LINE) { channels } else { channels + LINE };
        let row_len = pitch * if is_in_place { across.extent } else { across.reach(across.positions) };
        let copy = (!is_in_place).then(|| memory::scratch(down.reach(lines) * row_len)).transpose()?;
        let positions = offsets([(lines, down.stride * row_len), (across.positions, across.stride * pitch)])?;
        let taps =
            offsets([(channels, 1), (down.size, down.dilation * row_len), (across.size, across.dilation * pitch)])?;
        Ok(Band { sweep, channels, pitch, row_len, copy, positions, taps })
    }

    /// The patches of `lines` of an image, one in each row.
    fn patches<'b>(&'b mut self, image: &'b [f32], lines: Range<usize>) -> Gathered<'b, f32> {
        let [_, down, across] = self.sweep.tracks;
        let (top, left) = (down.coordinate(lines.start, 0), across.coordinate(0, 0));
        let positions = &self.positions[..lines.len() * across.positions];
        let Some(copy) = &mut self.copy else {
            return Gathered::new(&image[top as usize * self.row_len..], positions, &self.taps);
        };
        let columns = across.inside(left, 1, self.row_len / self.pitch);
        for (y, row) in (top..).zip(copy.chunks_exact_mut(self.row_len).take(down.reach(lines.len()))) {
            if columns.is_empty() || !(0..down.extent as isize).contains(&y) {
                row.fill(0.0);
                continue;
            }
            row[..columns.start * self.pitch].fill(0.0);
            row[columns.end * self.pitch..].fill(0.0);
            let first = (y as usize * across.extent + columns.start).wrapping_add_signed(left);
            let pixels = &image[first * self.channels..][..columns.len() * self.channels];
            let piece = if self.pitch == self.channels { pixels.len() } else { self.channels };
            let places = row[columns.start * self.pitch..].chunks_mut(piece + self.pitch - self.channels);
            places.zip(pixels.chunks_exact(piece)).for_each(|(place, pixels)| place[..piece].copy_from_slice(pixels));
        }
        Gathered::new(copy, positions, &self.taps)
    }
}
