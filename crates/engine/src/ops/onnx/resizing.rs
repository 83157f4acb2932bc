//! `Resize`, with its lists on the host.

use tenon_core::{Bool, memory};
use tenon_cpu::resample::{Filter, Profile, Taps};

use super::operand::{listed_axes, roomy_float, saturate};
use super::{AspectRatioPolicy, CoordinateTransform, Interpolation, NearestRounding};
use crate::dispatch::placement;
use crate::ops::nn::{resample, resample_to_nothing};
use crate::ops::prelude::*;

/// Up to this size, f32 holds every position of an axis and every point half way between two.
const LONGEST_IN_F32: i64 = 1 << 22;

/// The attributes of ONNX's `Resize`.
pub struct Resize {
    pub axes: Option<Vec<i64>>,
    pub mode: Interpolation,
    pub transform: CoordinateTransform,
    /// Added to each position.
    pub shift: f64,
    /// `None` rounds down along an axis that grows and up along one that shrinks, as before opset 11.
    pub rounding: Option<NearestRounding>,
    pub policy: AspectRatioPolicy,
    pub antialias: bool,
    pub cubic_coefficient: f64,
    pub excludes_outside: bool,
    pub extrapolation: f64,
    /// Finds sizes and positions in f32, as ONNX Runtime does. A file's scale of 0.7 is a little less than that, and
    /// only f32 takes 10 samples to the 7 that were meant.
    pub places_in_f32: bool,
}

/// A value for each axis that is resized.
pub enum Target {
    Scales(Vec<f64>),
    Sizes(Vec<i64>),
}

fn rounded(value: f64, is_single: bool) -> f64 {
    if is_single { f64::from(value as f32) } else { value }
}

/// What happens to one axis.
struct Resizing {
    axis: usize,
    inputs: i64,
    outputs: i64,
    scale: f64,
    /// The ends of the region of interest, where 0 is the first sample and 1 the last.
    region: [f64; 2],
    /// Whether positions are rounded as arithmetic in f32 would round them.
    is_single: bool,
}

impl Resizing {
    fn position(&self, transform: CoordinateTransform, output: usize) -> f64 {
        let output = output as f64;
        let inputs = self.inputs as f64;
        let outputs = self.outputs as f64;
        let [start, end] = self.region;
        let round = |value| rounded(value, self.is_single);
        let scale = round(self.scale);
        let half_pixel = round(round((output + 0.5) / scale) - 0.5);
        let last = inputs - 1.0;
        match transform {
            CoordinateTransform::PytorchHalfPixel | CoordinateTransform::AlignCorners if self.outputs == 1 => 0.0,
            CoordinateTransform::TfCropAndResize if self.outputs == 1 => (start + end) * last / 2.0,
            CoordinateTransform::HalfPixel | CoordinateTransform::PytorchHalfPixel => half_pixel,
            CoordinateTransform::HalfPixelSymmetric => {
                inputs / 2.0 * (1.0 - outputs / (self.scale * inputs)) + half_pixel
            }
            CoordinateTransform::AlignCorners => round(round(output * last) / (outputs - 1.0)),
            CoordinateTransform::Asymmetric => round(output / scale),
            CoordinateTransform::TfCropAndResize => output * (end - start) * last / (outputs - 1.0) + start * last,
        }
    }

    fn changes_nothing(&self) -> bool {
        self.outputs == self.inputs && self.scale == 1.0 && self.region == [0.0, 1.0]
    }

    /// Which outputs of a crop lie outside the input, shaped to broadcast over a result of `rank`.
    fn outside(&self, rank: usize) -> Result<Tensor> {
        let mut flags = memory::scratch::<Bool>(self.outputs as usize)?;
        for (output, flag) in flags.iter_mut().enumerate() {
            let position = self.position(CoordinateTransform::TfCropAndResize, output);
            *flag = (position < 0.0 || position > (self.inputs - 1) as f64).into();
        }
        let mut sizes = Dims::from_elem(1, rank - self.axis);
        sizes[0] = self.outputs;
        Tensor::from_slice(&flags, &sizes)
    }
}

impl NearestRounding {
    /// A position within `slack` of half way is a tie.
    fn round(self, position: f64, slack: f64) -> f64 {
        match self {
            NearestRounding::RoundPreferFloor => (position - 0.5 - slack).ceil(),
            NearestRounding::RoundPreferCeil => (position + 0.5 + slack).floor(),
            NearestRounding::Floor => position.floor(),
            NearestRounding::Ceil => position.ceil(),
        }
    }
}

impl Resize {
    fn is_single(&self, size: i64) -> bool {
        self.places_in_f32 && size <= LONGEST_IN_F32
    }

