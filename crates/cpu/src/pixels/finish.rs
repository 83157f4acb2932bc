//! What becomes of a convolution's sums while they are in the first-level cache: `limit(sum × scale + shift + addend)`.

#![allow(clippy::needless_range_loop, reason = "plain counted loops are the form that LLVM keeps in registers")]

use tenon_core::memory::{self, Scratch};
use tenon_core::{Input, Inputs, Kernel, Output, Result, split};

use crate::runs::run;

/// Neither is NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub low: f32,
    pub high: f32,
}

impl Bounds {
    pub const NONE: Bounds = Bounds { low: f32::NEG_INFINITY, high: f32::INFINITY };

    /// NaN passes.
    #[inline(always)]
    fn limit(self, value: f32) -> f32 {
        let raised = if value < self.low { self.low } else { value };
        if self.high < raised { self.high } else { raised }
    }
}

pub(super) struct Finish<'a> {
    shifts: Scratch<f32>,
    scales: Scratch<f32>,
    addend: Option<&'a [f32]>,
    bounds: Bounds,
}

impl<'a> Finish<'a> {
    /// After the image and the weights, the inputs may have a shift and a scale for each channel, and an addend that is
    /// like the output.
    pub fn new(inputs: &Inputs<'a>, channels: usize, bounds: Bounds) -> Result<Finish<'a>> {
        let ([_image, _weights], [shifts, scales, addend]) = inputs.named();
        let per_channel = |input: Option<Input<'_>>, default: f32| {
            let mut values = memory::scratch(channels)?;
            match input {
                Some(given) => values.copy_from_slice(given.slice()),
                None => values.fill(default),
            }
            Result::Ok(values)
        };
        let addend = addend.map(|addend| addend.slice());
        Ok(Finish { shifts: per_channel(shifts, 0.0)?, scales: per_channel(scales, 1.0)?, addend, bounds })
    }

    /// `N` results from `channel` on, which begin at the element `place` of the output.
    #[inline(always)]
    pub fn apply<const N: usize>(&self, mut sums: [f32; N], channel: usize, place: usize) -> [f32; N] {
        let (scales, shifts) = (run::<N, _>(&self.scales, channel), run::<N, _>(&self.shifts, channel));
        for lane in 0..N {
            sums[lane] = sums[lane] * scales[lane] + shifts[lane];
        }
        if let Some(addend) = self.addend {
            let addend = run::<N, _>(addend, place);
            for lane in 0..N {
                sums[lane] += addend[lane];
            }
        }
        for sum in &mut sums {
            *sum = self.bounds.limit(*sum);
        }
        sums
    }
}

/// Turns a convolution's bias and the batch norm that follows it into a shift and a scale. The inputs are that bias,
/// the norm's weight and bias, each of which may be absent, and its mean and variance.
#[derive(Clone, Debug, PartialEq)]
pub struct FoldNorm {
    pub eps: f64,
}

impl Kernel for FoldNorm {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let [first_bias, weight, bias, mean, variance] =
            [0, 1, 2, 3, 4].map(|index| inputs.optional(index).map(|input| input.slice::<f32>()));
        let [shifts, scales] = split(outputs).each_mut().map(Output::slice_mut::<f32>);
        for channel in 0..scales.len() {
            let of = |values: Option<&[f32]>, default| values.map_or(default, |values| f64::from(values[channel]));
            let scale = of(weight, 1.0) / (of(variance, 1.0) + self.eps).sqrt();
            scales[channel] = scale as f32;
            shifts[channel] = ((of(first_bias, 0.0) - of(mean, 0.0)) * scale + of(bias, 0.0)) as f32;
        }
        Ok(())
    }
}
