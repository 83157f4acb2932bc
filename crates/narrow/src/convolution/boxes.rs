//! Any convolution of halves, by the f32 kernels on boxes of its operands.
//!
//! A box is some samples, groups, filters, channels and lines, where a *line* is a place along the outermost spatial
//! axis. Only the axes that the result has are cut, and the samples and lines that a weight's gradient sums over.

use std::ops::Range;

use tenon_core::memory::{self, Scratch};
use tenon_core::{DType, Input, Inputs, Kernel, Output, Result, Strided, contiguous_strides};
use tenon_cpu::conv::{Convolution, Geometry, Sought};
use tenon_cpu::matmul::pieces;
use tenon_cpu::window::{Sweep, Track};
use tenon_cpu::{strided, vectorized};

/// About the most elements of an operand that are widened at a time.
const MOST_ELEMENTS: usize = if cfg!(test) { 1 << 9 } else { 1 << 19 };

/// Some of each axis of an operand that is seen as five.
type Part = [Range<usize>; 5];

#[derive(Clone)]
struct Piece {
    samples: Range<usize>,
    groups: Range<usize>,
    filters: Range<usize>,
    channels: Range<usize>,
    image_lines: Range<usize>,
    feature_lines: Range<usize>,
}

impl Piece {
    fn whole(geometry: &Geometry) -> Piece {
        let track = geometry.sweep.outermost();
        Piece {
            samples: 0..geometry.batch,
            groups: 0..geometry.groups,
            filters: 0..geometry.filters,
            channels: 0..geometry.channels,
            image_lines: 0..track.extent,
            feature_lines: 0..track.positions,
        }
    }

    fn of(&self, operand: Sought, sweep: &Sweep) -> Part {
        let Piece { samples, groups, filters, channels, image_lines, feature_lines } = self.clone();
        let track = sweep.outermost();
        match operand {
            Sought::Image => [samples, groups, channels, image_lines, 0..sweep.image_len() / track.extent],
            Sought::Features => [samples, groups, filters, feature_lines, 0..sweep.position_count() / track.positions],
            Sought::Weights => [0..1, groups, filters, channels, 0..sweep.tap_count()],
        }
    }

    /// These lines of the features, and those of the image that they read. Where that is only padding, they get the
    /// nearest line.
    fn reading(&self, lines: Range<usize>, track: &Track) -> Piece {
        let top = track.coordinate(lines.start, 0);
        let start = top.max(0);
        let end = (top + track.reach(lines.len()) as isize).clamp(start + 1, track.extent as isize);
        Piece { image_lines: start as usize..end as usize, feature_lines: lines, ..self.clone() }
    }

    /// These lines of the image, and those of the features that read them, or are the nearest to that.
    fn read_by(&self, lines: Range<usize>, track: &Track) -> Piece {
        let line_at =
            |coordinate: isize| ((coordinate + track.before).max(0) as usize / track.stride).min(track.positions - 1);
        let first = line_at(lines.start as isize + 1 - track.reach(1) as isize);
        Piece { feature_lines: first..line_at(lines.end as isize - 1) + 1, image_lines: lines, ..self.clone() }
    }

    fn geometry(&self, mut sweep: Sweep) -> Geometry {
        let outermost = 3 - sweep.rank();
        let track = &mut sweep.tracks[outermost];
        if (self.image_lines.len(), self.feature_lines.len()) != (track.extent, track.positions) {
            let before = self.image_lines.start as isize - track.coordinate(self.feature_lines.start, 0);
            let after = track.reach(self.feature_lines.len()) as isize - before - self.image_lines.len() as isize;
            let after = after.max(0);
            *track =
                Track { extent: self.image_lines.len(), positions: self.feature_lines.len(), before, after, ..*track };
        }
        let [batch, groups, channels, filters] =
            [&self.samples, &self.groups, &self.channels, &self.filters].map(Range::len);
        Geometry { sweep, batch, groups, channels, filters }
    }
}

fn len_of(part: &Part) -> usize {
    part.iter().map(Range::len).product()
}

/// `whole` in nearly equal pieces that are no larger than a box, where each place has `len` elements.
fn cut(whole: &Range<usize>, len: usize) -> Vec<Range<usize>> {
    let count = whole.len().div_ceil(MOST_ELEMENTS.checked_div(len).unwrap_or(usize::MAX).max(1));
    pieces(whole.clone(), whole.len().div_ceil(count)).collect()
}