    /// The output size and the scale of axes of the sizes `inputs`.
    fn targets(&self, inputs: &[i64], target: &Target) -> Result<Vec<(i64, f64)>> {
        let count = inputs.len();
        match target {
            Target::Scales(scales) => {
                let is_valid = scales.len() == count && scales.iter().all(|scale| scale.is_finite() && *scale > 0.0);
                ensure!(is_valid, Argument, "scales needs {count} positive values, not {scales:?}");
                let whole = |length: f64| rounded(length, self.is_single(length as i64)) as i64;
                Ok(inputs.iter().zip(scales).map(|(&size, &scale)| (whole(size as f64 * scale), scale)).collect())
            }
            Target::Sizes(sizes) => {
                let is_valid = sizes.len() == count && sizes.iter().all(|&size| size >= 0);
                ensure!(is_valid, Argument, "sizes needs {count} values that are not negative, not {sizes:?}");
                let scales = sizes.iter().zip(inputs).map(|(&outputs, &inputs)| outputs as f64 / inputs as f64);
                let scale = match self.policy {
                    AspectRatioPolicy::Stretch => return Ok(sizes.iter().copied().zip(scales).collect()),
                    AspectRatioPolicy::NotLarger => scales.fold(f64::INFINITY, f64::min),
                    AspectRatioPolicy::NotSmaller => scales.fold(0.0, f64::max),
                };
                Ok(inputs.iter().map(|&size| ((size as f64 * scale).round() as i64, scale)).collect())
            }
        }
    }

    /// `region` is the `roi` of a crop.
    pub fn apply(&self, x: &Tensor, target: &Target, region: Option<Vec<f64>>) -> Result<Tensor> {
        let _home = placement::at(x.device());
        let axes = listed_axes(self.axes.as_deref(), x)?;
        let crops = self.transform == CoordinateTransform::TfCropAndResize;
        ensure!(region.is_some() || !crops, Argument, "tf_crop_and_resize needs a roi");
        let region = region.unwrap_or_else(|| [0.0, 1.0].map(|end| vec![end; axes.len()]).concat());
        let is_valid = region.len() == 2 * axes.len() && region.iter().all(|end| end.is_finite());
        ensure!(is_valid, Argument, "roi needs {} finite values, not {region:?}", 2 * axes.len());
        let profile = match self.mode {
            Interpolation::Nearest => None,
            Interpolation::Linear => Some(Profile::Linear),
            Interpolation::Cubic => Some(Profile::Cubic(self.cubic_coefficient)),
        };
        let is_rounded = profile.is_some() && x.dtype().is_integer();
        ensure!(profile.is_none() || is_rounded || x.dtype().is_float(), DType, "{x:?} can only be resized by nearest");

        let inputs: Dims = axes.iter().map(|&axis| x.sizes()[axis]).collect();
        let mut shape = Dims::from_slice(x.sizes());
        let mut resizings = Vec::new();
        for (index, (outputs, scale)) in self.targets(&inputs, target)?.into_iter().enumerate() {
            let region = [region[index], region[axes.len() + index]];
            shape[axes[index]] = outputs;
            let is_single = self.is_single(inputs[index].max(outputs));
            resizings.push(Resizing { axis: axes[index], inputs: inputs[index], outputs, scale, region, is_single });
        }
        if checked_numel(&shape)? == 0 {
            return resample_to_nothing(x, &shape);
        }
        ensure!(x.numel() > 0, Shape, "{x:?} has no samples to fill the shape {shape:?} with");
        resizings.retain(|resizing| !resizing.changes_nothing());

        let mut taps: Vec<_> = shape.iter().map(|_| None).collect();
        for resizing in &resizings {
            let (inputs, outputs) = (resizing.inputs as usize, resizing.outputs as usize);
            let position = |output| resizing.position(self.transform, output) + self.shift;
            let stretch = if self.antialias { resizing.scale.recip().max(1.0) } else { 1.0 };
            let by_scale = if resizing.scale < 1.0 { NearestRounding::Ceil } else { NearestRounding::Floor };
            let rounding = self.rounding.unwrap_or(by_scale);
            let slack = if resizing.is_single { 1e-6 } else { 0.0 };
            taps[resizing.axis] = Some(
                match profile.map(|profile| Filter { profile, stretch, exclude_outside: self.excludes_outside }) {
                    None => Taps::picking(inputs, outputs, &|output| rounding.round(position(output), slack))?,
                    Some(filter) => Taps::filtering(inputs, outputs, filter, &position)?,
                },
            );
        }
        let mut y = resample(&if is_rounded { x.to_dtype(roomy_float(x.dtype()))? } else { x.clone() }, taps)?;
        for cropped in resizings.iter().filter(|resizing| resizing.region != [0.0, 1.0]) {
            y = y.masked_fill(&cropped.outside(y.rank())?.to_device(y.device())?, self.extrapolation)?;
        }
        if is_rounded { saturate(&y.round()?, x.dtype()) } else { Ok(y) }
    }
}
