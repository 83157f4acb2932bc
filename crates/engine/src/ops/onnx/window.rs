//! ONNX's way of describing a sliding window.

use crate::ops::conv::{Sweep, Window};
use crate::ops::prelude::*;

/// How the padding of a sliding window is chosen.
#[mode]
pub enum AutoPad {
    /// It is given in `pads`.
    #[names("NOTSET", "")]
    NotSet,
    /// So that the sizes change only by the stride, with any odd element at the end.
    #[names("SAME_UPPER")]
    SameUpper,
    /// So that the sizes change only by the stride, with any odd element at the start.
    #[names("SAME_LOWER")]
    SameLower,
    /// There is none.
    #[names("VALID")]
    Valid,
}

impl AutoPad {
    fn is_same(self) -> bool {
        matches!(self, AutoPad::SameUpper | AutoPad::SameLower)
    }
}

/// The attributes that every windowed operator has.
#[derive(Clone, Copy)]
pub(super) struct Sliding<'a> {
    pub auto_pad: AutoPad,
    pub dilations: Option<&'a [i64]>,
    pub pads: Option<&'a [i64]>,
    pub strides: Option<&'a [i64]>,
}

/// An attribute with `count` values, which are all `default` if it is absent or empty.
pub(super) fn attribute(values: Option<&[i64]>, count: usize, default: i64, name: &str) -> Result<Dims> {
    let values = values.filter(|values| !values.is_empty()).map_or_else(|| smallvec![default; count], Dims::from_slice);
    ensure!(values.len() == count, Argument, "{name} needs {count} values, not {values:?}");
    Ok(values)
}

/// The sizes of `[N, C, ..]` that a window of `kernel` slides over.
pub(super) fn spatial_sizes<'a>(x: &'a Tensor, kernel: &[i64]) -> Result<&'a [i64]> {
    ensure!(x.rank() == kernel.len() + 2, Shape, "a kernel of {kernel:?} needs rank {}, not {x:?}", kernel.len() + 2);
    Ok(&x.sizes()[2..])
}

impl Sliding<'_> {
    /// The window with the padding that `pads` gives.
    pub fn explicit(self, kernel: &[i64]) -> Result<Window> {
        let pads = attribute(self.pads, 2 * kernel.len(), 0, "pads")?;
        let auto_pad = self.auto_pad;
        let is_allowed = auto_pad == AutoPad::NotSet || pads.iter().all(|&pad| pad == 0);
        ensure!(is_allowed, Argument, "pads {pads:?} cannot be combined with auto_pad");
        self.padded(kernel, &pads[..kernel.len()], &pads[kernel.len()..])
    }

    fn padded(self, kernel: &[i64], before: &[i64], after: &[i64]) -> Result<Window> {
        let strides = attribute(self.strides, kernel.len(), 1, "strides")?;
        Window::new(kernel, &strides, &attribute(self.dilations, kernel.len(), 1, "dilations")?, before, after)
    }

    /// The window with each axis's `total` padding split between its two sides.
    fn balanced(self, kernel: &[i64], total: impl Fn(usize) -> i64) -> Result<Window> {
        let halves = (0..kernel.len()).map(|axis| total(axis).max(0)).map(|total| (total / 2, total - total / 2));
        let (less, more): (Dims, Dims) = halves.unzip();
        if self.auto_pad == AutoPad::SameUpper {
            self.padded(kernel, &less, &more)
        } else {
            self.padded(kernel, &more, &less)
        }
    }

    /// The window for an input of the spatial sizes `image`.
    pub fn over(self, kernel: &[i64], image: &[i64]) -> Result<Window> {
        let window = self.explicit(kernel)?;
        if !self.auto_pad.is_same() {
            return Ok(window);
        }
        self.balanced(kernel, |axis| {
            let slide = window.slides()[axis];
            (image[axis] - 1) / slide.stride * slide.stride + slide.span() - image[axis]
        })
    }

    /// The way of a transposed window that stops at `positions`. An `output_shape` decides the padding.
    pub fn onto(self, kernel: &[i64], positions: &[i64], extra: &[i64], output_shape: Option<&[i64]>) -> Result<Sweep> {
        let window = self.explicit(kernel)?;
        for (slide, extra) in window.slides().iter().zip(extra) {
            let bound = slide.stride.max(slide.dilation);
            ensure!((0..bound).contains(extra), Argument, "output_padding {extra} must be from 0 to {}", bound - 1);
        }
        let image = match output_shape.filter(|shape| !shape.is_empty()) {
            // Some exporters write the batch and the channels too.
            Some(shape) if shape.len() == kernel.len() + 2 => Dims::from_slice(&shape[2..]),
            Some(shape) => attribute(Some(shape), kernel.len(), 0, "output_shape")?,
            None if !self.auto_pad.is_same() => return window.onto(positions, extra),
            None => {
                window.slides().iter().zip(positions).map(|(slide, size)| size.saturating_mul(slide.stride)).collect()
            }
        };
        ensure!(image.iter().all(|&size| size > 0), Shape, "the output's sizes {image:?} must be positive");
        let unpadded = self.padded(kernel, &[0], &[0])?.onto(positions, extra)?.image();
        self.balanced(kernel, |axis| unpadded[axis] - image[axis])?.between(&image, positions)
    }
}
