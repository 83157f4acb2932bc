//! `Resize`.

use tenon_core::{Bool, memory};
use tenon_cpu::resample::{Filter, Profile, Taps};

use super::operand::{floats, integers, listed_axes, roomy_float, saturate};
use crate::ops::nn::{resample, resample_to_nothing};
use crate::ops::prelude::*;

/// How a position between samples is read.
#[mode]
pub enum Interpolation {
    /// From the nearest sample.
    Nearest,
    /// Linearly along each axis.
    #[names("linear", "bilinear")]
    Linear,
    /// By a cubic through four samples along each axis.
    #[names("cubic", "bicubic")]
    Cubic,
}

/// Where in the input an output position lies.
#[mode]
pub enum CoordinateTransform {
    /// The first outer edges line up.
    HalfPixel,
    /// The middles line up. This differs from `HalfPixel` when the scaled size is not whole.
    HalfPixelSymmetric,
    /// As `HalfPixel`, but an only output lies on the first sample.
    PytorchHalfPixel,
    /// The centres of the samples at both ends line up.
    AlignCorners,
    /// The centres of the first samples line up.
    Asymmetric,
    /// The centres of the outputs at both ends lie on the ends of the region of interest.
    TfCropAndResize,
}

/// Which sample is nearest to a position.
#[mode]
pub enum NearestRounding {
    /// The nearer one, or the earlier in a tie.
    RoundPreferFloor,
    /// The nearer one, or the later in a tie.
    RoundPreferCeil,
    /// The one at or before it.
    Floor,
    /// The one at or after it.
    Ceil,
}

/// What requested sizes mean.
#[mode]
pub enum AspectRatioPolicy {
    /// They are the result's.
    Stretch,
    /// Every axis gets one scale: the largest that stays within them.
    NotLarger,
    /// Every axis gets one scale: the smallest that covers them.
    NotSmaller,
}

/// What happens to one axis.
struct Resizing {
    axis: usize,
    inputs: i64,
    outputs: i64,
    scale: f64,
    /// The ends of the region of interest, where 0 is the first sample and 1 the last.
    region: [f64; 2],
}

