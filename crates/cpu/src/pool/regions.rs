//! Which elements of a plane each result of a pooling covers.

use std::ops::Range;

use tenon_core::{Dims, Result, memory};

use crate::window::{Sweep, Track};

#[derive(Clone, Debug, PartialEq)]
pub enum Regions {
    Sliding(Sweep),
    /// The image cut into `parts` along each axis, each rounded outward to whole elements.
    Adaptive {
        image: Dims,
        parts: Dims,
    },
}

impl Regions {
    /// The sizes of an input plane.
    pub fn image(&self) -> Dims {
        match self {
            Regions::Sliding(sweep) => sweep.image(),
            Regions::Adaptive { image, .. } => image.clone(),
        }
    }

    /// The sizes of an output plane.
    pub fn counts(&self) -> Dims {
        match self {
            Regions::Sliding(sweep) => sweep.positions(),
            Regions::Adaptive { parts, .. } => parts.clone(),
        }
    }

    pub(super) fn table(&self) -> Result<Table> {
        let padded = |sizes: Dims| [2, 1, 0].map(|back| sizes.iter().rev().nth(back).map_or(1, |&size| size as usize));
        let extents = padded(self.image());
        let counts = padded(self.counts());
        let mut table = Table { spans: Default::default(), extents, steps: [1; 3] };
        for axis in 0..3 {
            table.spans[axis] = memory::vec_with_capacity(counts[axis])?;
            table.spans[axis].extend((0..counts[axis]).map(|index| match self {
                Regions::Sliding(sweep) => Span::of_window(&sweep.tracks[axis], index),
                Regions::Adaptive { .. } => Span::of_part(extents[axis], counts[axis], index),
            }));
        }
        if let Regions::Sliding(sweep) = self {
            table.steps = sweep.tracks.map(|track| track.dilation);
        }
        Ok(table)
    }
}

/// What a region covers along one axis.
#[derive(Clone, Copy)]
pub(super) struct Span {
    first: usize,
    /// How many taps are in the image.
    pub len: usize,
    /// How many are in the image or its padding.
    pub padded_len: usize,
}

impl Span {
    fn of_window(track: &Track, position: usize) -> Span {
        let start = track.coordinate(position, 0);
        let inside = track.inside(start, track.dilation, track.size);
        let to_the_end = (track.extent as isize + track.after - start).max(0) as usize;
        Span {
            first: if inside.is_empty() { 0 } else { track.coordinate(position, inside.start) as usize },
            len: inside.len(),
            padded_len: track.size.min(to_the_end.div_ceil(track.dilation)),
        }
    }

    fn of_part(extent: usize, parts: usize, index: usize) -> Span {
        let [extent, parts, index] = [extent, parts, index].map(|value| value as u128);
        let first = (index * extent / parts) as usize;
        let end = ((index + 1) * extent).div_ceil(parts) as usize;
        Span { first, len: end - first, padded_len: end - first }
    }
}

/// The spans along each of three axes. A region is one from each.
pub(super) struct Table {
    pub spans: [Vec<Span>; 3],
    extents: [usize; 3],
    steps: [usize; 3],
}

impl Table {
    pub fn image_len(&self) -> usize {
        self.extents.iter().product()
    }

    pub fn region_count(&self) -> usize {
        self.spans.iter().map(Vec::len).product()
    }

    /// The elements of all the regions of a plane, with one more for each span.
    pub fn cost(&self) -> usize {
        let along = |spans: &Vec<Span>| spans.iter().fold(0usize, |sum, span| sum.saturating_add(span.len + 1));
        self.spans.iter().map(along).fold(1, usize::saturating_mul)
    }

    /// The sample and the spans of the regions at `places`, which count on from one sample to the next.
    #[inline(always)]
    pub fn regions(&self, places: Range<usize>) -> impl Iterator<Item = (usize, [Span; 3])> {
        let [deep, down, across] = &self.spans;
        let lines = places.start / across.len()..places.end.div_ceil(across.len());
        let of_line = move |line: usize| {
            let (plane, y) = (line / down.len(), line % down.len());
            let (sample, z) = (plane / deep.len(), plane % deep.len());
            across.iter().map(move |&span| (sample, [deep[z], down[y], span]))
        };
        lines.flat_map(of_line).skip(places.start % across.len()).take(places.len())
    }

    /// Visits each region with its row-major index.
    #[inline(always)]
    pub fn for_each_region(&self, mut visit: impl FnMut(usize, [Span; 3])) {
        let mut index = 0;
        for &deep in &self.spans[0] {
            for &down in &self.spans[1] {
                for &across in &self.spans[2] {
                    visit(index, [deep, down, across]);
                    index += 1;
                }
            }
        }
    }

    /// Visits the index in its plane of each element of a region, in increasing order.
    #[inline(always)]
    pub fn for_each_element(&self, [deep, down, across]: [Span; 3], mut visit: impl FnMut(usize)) {
        for z in 0..deep.len {
            for y in 0..down.len {
                let line = (deep.first + z * self.steps[0]) * self.extents[1] + down.first + y * self.steps[1];
                for x in 0..across.len {
                    visit(line * self.extents[2] + across.first + x * self.steps[2]);
                }
            }
        }
    }
}
