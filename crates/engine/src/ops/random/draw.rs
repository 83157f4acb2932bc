//! The three places that draws go: a new tensor of a shape, one like another, and one that exists.

use tenon_core::Kernel;
use tenon_cpu::random::{Distribution, Sample};

use crate::dispatch::converted;
use crate::ops::prelude::*;

/// A distribution that has been checked against the dtype that will hold its draws.
pub(super) struct Draws {
    pub kernel: Sample,
    dtype: DType,
}

impl Draws {
    pub fn new(distribution: Distribution, dtype: DType, generator: Option<&Generator>) -> Draws {
        Draws { kernel: Sample { source: Generator::source(generator), distribution }, dtype }
    }

    pub fn create(self, call: Call, sizes: &[i64], options: Options) -> Result<Tensor> {
        call.create(&self.kernel, sizes, self.dtype, options)
    }

    pub fn create_like(
        self,
        call: Call,
        model: &Tensor,
        options: Options,
        format: Option<MemoryFormat>,
    ) -> Result<Tensor> {
        let layout = MemoryFormat::layout_like(format, model)?;
        let dtype = self.dtype;
        if layout.is_contiguous() {
            return self.create(call, model.sizes(), options);
        }
        options.finish(converted(&self.create(call, model.sizes(), options)?, layout, dtype)?)
    }

    pub fn overwrite(self, call: Call, target: &Tensor) -> Result<()> {
        overwrite(call, &self.kernel, target, None)
    }
}

/// Replaces the elements of `target` with what `kernel` draws.
pub(super) fn overwrite(call: Call, kernel: &dyn Kernel, target: &Tensor, parameters: Option<&Tensor>) -> Result<()> {
    call.in_place(target, &mut |call, target| flat(call.primitive(kernel, [Some(target), parameters]).update()?))
}

/// As in PyTorch, the gradient of a draw with respect to its parameters is zero.
pub(super) fn flat(draws: Computed<'_, Tensor>) -> Result<Tensor> {
    draws.gradient(Keep::NOTHING, |b, i| ops::zeros_with(b.sizes(i), b.dtype(i)))
}

pub(super) fn check_inexact(dtype: DType) -> Result<()> {
    ensure!(dtype.is_inexact(), DType, "a continuous distribution needs a float or complex dtype, not {dtype}");
    Ok(())
}
