//! Convolution of f16 and bf16, and its two adjoints.

pub(crate) mod boxes;
pub(crate) mod paired;

use std::sync::Arc;

use tenon_core::{DType, Inputs, Kernel, OnGpu, Output, Result};
use tenon_cpu::conv::Convolution;

use crate::matmul::widened;
use crate::product::Method;

/// No operand is empty.
#[derive(Clone, Debug, PartialEq)]
pub struct HalfConvolution(pub Convolution);

impl Kernel for HalfConvolution {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let output = &mut outputs[0];
        let ([first, second], [bias]) = inputs.named();
        let bias = bias.map(widened).transpose()?;
        let method = Method::fastest(output.dtype() == DType::BF16);
        // Vectors of pairs do twice the work of those of f32, and Winograd's way spares more than that.
        if method.pairing.is_some_and(|pairing| pairing.has_tiles() || !self.0.geometry.favours_winograd())
            && paired::suits(&self.0)
            && paired::convolve(method, &self.0, first.slice(), second.slice(), bias.as_deref(), output.slice_mut())?
        {
            return Ok(());
        }
        boxes::convolve(&self.0, [first, second], bias.as_deref(), output)
    }

    fn on_gpu(&self) -> OnGpu {
        OnGpu::As(Arc::new(self.0.clone()))
    }
}
