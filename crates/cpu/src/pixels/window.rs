//! Windows that keep the channels apart: depthwise convolution and max pooling.

#![allow(clippy::needless_range_loop, reason = "plain counted loops are the form that LLVM keeps in registers")]

use std::ops::Range;

use tenon_core::{Inputs, Kernel, Output, Result};

use super::Bounds;
use super::finish::Finish;
use crate::isa::Isa;
use crate::matmul::Number;
use crate::runs::{for_each_run, run};
use crate::window::Sweep;
use crate::{parallel, vectorized};

/// Takes the image, weights of `[taps, channels]`, and what a [`Finish`] does.
#[derive(Clone, Debug, PartialEq)]
pub struct DepthwiseConvolution {
    pub sweep: Sweep,
    pub bounds: Bounds,
}

/// Finds the largest element of each window, or NaN.
#[derive(Clone, Debug, PartialEq)]
pub struct PixelMaxPool(pub Sweep);

impl Kernel for DepthwiseConvolution {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([images, weights], []) = inputs.named();
        let finish = Finish::new(inputs, images.size(3), self.bounds)?;
        slide(&self.sweep, inputs, &mut outputs[0], &WeightedSum { weights: weights.slice(), finish })
    }
}

impl Kernel for PixelMaxPool {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        slide(&self.0, inputs, &mut outputs[0], &Largest)
    }
}

/// What is made of a window, for a run of channels.
trait Fold: Sync {
    const START: f32;

    /// `at` is where the tap's weights for these channels begin.
    fn add<const N: usize>(&self, totals: &mut [f32; N], values: &[f32; N], at: usize, isa: Isa);

    fn end<const N: usize>(&self, totals: [f32; N], channel: usize, place: usize) -> [f32; N];
}

struct WeightedSum<'a> {
    weights: &'a [f32],
    finish: Finish<'a>,
}

impl Fold for WeightedSum<'_> {
    const START: f32 = 0.0;

    #[inline(always)]
    fn add<const N: usize>(&self, totals: &mut [f32; N], values: &[f32; N], at: usize, isa: Isa) {
        let weights = run::<N, _>(self.weights, at);
        for lane in 0..N {
            totals[lane] = totals[lane].add_product(weights[lane], values[lane], isa);
        }
    }

    #[inline(always)]
    fn end<const N: usize>(&self, totals: [f32; N], channel: usize, place: usize) -> [f32; N] {
        self.finish.apply(totals, channel, place)
    }
}

struct Largest;

impl Fold for Largest {
    const START: f32 = f32::NEG_INFINITY;

    #[inline(always)]
    fn add<const N: usize>(&self, totals: &mut [f32; N], values: &[f32; N], _: usize, _: Isa) {
        for lane in 0..N {
            let wins = (values[lane] > totals[lane]) | values[lane].is_nan();
            totals[lane] = if wins { values[lane] } else { totals[lane] };
        }
    }

    #[inline(always)]
    fn end<const N: usize>(&self, totals: [f32; N], _: usize, _: usize) -> [f32; N] {
        totals
    }
}

/// Neighbouring windows that are clear of the padding at the sides go together, and share each load of a weight.
const TOGETHER: usize = 4;

fn slide<F: Fold>(sweep: &Sweep, inputs: &Inputs<'_>, output: &mut Output<'_>, fold: &F) -> Result<()> {
    let image = inputs[0].slice::<f32>();
    let channels = inputs[0].size(3);
    let [_, down, across] = sweep.tracks;
    let lines = inputs[0].size(0) * down.positions;
    let line_len = across.positions * channels;
    let taps_at = |x: usize| across.inside(across.coordinate(x, 0), across.dilation, across.size);
    let is_clear = |x: usize| x < across.positions && taps_at(x).len() == across.size;
    parallel::rows(lines, line_len * (sweep.tap_count() / 4 + 1), output.slice_mut::<f32>(), |lines, results| {
        vectorized!(|isa| for (index, results) in lines.zip(results.chunks_exact_mut(line_len)) {
            let line = Line { sweep, image, channels, index, fold, isa };
            let mut x = 0;
            while x < across.positions {
                if is_clear(x) && is_clear(x + TOGETHER - 1) {
                    for_each_run!(0..channels, [32 16 8 1], |channel, N| {
                        line.windows::<N, TOGETHER>(x, 0..across.size, channel, results);
                    });
                    x += TOGETHER;
                } else {
                    for_each_run!(0..channels, |channel, N| line.windows::<N, 1>(x, taps_at(x), channel, results));
                    x += 1;
                }
            }
        });
        Ok(())
    })
}

/// One row of positions in one sample.
struct Line<'a, F> {
    sweep: &'a Sweep,
    image: &'a [f32],
    channels: usize,
    /// Among the rows of all samples.
    index: usize,
    fold: &'a F,
    isa: Isa,
}

impl<F: Fold> Line<'_, F> {
    /// Folds `N` channels of `COUNT` windows from `x` on, each over the same `columns` of taps.
    #[inline(always)]
    fn windows<const N: usize, const COUNT: usize>(
        &self,
        x: usize,
        columns: Range<usize>,
        channel: usize,
        results: &mut [f32],
    ) {
        let Line { image, channels, index, fold, .. } = *self;
        let [_, down, across] = self.sweep.tracks;
        let sample = index / down.positions;
        let top = down.coordinate(index % down.positions, 0);
        let left = across.coordinate(x, 0);
        let step = across.stride * channels;
        let mut totals = [[F::START; N]; COUNT];
        for row in down.inside(top, down.dilation, down.size) {
            let y = (sample * down.extent + row * down.dilation).wrapping_add_signed(top);
            for column in columns.clone() {
                let pixel = (y * across.extent + column * across.dilation).wrapping_add_signed(left);
                let weights = (row * across.size + column) * channels + channel;
                let values = &image[pixel * channels + channel..][..(COUNT - 1) * step + N];
                for window in 0..COUNT {
                    // SAFETY: `values` was cut to end with the last window's run.
                    let values = unsafe { &*values.as_ptr().add(window * step).cast::<[f32; N]>() };
                    fold.add(&mut totals[window], values, weights, self.isa);
                }
            }
        }
        for window in 0..COUNT {
            let start = (x + window) * channels + channel;
            let finished = fold.end(totals[window], channel, index * results.len() + start);
            results[start..][..N].copy_from_slice(&finished);
        }
    }
}