/// The pieces that have different weights, each with those that it has along the samples and lines.
fn divide(geometry: &Geometry, sought: Sought) -> Vec<Vec<Piece>> {
    let whole = Piece::whole(geometry);
    let sweep = &geometry.sweep;
    let largest =
        |piece: &Piece| len_of(&piece.of(Sought::Image, sweep)).max(len_of(&piece.of(Sought::Features, sweep)));
    let of_group = Piece { samples: 0..1, groups: 0..1, ..whole.clone() };
    let group_weights = len_of(&of_group.of(Sought::Weights, sweep));
    let mut by_weights = Vec::new();
    for groups in cut(&whole.groups, largest(&of_group).max(group_weights)) {
        let piece = Piece { groups, ..whole.clone() };
        match sought {
            Sought::Image => by_weights.extend(
                cut(&whole.channels, group_weights / geometry.channels)
                    .into_iter()
                    .map(|channels| Piece { channels, ..piece.clone() }),
            ),
            _ => by_weights.extend(
                cut(&whole.filters, group_weights / geometry.filters)
                    .into_iter()
                    .map(|filters| Piece { filters, ..piece.clone() }),
            ),
        }
    }
    let by_places = |piece: Piece| {
        let per_sample = largest(&piece) / geometry.batch;
        let track = sweep.outermost();
        let lines = if sought == Sought::Image { &whole.image_lines } else { &whole.feature_lines };
        // No band may begin after the image.
        let can_be_cut = track.coordinate(track.positions - 1, 0) < track.extent as isize;
        let bands = cut(lines, if can_be_cut { per_sample / lines.len() } else { 0 });
        let mut places = Vec::new();
        for samples in cut(&whole.samples, per_sample) {
            let piece = Piece { samples, ..piece.clone() };
            places.extend(bands.iter().map(|band| match sought {
                _ if bands.len() == 1 => piece.clone(),
                Sought::Image => piece.read_by(band.clone(), track),
                _ => piece.reading(band.clone(), track),
            }));
        }
        places
    };
    by_weights.into_iter().map(by_places).collect()
}

/// Copies a `part` of a contiguous operand to contiguous `floats`, or back.
///
/// # Safety
/// If it is back, the operand is an output.
unsafe fn copy(operand: Strided<'_>, whole: &Part, part: &Part, floats: &mut [f32], is_back: bool) -> Result<()> {
    assert!(operand.numel() == len_of(whole) && floats.len() == len_of(part));
    let [whole_sizes, sizes] = [whole, part].map(|part| part.each_ref().map(|range| range.len() as i64));
    let (strides, packed) = (contiguous_strides(&whole_sizes), contiguous_strides(&sizes));
    let offset: usize = part.iter().zip(&strides).map(|(range, &stride)| range.start * stride as usize).sum();
    // SAFETY: the caller's promise, and the part is within the whole.
    unsafe {
        let own = Input::new(operand.data().add(offset * operand.dtype().size()), operand.dtype(), &sizes, &strides);
        let other = Input::new(floats.as_mut_ptr().cast(), DType::F32, &sizes, &packed);
        if is_back {
            strided::copy(&mut Output::over(own), other)
        } else {
            strided::copy(&mut Output::over(other), own)
        }
    }
}

pub fn convolve(
    kernel: &Convolution,
    inputs: [Input<'_>; 2],
    bias: Option<&[f32]>,
    output: &mut Output<'_>,
) -> Result<()> {
    let Convolution { ref geometry, sought } = *kernel;
    let whole = Piece::whole(geometry);
    let sweep = &geometry.sweep;
    let roles = match sought {
        Sought::Features => [Sought::Image, Sought::Weights],
        Sought::Image => [Sought::Features, Sought::Weights],
        Sought::Weights => [Sought::Image, Sought::Features],
    };
    let widen = |input: usize, piece: &Piece| {
        let part = piece.of(roles[input], sweep);
        let mut floats = memory::scratch(len_of(&part))?;
        // SAFETY: it only reads the input.
        unsafe { copy(inputs[input].place(), &whole.of(roles[input], sweep), &part, &mut floats, false) }
            .map(|()| floats)
    };
    // SAFETY: it is the output.
    let narrow = |piece: &Piece, floats: &mut [f32]| unsafe {
        copy(**output, &whole.of(sought, sweep), &piece.of(sought, sweep), floats, true)
    };
    for places in divide(geometry, sought) {
        let Some((first, others)) = places.split_first() else { continue };
        if sought == Sought::Weights {
            let gradient = |piece| find(kernel, piece, &widen(0, piece)?, &widen(1, piece)?, None);
            let mut sums = gradient(first)?;
            for piece in others {
                let terms = gradient(piece)?;
                vectorized!(sums.iter_mut().zip(terms.iter()).for_each(|(sum, term)| *sum += term));
            }
            narrow(first, &mut sums)?;
            continue;
        }
        let weights = widen(1, first)?;
        let ([_, groups, own, ..], [_, _, all, ..]) = (first.of(sought, sweep), whole.of(sought, sweep));
        let bias =
            bias.map(|bias| Vec::from_iter(groups.flat_map(|group| &bias[group * all.end..][own.clone()]).copied()));
        for piece in &places {
            narrow(piece, &mut find(kernel, piece, &widen(0, piece)?, &weights, bias.as_deref())?)?;
        }
    }
    Ok(())
}

fn find(
    kernel: &Convolution,
    piece: &Piece,
    first: &[f32],
    second: &[f32],
    bias: Option<&[f32]>,
) -> Result<Scratch<f32>> {
    let Convolution { geometry, sought } = *kernel;
    let mut result = memory::scratch::<f32>(len_of(&piece.of(sought, &geometry.sweep)))?;
    let operands = [Some(first), Some(second), bias];
    let lens = operands.map(|floats| [floats.map_or(0, <[f32]>::len) as i64]);
    let result_len = [result.len() as i64];
    // SAFETY: each is a slice's own elements.
    unsafe {
        let inputs =
            [0, 1, 2].map(|index| Some(Input::new(operands[index]?.as_ptr().cast(), DType::F32, &lens[index], &[1])));
        let output = Output::new(result.as_mut_ptr().cast(), DType::F32, &result_len, &[1]);
        Convolution { geometry: piece.geometry(geometry.sweep), sought }.run(&Inputs(&inputs), &mut [output])?;
    }
    Ok(result)
}