impl Resizing {
    fn position(&self, transform: CoordinateTransform, output: usize) -> f64 {
        let (output, inputs, outputs, [start, end]) =
            (output as f64, self.inputs as f64, self.outputs as f64, self.region);
        let (half_pixel, last) = ((output + 0.5) / self.scale - 0.5, inputs - 1.0);
        match transform {
            CoordinateTransform::PytorchHalfPixel | CoordinateTransform::AlignCorners if self.outputs == 1 => 0.0,
            CoordinateTransform::TfCropAndResize if self.outputs == 1 => (start + end) * last / 2.0,
            CoordinateTransform::HalfPixel | CoordinateTransform::PytorchHalfPixel => half_pixel,
            CoordinateTransform::HalfPixelSymmetric => {
                inputs / 2.0 * (1.0 - outputs / (self.scale * inputs)) + half_pixel
            }
            CoordinateTransform::AlignCorners => output * last / (outputs - 1.0),
            CoordinateTransform::Asymmetric => output / self.scale,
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
    fn round(self, position: f64) -> f64 {
        match self {
            NearestRounding::RoundPreferFloor => (position - 0.5).ceil(),
            NearestRounding::RoundPreferCeil => (position + 0.5).floor(),
            NearestRounding::Floor => position.floor(),
            NearestRounding::Ceil => position.ceil(),
        }
    }
}

/// The output size and the scale of axes of the sizes `inputs`.
fn targets(
    inputs: &[i64],
    scales: Option<&Tensor>,
    sizes: Option<&Tensor>,
    policy: AspectRatioPolicy,
) -> Result<Vec<(i64, f64)>> {
    let count = inputs.len();
    match (scales, sizes) {
        (Some(scales), None) => {
            let scales = floats(scales, "scales")?;
            let is_valid = scales.len() == count && scales.iter().all(|scale| scale.is_finite() && *scale > 0.0);
            ensure!(is_valid, Argument, "scales needs {count} positive values, not {scales:?}");
            Ok(inputs.iter().zip(scales).map(|(&size, scale)| ((size as f64 * scale) as i64, scale)).collect())
        }
        (None, Some(sizes)) => {
            let sizes = integers(sizes, "sizes")?;
            let is_valid = sizes.len() == count && sizes.iter().all(|&size| size >= 0);
            ensure!(is_valid, Argument, "sizes needs {count} values that are not negative, not {sizes:?}");
            let scales = sizes.iter().zip(inputs).map(|(&outputs, &inputs)| outputs as f64 / inputs as f64);
            let scale = match policy {
                AspectRatioPolicy::Stretch => return Ok(sizes.iter().copied().zip(scales).collect()),
                AspectRatioPolicy::NotLarger => scales.fold(f64::INFINITY, f64::min),
                AspectRatioPolicy::NotSmaller => scales.fold(0.0, f64::max),
            };
            Ok(inputs.iter().map(|&size| ((size as f64 * scale).round() as i64, scale)).collect())
        }
        _ => bail!(Argument, "give one of scales and sizes, not {scales:?} and {sizes:?}"),
    }
}

/// ONNX's `Resize` of `axes` (by default all), by `scales` or to `sizes`; an empty tensor counts as absent.
/// `antialias` widens the linear or cubic filter when shrinking. Interpolated integers are rounded and saturated.
#[op]
pub fn onnx_resize(
    x: &Tensor,
    #[default(None)] roi: Option<&Tensor>,
    #[default(None)] scales: Option<&Tensor>,
    #[default(None)] sizes: Option<&Tensor>,
    #[default(0)] antialias: i64,
    #[default(None)] axes: Option<&[i64]>,
    #[default(CoordinateTransform::HalfPixel)] coordinate_transformation_mode: CoordinateTransform,
    #[default(-0.75)] cubic_coeff_a: f64,
    #[default(0)] exclude_outside: i64,
    #[default(0.0)] extrapolation_value: f64,
    #[default(AspectRatioPolicy::Stretch)] keep_aspect_ratio_policy: AspectRatioPolicy,
    #[default(Interpolation::Nearest)] mode: Interpolation,
    #[default(NearestRounding::RoundPreferFloor)] nearest_mode: NearestRounding,
) -> Result<Tensor> {
    let [roi, scales, sizes] = [roi, scales, sizes].map(|list| list.filter(|list| list.numel() > 0));
    let (axes, transform) = (listed_axes(axes, x)?, coordinate_transformation_mode);
    let region = match (transform, roi) {
        (CoordinateTransform::TfCropAndResize, Some(roi)) => floats(roi, "roi")?,
        (CoordinateTransform::TfCropAndResize, None) => bail!(Argument, "tf_crop_and_resize needs a roi"),
        _ => [0.0, 1.0].map(|end| vec![end; axes.len()]).concat(),
    };
    let is_valid = region.len() == 2 * axes.len() && region.iter().all(|end| end.is_finite());
    ensure!(is_valid, Argument, "roi needs {} finite values, not {region:?}", 2 * axes.len());
    let profile = match mode {
        Interpolation::Nearest => None,
        Interpolation::Linear => Some(Profile::Linear),
        Interpolation::Cubic => Some(Profile::Cubic(cubic_coeff_a)),
    };
    let is_rounded = profile.is_some() && x.dtype().is_integer();
    ensure!(profile.is_none() || is_rounded || x.dtype().is_float(), DType, "{x:?} can only be resized by nearest");

    let inputs: Dims = axes.iter().map(|&axis| x.sizes()[axis]).collect();
    let (mut shape, mut resizings) = (Dims::from_slice(x.sizes()), Vec::new());
    for (index, (outputs, scale)) in targets(&inputs, scales, sizes, keep_aspect_ratio_policy)?.into_iter().enumerate()
    {
        let region = [region[index], region[axes.len() + index]];
        shape[axes[index]] = outputs;
        resizings.push(Resizing { axis: axes[index], inputs: inputs[index], outputs, scale, region });
    }
    if checked_numel(&shape)? == 0 {
        return resample_to_nothing(x, &shape);
    }
    ensure!(x.numel() > 0, Shape, "{x:?} has no samples to fill the shape {shape:?} with");
    resizings.retain(|resizing| !resizing.changes_nothing());

    let mut taps: Vec<_> = shape.iter().map(|_| None).collect();
    for resizing in &resizings {
        let (inputs, outputs) = (resizing.inputs as usize, resizing.outputs as usize);
        let position = |output| resizing.position(transform, output);
        let stretch = if antialias == 0 { 1.0 } else { resizing.scale.recip().max(1.0) };
        taps[resizing.axis] =
            Some(match profile.map(|profile| Filter { profile, stretch, exclude_outside: exclude_outside != 0 }) {
                None => Taps::picking(inputs, outputs, &|output| nearest_mode.round(position(output)))?,
                Some(filter) => Taps::filtering(inputs, outputs, filter, &position)?,
            });
    }
    let mut y = resample(&if is_rounded { x.to_dtype(roomy_float(x.dtype()))? } else { x.clone() }, taps)?;
    for cropped in resizings.iter().filter(|resizing| resizing.region != [0.0, 1.0]) {
        y = y.masked_fill(&cropped.outside(y.rank())?, extrapolation_value)?;
    }
    if is_rounded { saturate(&y.round()?, x.dtype()) } else { Ok(y) }
}
