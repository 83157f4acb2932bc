//! Convolution and its two adjoints.
//!
//! A convolution ties three tensors together: an *image*, *weights*, and *features*, which have a value for each
//! filter at each position of the window. Each kernel here finds one of them from the other two.

mod band;
mod depthwise;
mod indirect;
mod interleaved;
mod lowered;
mod prepacked;
#[cfg(test)]
mod tests;
mod winograd;

pub use prepacked::PackedConvolution;
use tenon_core::{DType, Element, Inputs, Kernel, Output, Result, c64, c128, memory, with_dtype};

use crate::matmul::Number;
use crate::window::Sweep;
use crate::{parallel, real, vectorized};

/// The sizes of a convolution: the image is `[batch, groups × channels, ..]`, the weights are
/// `[groups × filters, channels, ..]` and the features are `[batch, groups × filters, ..]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Geometry {
    pub sweep: Sweep,
    pub batch: usize,
    pub groups: usize,
    /// The image's channels in one group.
    pub channels: usize,
    /// The features' channels in one group.
    pub filters: usize,
}

impl Geometry {
    /// The weights in one filter.
    pub fn filter_len(&self) -> usize {
        self.channels * self.sweep.tap_count()
    }

    /// Whether Winograd's way spares so many multiplications that no other is worth trying.
    pub fn favours_winograd(&self) -> bool {
        winograd::suits(self) && self.batch * self.sweep.position_count() > prepacked::FEW_POSITIONS
    }

    /// The weights of the convolution over [`Sweep::adjoint`]: each group's transposed, with its taps reversed.
    pub fn mirrored<T: Element>(&self, weights: &[T]) -> Result<memory::Scratch<T>> {
        let Geometry { sweep, groups, channels, filters, .. } = *self;
        let taps = sweep.tap_count();
        let mut mirrored = memory::scratch(weights.len())?;
        parallel::rows(groups * channels, filters * taps, &mut mirrored[..], |rows, mirrored| {
            for (row, mirrored) in rows.zip(mirrored.chunks_exact_mut(filters * taps)) {
                for (filter, window) in (row / channels * filters..).zip(mirrored.chunks_exact_mut(taps)) {
                    let source = &weights[(filter * channels + row % channels) * taps..][..taps];
                    window.iter_mut().zip(source.iter().rev()).for_each(|(to, &from)| *to = from);
                }
            }
            Ok(())
        })?;
        Ok(mirrored)
    }

    /// The multiplications for one group of one image.
    pub(crate) fn volume(&self) -> usize {
        (self.filters * self.filter_len()).saturating_mul(self.sweep.position_count())
    }
}

/// Which tensor a [`Convolution`] finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sought {
    /// From the image, the weights and perhaps a bias: the convolution itself.
    Features,
    /// From the features, the weights and perhaps a bias: the transposed convolution.
    Image,
    /// From the image and the features.
    Weights,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Convolution {
    pub geometry: Geometry,
    pub sought: Sought,
}

impl Kernel for Convolution {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        if outputs[0].numel() == 0 {
            return Ok(());
        }
        let has_terms = inputs.iter().all(|input| input.numel() > 0);
        if outputs[0].dtype() == DType::F32 && has_terms {
            let ([first, second], [bias]) = inputs.named();
            let bias = bias.map(|bias| bias.slice());
            if self.specialized(first.slice(), second.slice(), bias, outputs[0].slice_mut())? {
                return Ok(());
            }
        }
        with_dtype!(outputs[0].dtype(), T in floats | i32 | i64 | c64 | c128 => {
            let ([first, second], [bias]) = inputs.named();
            let bias = bias.map(|bias| bias.slice());
            let way = if has_terms && interleaved::suits(&self.geometry) { interleaved::convolve } else { Self::lowered::<T> };
            way(self, first.slice(), second.slice(), bias, outputs[0].slice_mut())
        })
    }
}

impl Convolution {
    /// Tries the kernels that are faster for some shapes, and says whether one has found the result.
    fn specialized(&self, first: &[f32], second: &[f32], bias: Option<&[f32]>, result: &mut [f32]) -> Result<bool> {
        let geometry = &self.geometry;
        if winograd::suits(geometry) {
            return match self.sought {
                Sought::Weights if geometry.batch * geometry.sweep.position_count() < winograd::FEWEST_TERMS => {
                    Ok(false)
                }
                Sought::Weights => winograd::weights(geometry, first, second, result),
                side => winograd::convolve(geometry, side == Sought::Image, first, second, bias, result),
            };
        }
        if !interleaved::suits(geometry) && self.indirect(first, second, bias, result)? {
            return Ok(true);
        }
        let Some(blocking) = &depthwise::blocking(geometry) else { return Ok(false) };
        match self.sought {
            Sought::Features => depthwise::features(geometry, blocking, first, second, bias, result)?,
            Sought::Image if !all_finite(second) => return Ok(false),
            Sought::Image => depthwise::image(geometry, blocking, first, second, bias, result)?,
            Sought::Weights => return depthwise::weights(geometry, blocking, first, second, result),
        }
        Ok(true)
    }

    fn indirect(&self, first: &[f32], second: &[f32], bias: Option<&[f32]>, result: &mut [f32]) -> Result<bool> {
        match self.sought {
            Sought::Image => return indirect::image(&self.geometry, first, second, bias, result),
            _ if !indirect::suits(&self.geometry) => return Ok(false),
            Sought::Features => indirect::features(&self.geometry, first, second, bias, result)?,
            Sought::Weights => indirect::weights(&self.geometry, first, second, result)?,
        }
        Ok(true)
    }

    fn lowered<T: Number>(&self, first: &[T], second: &[T], bias: Option<&[T]>, result: &mut [T]) -> Result<()> {
        match self.sought {
            Sought::Features => lowered::features(&self.geometry, first, second, bias, result),
            Sought::Image => lowered::image(&self.geometry, first, second, bias, result),
            Sought::Weights => lowered::weights(&self.geometry, first, second, result),
        }
    }
}

/// The cost to declare for each of `jobs` products. Zero keeps them on this thread and leaves the team to each.
fn cost(jobs: usize, volume: usize) -> usize {
    let threads = parallel::available_threads();
    if jobs.is_multiple_of(threads) || jobs >= 4 * threads { volume / 4 + 64 } else { 0 }
}

fn all_finite(values: &[f32]) -> bool {
    vectorized!(real::all_finite(values))
}
