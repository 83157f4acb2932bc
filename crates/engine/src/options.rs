//! How a new tensor is made.

use tenon_core::{DType, Device, Layout, Result, bail, ensure};

use crate::Tensor;

/// The dtype and device of a new tensor, and whether it requires a gradient. A [`DType`] converts to this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// `None` leaves the choice to the operator.
    pub dtype: Option<DType>,
    /// Where the tensor lives.
    pub device: Device,
    /// Whether the tensor is a leaf that gradients are computed for.
    pub requires_grad: bool,
}

impl Options {
    /// These options with another dtype.
    #[must_use]
    pub fn with_dtype(self, dtype: DType) -> Self {
        Options { dtype: Some(dtype), ..self }
    }

    /// These options on another device.
    #[must_use]
    pub fn with_device(self, device: Device) -> Self {
        Options { device, ..self }
    }

    /// These options, requiring a gradient or not.
    #[must_use]
    pub fn with_requires_grad(self, requires_grad: bool) -> Self {
        Options { requires_grad, ..self }
    }

    /// Refuses in advance what [`Options::finish`] would refuse for a tensor of `dtype`.
    pub(crate) fn check_gradient(self, dtype: DType) -> Result<()> {
        ensure!(!self.requires_grad || dtype.is_inexact(), DType, "a tensor of {dtype} cannot require a gradient");
        Ok(())
    }

    /// The last step of an operator that creates a tensor.
    pub(crate) fn finish(self, tensor: Tensor) -> Result<Tensor> {
        if self.requires_grad {
            tensor.set_requires_grad(true)?;
        }
        Ok(tensor)
    }
}

impl From<DType> for Options {
    fn from(dtype: DType) -> Self {
        Options::default().with_dtype(dtype)
    }
}

/// The order of a tensor's dimensions in memory. The numbers are the C ABI's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryFormat {
    /// Row-major.
    Contiguous = 0,
    /// The input's order.
    Preserve = 1,
    /// NHWC, for rank 4.
    ChannelsLast = 2,
    /// NDHWC, for rank 5.
    ChannelsLast3d = 3,
}

impl MemoryFormat {
    /// The dense layout of `sizes` in this format.
    pub(crate) fn layout(self, sizes: &[i64]) -> Result<Layout> {
        let order: &[usize] = match self {
            MemoryFormat::Contiguous => return Layout::contiguous(sizes),
            MemoryFormat::Preserve => bail!(Argument, "there is no memory format to preserve here"),
            MemoryFormat::ChannelsLast => &[0, 2, 3, 1],
            MemoryFormat::ChannelsLast3d => &[0, 2, 3, 4, 1],
        };
        ensure!(sizes.len() == order.len(), Shape, "{self:?} needs rank {}, not the shape {sizes:?}", order.len());
        Layout::dense(sizes, order)
    }

    /// The dense layout of a tensor like `model`, whose order is kept unless `format` gives another.
    pub(crate) fn layout_like(format: Option<Self>, model: &Tensor) -> Result<Layout> {
        match format.unwrap_or(MemoryFormat::Preserve) {
            MemoryFormat::Preserve if model.is_contiguous() => Layout::contiguous(model.sizes()),
            MemoryFormat::Preserve => Layout::dense(model.sizes(), &model.layout().memory_order()),
            format => format.layout(model.sizes()),
        }
    }
}
