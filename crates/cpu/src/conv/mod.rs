//! Convolution and its two adjoints.
//!
//! A convolution ties three tensors together: an *image*, *weights*, and *features*, which have a value for each
//! filter at each position of the window. Each kernel here finds one of them from the other two.

mod lowered;

use tenon_core::{Inputs, Kernel, Output, Result, c64, c128, with_dtype};

use crate::matmul::Number;
use crate::window::Sweep;

/// The sizes of a convolution: the image is `[batch, groups × channels, ..]`, the weights are
/// `[groups × filters, channels, ..]` and the features are `[batch, groups × filters, ..]`.
#[derive(Clone, Copy, Debug)]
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
    fn filter_len(&self) -> usize {
        self.channels * self.sweep.tap_count()
    }

    /// The multiplications for one group of one image.
    fn volume(&self) -> usize {
        (self.filters * self.filter_len()).saturating_mul(self.sweep.position_count())
    }
}

/// Which tensor a [`Convolution`] finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    /// From the image, the weights and perhaps a bias: the convolution itself.
    Features,
    /// From the features, the weights and perhaps a bias: the transposed convolution.
    Image,
    /// From the image and the features.
    Weights,
}

pub struct Convolution {
    pub geometry: Geometry,
    pub unknown: Unknown,
}

impl Kernel for Convolution {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        if outputs[0].numel() == 0 {
            return Ok(());
        }
        with_dtype!(outputs[0].dtype(), T in floats | i32 | i64 | c64 | c128 => {
            let bias = inputs.optional(2).map(|bias| bias.slice());
            self.lowered::<T>(inputs[0].slice(), inputs[1].slice(), bias, outputs[0].slice_mut())
        })
    }
}

impl Convolution {
    fn lowered<T: Number>(&self, first: &[T], second: &[T], bias: Option<&[T]>, result: &mut [T]) -> Result<()> {
        match self.unknown {
            Unknown::Features => lowered::features(&self.geometry, first, second, bias, result),
            Unknown::Image => lowered::image(&self.geometry, first, second, bias, result),
            Unknown::Weights => lowered::weights(&self.geometry, first, second, result),
        }
    }
}
